"""Turn an outline into a composition's tree, or say which class or setting cannot be kept."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.ingest.translate.outlines import OUTPUT, SELECTOR, Outline, Unknown, spelled_out
from pipelore.pipelines.compositions.classes import (
    BRANCHES,
    LISTINGS,
    PIPELINES,
    entry_for,
    final_model,
    steps_of,
)
from pipelore.pipelines.compositions.estimators import make_estimator
from pipelore.pipelines.compositions.routes import picked_by
from pipelore.pipelines.compositions.tree import (
    DEEPEST,
    Idle,
    Node,
    Part,
    Selection,
    Selector,
    Span,
)
from pipelore.pipelines.operators.libraries import rules
from pipelore.pipelines.operators.libraries.entry import LibraryClass
from pipelore.pipelines.operators.libraries.lookup import find
from pipelore.pipelines.operators.libraries.settings import stored_settings, takes

# These number the classes from zero before their members see them.
_NUMBERING = ("Voting", "Stacking", "Bagging", "OneVs", "OutputCode", "imblearn.BalancedBagging")
_SEEDS = ("random_state", "random_seed", "seed")
_DTYPES = {"O": "object", "object_": "object", "bool_": "bool", "str_": "str", "<U0": "str"}
_DTYPES |= {"CategoricalDtype": "category", "StringDtype": "string", "inexact": "floating"}
_LONGEST_NAME = 60


def tree_of(outline: Outline, classes: Sequence[object] | None, depth: int = 1) -> Node:
    """`classes` are the target's labels in their order, if they are known."""
    outline = spelled_out(outline)
    entry, given = _entry_of(outline, depth), dict(outline.settings)
    output, seeds = given.pop(OUTPUT, None), (given.get(name) for name in _SEEDS)
    seed = next((each for each in seeds if type(each) is int and 0 <= each < 2**32), None)
    if output not in (None, "default", "pandas"):
        raise PipeloreError(f"The output of {entry.name} is set to frames that are not pandas'.")
    for name, value in given.items():
        if name in rules.BY_CLASS and isinstance(value, dict):
            given[name] = _by_position(entry, name, value, classes)
        is_unknown = isinstance(value, Unknown) and not rules.names_a_function(entry, name)
        if is_unknown and takes(entry, name):
            raise PipeloreError(f"The {name} of {entry.name} is code, or could not be read.")

    settings, parts = stored_settings(entry, given), list[Part]()
    inner_classes = range(len(classes or ())) if entry.name.startswith(_NUMBERING) else classes
    for name, value in list(settings.items()):
        if rules.is_nested(entry, name, value) or (name, value) == ("remainder", "passthrough"):
            parts += _parts(entry, name, settings.pop(name), inner_classes, depth + 1)
    parts.sort(key=lambda part: part.name is None)
    node = _with_frames(Node(entry.name, settings, tuple(parts), seed, output == "pandas"))
    if node.name in PIPELINES:
        node = structs.replace(node, name=PIPELINES[any(map(_resamples, node.inner()))])
    if parts or node.gives_frames:
        _check_by_library(node)
        _check_transformers(node)
    return node


def _entry_of(outline: Outline, depth: int) -> LibraryClass:
    named = [name for name in outline.settings if name != OUTPUT]
    is_a_pipeline = outline.class_name == "Pipeline" and find(outline.name)
    name = "Pipeline" if is_a_pipeline else outline.name  # its steps decide whose it is
    if (entry := find(name, named)) is None:
        raise PipeloreError(
            f"{outline.name[:_LONGEST_NAME]!r} is not among the classes that Pipelore can build."
        )
    if entry.absence:
        raise PipeloreError(entry.absence)
    if depth > DEEPEST:
        raise PipeloreError(f"{entry.name} is nested more than {DEEPEST} estimators deep.")
    if "..." in outline.settings:
        raise PipeloreError(f"The text of {entry.name} was abbreviated, so a part of it is lost.")
    if outline.arguments:
        raise PipeloreError(f"{entry.name} is given more arguments by position than it takes.")
    return entry


def _by_position(
    entry: LibraryClass, setting: str, by_label: Mapping[Any, Any], classes: Sequence[object] | None
) -> dict[int, Any]:
    """A dict by class label as one by class number, since a graph holds no label."""
    known = list(classes or range(max(len(by_label), 2)))
    places = {key: place for place, label in enumerate(known) for key in (str(label), label)}
    numbered = {places[label]: value for label, value in by_label.items() if label in places}
    if len(numbered) == len(by_label):
        if setting == "class_weight" and classes:  # a class that it leaves out has the weight 1
            numbered = dict.fromkeys(range(len(known)), 1) | numbered
        if len(numbered) == len(known):
            return dict(sorted(numbered.items()))
    if classes:
        raise PipeloreError(f"The {setting} of {entry.name} does not match the target's classes.")
    raise PipeloreError(
        f"The {setting} of {entry.name} names classes, which needs the table to be known."
    )


