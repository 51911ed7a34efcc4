"""Write a model as an outline, with the steps that the code took by hand before it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from pipelore.errors import PipeloreError, listed
from pipelore.ingest.code import estimators, tables
from pipelore.ingest.code.recipes import cleaned
from pipelore.ingest.code.values import (
    AT_RUN_TIME,
    REST,
    ByType,
    Estimator,
    Function,
    Imported,
    Own,
    Selection,
    Term,
    Unknown,
    is_scalar,
)
from pipelore.ingest.translate.outlines import OUTPUT, SELECTOR, Outline
from pipelore.pipelines.compositions.classes import LISTINGS
from pipelore.pipelines.operators.libraries.booster_aliases import BOOSTERS, booster_settings
from pipelore.pipelines.operators.libraries.rules import MECHANICS, holds

WITHOUT = "The pipeline runs without"  # how a remark on a lost column begins

_MOST_VALUES = 20_000
_INVERSES = {"log1p": "expm1", "log": "exp", "sqrt": "square"}
_OF_FUNCTIONS = ("builtins", "numpy", "scipy", "sklearn")


class Outliner:
    """Outlines one model. An error says why it cannot be rebuilt, and quotes none of its values."""

    def __init__(self, features: Any, is_column: Callable[[str], bool]) -> None:
        """`is_column` tells whether a name is surely a column that a pipeline can be given."""
        self._table = features if isinstance(features, Unknown) else Unknown()
        self._is_column, self._values = is_column, 0
        self.named: list[str] = []  # the columns that its transformers name
        self.has_positions = False
        self.remarks: list[str] = []

    def outline(self, model: Any, target: Any) -> Outline:
        if not isinstance(model, Estimator):
            self._value(model, "The estimator of the search")
            raise PipeloreError("The search is given no estimator.")
        steps = [*self._treated(), *map(self._step, self._table.steps), self._estimator(model)]
        outline = _in_a_row(steps)
        shape = cleaned(target).operation if isinstance(target, Term) else None
        if shape in _INVERSES and cleaned(target.arguments[0]).operation == "column":
            settings = {"regressor": outline, "func": shape, "inverse_func": _INVERSES[shape]}
            return Outline("sklearn.TransformedTargetRegressor", settings)
        return outline

    def _treated(self) -> list[Outline]:
        """One step for all the columns that were transformed in their places."""
        table = self._table
        by_column: dict[Any, tuple[Estimator, ...]] = defaultdict(tuple)
        for selection, steps in table.treated.items():
            for name in selection if isinstance(selection, tuple) else [selection]:
                by_column[name] += steps
        branches, by_steps = [], defaultdict(list)
        for name, steps in by_column.items():
            if not isinstance(name, str):
                branches.append((name, steps))
            elif name not in table.dropped and (
                not isinstance(table.selected, tuple) or name in table.selected
            ):
                by_steps[steps].append(name)
        branches += [(tuple(names), steps) for steps, names in by_steps.items()]
        return [self._branches(branches, keeps_the_rest=True)] if branches else []

    def _step(self, step: Estimator) -> Outline:
        return (
            self._branches(**step.settings)
            if step.name == tables.SIDE_BY_SIDE
            else self._estimator(step)
        )

    def _branches(
        self, branches: Sequence[tuple[Selection, Sequence[Estimator]]], keeps_the_rest: bool
    ) -> Outline:
        parts = []
        for selection, steps in branches:
            if any(map(_is_resampler, map(estimators.path_of, steps))):
                raise PipeloreError("Resampled rows are joined with other columns.")
            if isinstance(selection, tuple) and not all(map(self._is_column, selection)):
                self._that_exist(selection)  # for its remark
                selection = tuple(filter(self._is_column, selection)) or None
            if selection is None and not steps:
                keeps_the_rest = True
                continue
            if selection is None:
                selection = self._guessed(steps[0])
            step = _in_a_row(list(map(self._step, steps))) if steps else "passthrough"
            part = step, self._columns(selection, "The columns of a step")
            if part not in parts:
                parts.append(part)
        transformers = [(f"part{number}", *part) for number, part in enumerate(parts, 1)]
        settings = {
            "transformers": transformers,
            "remainder": "passthrough" if keeps_the_rest else "drop",
        }
        return Outline("sklearn.ColumnTransformer", settings)

    def _guessed(self, step: Estimator) -> ByType:
        if step.name.endswith("Vectorizer"):
            raise PipeloreError(f"The column that {step.name} reads {AT_RUN_TIME}.")
        are_numbers = (
            not step.name.endswith("Encoder") and step.settings.get("strategy") != "most_frequent"
        )
        which = "numeric columns" if are_numbers else "columns of labels"
        self.remarks.append(f"The columns of {step.name} are unknown, so it gets the {which}.")
        return ByType(are_numbers)

    def _estimator(self, estimator: Estimator) -> Outline:
        name, entry, settings = estimator.name, estimators.entry_for(estimator), {}
        if not estimator.library:
            raise PipeloreError(f"Its input goes through {name}.")
        if estimators.is_search(estimator):
            raise PipeloreError(f"It holds a {name}, whose result {AT_RUN_TIME}.")
        for key, value in estimator.settings.items():
            if not _is_plain(value) and _is_idle(estimator, key):
                continue
            if key in (REST, estimators.POSITIONAL):
                self._value(value, f"A setting of {name}")
            if key in LISTINGS and isinstance(value, list | tuple):
                parts = [self._part(each, name) for each in value]
                settings[key] = [each for each in parts if not _reads_nothing(each)]
            elif entry and holds(entry, key) == "columns" and isinstance(value, list | tuple):
                settings[key] = self._columns(value, f"The setting {key} of {name}")
            else:
                settings[key] = self._value(value, f"The setting {key} of {name}")
        if any("early_stopping_round" in key and settings[key] for key in settings):
            raise PipeloreError(f"{name} stops early, so its number of rounds {AT_RUN_TIME}.")
        if settings.get(OUTPUT) == "default":
            del settings[OUTPUT]
        return Outline(SELECTOR if name == SELECTOR else estimators.path_of(estimator), settings)

    def _part(self, part: Any, owner: str) -> tuple[Any, ...]:
        if not isinstance(part, list | tuple) or len(part) < 2:
            return self._value(part, f"A part of {owner}")
        name = part[0] if isinstance(part[0], str) else f"part{self._values}"
        inner = self._value(part[1], f"A part of {owner}")
        what = f"A list of columns in {owner}"
        return name, inner, *(self._columns(self._that_exist(each), what) for each in part[2:])

    def _that_exist(self, selection: Any) -> Any:
        """Without the derived columns that cannot be made. A cleaned text becomes its source."""
        made = self._table.columns
        if isinstance(selection, str) and selection in made and not self._is_column(selection):
            source, *others = sorted(made[selection].reads) or [selection]
            if others or not self._is_column(source):
                return selection
            self.remarks.append(f"{WITHOUT} {selection!r}, and reads {source!r} in its place.")
            return source
        if not isinstance(selection, list | tuple):
            return selection
        lost = [e for e in selection if isinstance(e, str) and e in made and not self._is_column(e)]
        if lost:
            self.remarks.append(
                f"{WITHOUT} {listed(lost)}, which no recipe makes as the code does."
            )
        return [each for each in selection if not (isinstance(each, str) and each in lost)]

    def _columns(self, selection: Any, what: str) -> Any:
        if isinstance(selection, ByType):
            return Outline(
                SELECTOR, {"dtype_include" if selection.are_numbers else "dtype_exclude": "number"}
            )
        picks = list(selection) if isinstance(selection, list | tuple) else [selection]
        self.named += [each for each in picks if isinstance(each, str)]
        self.has_positions |= any(isinstance(each, int | slice) for each in picks)
        return self._value(picks if isinstance(selection, tuple) else selection, what)

    def _value(self, value: Any, what: str) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise PipeloreError(f"It has more than {_MOST_VALUES:,} settings.")
        match value:
            case Estimator():
                return self._estimator(value)
            case list() | tuple():
                items = [self._value(each, what) for each in value]
                return tuple(items) if isinstance(value, tuple) else items
            case dict():
                return {key: self._value(each, what) for key, each in value.items()}
            case slice():
                return slice(*self._value([value.start, value.stop, value.step], what))
            case Imported() if value.library in _OF_FUNCTIONS:
                return value.name
            case Function() | Own():
                raise PipeloreError(f"{what} is code of your own, which is never run or stored.")
            case _ if is_scalar(value):
                return value
        raise PipeloreError(f"{what} {getattr(value, 'why', AT_RUN_TIME)}.")


def _in_a_row(steps: Sequence[Outline]) -> Outline:
    if len(steps) == 1:
        return steps[0]
    library = "imblearn" if any(_is_resampler(each.name) for each in steps) else "sklearn"
    return Outline(
        f"{library}.Pipeline", {"steps": [(f"step{n}", e) for n, e in enumerate(steps, 1)]}
    )


def _is_resampler(path: str) -> bool:
    return (entry := estimators.find(path)) is not None and entry.role == "resampler"


def _reads_nothing(part: Any) -> bool:
    return isinstance(part, tuple) and part[2:] == ([],)


def _is_plain(value: Any) -> bool:
    return is_scalar(value) and not isinstance(value, str)


def _is_idle(estimator: Estimator, setting: str) -> bool:
    """Whether the setting only says how to compute or what to report."""
    entry = estimators.entry_for(estimator)
    library = entry.library.package if entry else ""
    is_harmless = library in BOOSTERS and not booster_settings(library, {setting: ...})
    return is_harmless or MECHANICS.fullmatch(setting) is not None