def _parts(
    entry: LibraryClass, setting: str, value: Any, classes: Sequence[object] | None, depth: int
) -> list[Part]:
    def estimator(given: Any) -> Node | Idle:
        if isinstance(given, Outline):
            return tree_of(given, classes, depth)
        if given is None:
            return "passthrough" if setting == "steps" else "drop"
        if isinstance(given, str) and given in ("drop", "passthrough"):
            return "drop" if given == "drop" else "passthrough"
        raise PipeloreError(
            f"The {setting} of {entry.name} holds something that is not an estimator, or that "
            "could not be read."
        )

    if setting not in LISTINGS:
        return [Part(setting, estimator(value))]
    has_columns = entry.name == BRANCHES
    entries: Sequence[Any] = value if isinstance(value, list | tuple) and value else [None]
    for each in entries:
        is_whole = isinstance(each, list | tuple) and len(each) == 2 + has_columns
        if not (is_whole and isinstance(each[0], str)):
            raise PipeloreError(
                f"The {setting} of {entry.name} are not a list of named estimators."
            )
    return [
        Part(setting, estimator(inner), name, _selection(name, *columns) if columns else None)
        for name, inner, *columns in entries
    ]


def _selection(branch: str, given: Any) -> Selection:
    if isinstance(given, Outline) and given.class_name == SELECTOR:
        settings = spelled_out(given).settings
        include, exclude = (_dtypes(settings.get(f"dtype_{e}")) for e in ("include", "exclude"))
        if isinstance(pattern := settings.get("pattern"), str | None):
            return Selector(pattern, include, exclude)
    elif isinstance(given, slice):
        are_ends = all(type(each) in (int, str, type(None)) for each in (given.start, given.stop))
        if are_ends and (given.step is None or (type(given.step) is int and given.step)):
            return Span(given.start, given.stop, given.step)
    elif isinstance(given, list | tuple):
        types = set(map(type, given))
        if types == {bool}:
            return tuple(place for place, is_chosen in enumerate(given) if is_chosen)
        if types in (set(), {str}, {int}):
            return tuple(given)
    elif type(given) in (str, int):
        return given
    raise PipeloreError(
        f"The columns of the ColumnTransformer's branch {branch[:_LONGEST_NAME]!r} are chosen by "
        "code, or could not be read."
    )


def _dtypes(given: Any) -> tuple[str, ...]:
    listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
    names = (str(each).rpartition(".")[2] for each in listed)
    return tuple("datetime" if n.startswith("datetime64") else _DTYPES.get(n, n) for n in names)


def _with_frames(node: Node) -> Node:
    """Set a pipeline's steps to give frames where a later one needs names, as they must have.

    Neither a repr nor a log shows a call of `set_output`.
    """
    parts, is_needed = list(node.parts), False
    for place in reversed(range(len(parts))):
        if not isinstance(step := parts[place].estimator, Node):
            continue
        entry = entry_for(step)
        if node.gives_frames and entry_for(node).role == "container":
            step = structs.replace(step, gives_frames=False)  # its holder's call reaches it
        elif is_needed and not entry.library.qualifies and not _resamples(step):
            step = structs.replace(step, gives_frames=step.gives_frames or _drops_names(step))
        parts[place] = structs.replace(parts[place], estimator=step)
        is_needed |= node.name in PIPELINES and _picks_names(step)
    return structs.replace(node, parts=tuple(parts))


def _drops_names(step: Node) -> bool:
    """A function may pass a frame on by itself, and a vectoriser cannot give one."""
    return step.name != "FunctionTransformer" and all(
        entry_for(each).reads != "text" for each in step.walk()
    )


def _picks_names(step: Node) -> bool:
    first = step.inner()[:1] if step.name in PIPELINES else []
    has_selector = any(isinstance(part.columns, Selector) for part in step.parts)
    names = any(isinstance(each, str) for each in picked_by(step))
    return has_selector or names or any(map(_picks_names, first))


def _check_by_library(node: Node) -> None:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            made = make_estimator(node, seed=0)
            # The only public way to this check is to fit.
            if getattr(made, "_parameter_constraints", None):
                made._validate_params()
    except PipeloreError:
        raise
    except (ValueError, TypeError, AttributeError) as error:
        cause = str(error).partition("\n")[0].partition(". Got")[0].rstrip(". ")
        raise PipeloreError(f"{node.name} refuses its settings: {cause}.") from error


def _check_transformers(node: Node) -> None:
    """Raise if a part that must transform cannot, which the libraries find only when they fit."""
    branches = node.inner("transformers", "transformer_list", "remainder")
    if resampler := next((e for b in branches for e in steps_of(b) if _resamples(e)), None):
        raise PipeloreError(f"{resampler.name} changes the rows, so it cannot be in a {node.name}.")
    for step in (*branches, *node.inner("steps")[:-1]):
        model = final_model(step)
        if entry_for(model).role == "model" and not hasattr(entry_for(model).load(), "transform"):
            raise PipeloreError(f"{model.name} is used as a transformer, which it is not.")


def _resamples(node: Node) -> bool:
    return entry_for(node).role == "resampler"
