"""What the allow-lists say of a composition: whether it can run, its models, its cost and its name.

Nothing here imports a library.
"""

import re
from collections.abc import Iterator

from pipelore.errors import PipeloreError
from pipelore.pipelines.compositions.tree import Node, Part, Selector
from pipelore.pipelines.operators.libraries.building import check_stored
from pipelore.pipelines.operators.libraries.entry import LibraryClass
from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.operators.libraries.rules import holds, is_nested
from pipelore.pipelines.operators.operator import with_settings

PIPELINES = ("Pipeline", "imblearn.Pipeline")
BRANCHES = "ColumnTransformer"
# The settings that list named estimators.
LISTINGS = ("steps", "transformers", "transformer_list", "estimators")

_DTYPE = re.compile(
    r"number|integer|floating|u?int(8|16|32|64)?|float(16|32|64)?|(U?Int|Float)(8|16|32|64)"
    r"|bool(ean)?|object|str(ing)?|category|datetime(tz)?|timedelta"
)
_LONGEST_PATTERN = 200
_MEMBERS = ("estimator", "estimators", "regressor", "final_estimator")
# About how often a meta-estimator fits each of its members, by the start of its name.
_FITS = {"Stacking": 6, "Calibrated": 5, "Bagging": 10, "AdaBoost": 50, "OneVs": 3, "RFE": 10}
_FITS |= {"OutputCode": 5, "Sequential": 100}
_MOST_NAMED = 4


def entry_for(node: Node) -> LibraryClass:
    if (entry := library_classes().get(node.name)) is None:
        raise PipeloreError(f"{node.name} is not among the classes that Pipelore can build.")
    return entry


def check(root: Node) -> None:
    """Raise unless the tree names only allowed classes and settings, and ends in a model."""
    for node in root.walk():
        entry = entry_for(node)
        check_stored(entry, node.settings)
        for name, value in node.settings.items():
            if is_nested(entry, name, value):
                raise PipeloreError(f"The {name} of {node.name} must be an estimator or a word.")
        for part in node.parts:
            _check_part(node, part)
    if entry_for(model := final_model(root)).role != "model":
        raise PipeloreError(f"It ends in {model.name}, which is not a model.")


def _check_part(node: Node, part: Part) -> None:
    is_branch = (node.name, part.setting) == (BRANCHES, "transformers")
    if (
        holds(entry_for(node), part.setting) != "estimator"
        or (part.name is not None) != (part.setting in LISTINGS)
        or (part.columns is not None) != is_branch
    ):
        raise PipeloreError(f"{node.name} takes no such estimator as its {part.setting}.")
    if isinstance(part.columns, Selector):
        dtypes = *part.columns.include, *part.columns.exclude
        is_short = len(part.columns.pattern or "") <= _LONGEST_PATTERN
        if not (is_short and all(map(_DTYPE.fullmatch, dtypes))):
            raise PipeloreError(
                "A make_column_selector has an unknown dtype, or a pattern of more than "
                f"{_LONGEST_PATTERN} characters."
            )


def solves(root: Node, problem: str) -> bool:
    """Whether a checked tree suits a problem. Weights for two classes suit only a binary one."""
    weights = (model := final_model(root)).settings.get("class_weight")
    if isinstance(weights, list) and (len(weights) == 2) != (problem == "binary"):
        return False
    return all(problem in entry_for(each).problems for each in (*steps_of(root)[:-1], model))


def steps_of(node: Node) -> list[Node]:
    """The steps of a pipeline and of the pipelines among them, or else the estimator itself."""
    if node.name not in PIPELINES:
        return [node]
    return [step for each in node.inner("steps") for step in steps_of(each)]


def final_model(root: Node) -> Node:
    return [root, *steps_of(root)][-1]


def members_of(model: Node) -> list[Node]:
    """The estimators whose predictions a meta-estimator combines."""
    return model.inner(*_MEMBERS)


def algorithms_in(root: Node) -> list[str]:
    """The algorithms of the models that predict, the costliest first."""
    models = sorted(_models(root), key=lambda each: -each.seconds)
    # A meta-estimator that is given no member takes a linear model.
    return list(dict.fromkeys(str(each.algorithm) for each in models)) or ["linear"]


def _models(node: Node) -> Iterator[LibraryClass]:
    entry = library_classes().get((model := final_model(node)).name)
    if entry and entry.algorithm:
        yield entry
    else:
        for member in members_of(model):
            yield from _models(member)


def guessed_seconds(node: Node) -> tuple[float, float]:
    """A prior for one fit on 1,000 rows by 10 columns, and the part that grows quadratically."""
    entry, inner = entry_for(node), [guessed_seconds(each) for each in node.inner()]
    fits = next((count for start, count in _FITS.items() if node.name.startswith(start)), 1)
    return (
        entry.seconds + fits * sum(whole for whole, _ in inner),
        entry.seconds * entry.quadratic + fits * sum(quadratic for _, quadratic in inner),
    )


def preparation_in(root: Node) -> list[Node]:
    """The transformers and resamplers anywhere in the tree, in their order."""
    entries = ((node, library_classes().get(node.name)) for node in root.walk())
    return [node for node, entry in entries if entry and entry.role in ("transformer", "resampler")]


def further_libraries(root: Node) -> set[str]:
    """The distributions that it needs beside scikit-learn and the boosters."""
    libraries = (entry_for(node).library for node in root.walk())
    return {library.distribution for library in libraries if library.qualifies}


def reads_text(root: Node) -> bool:
    return any(entry_for(node).reads == "text" for node in root.walk())


def describe(root: Node) -> str:
    """Such as "LogisticRegression (C 0.5) after TfidfVectorizer, OneHotEncoder"."""
    model = final_model(root)
    shown = {k: v for k, v in model.settings.items() if not isinstance(v, list | dict)}
    words = with_settings(model.name, shown)
    if members := [final_model(each).name for each in members_of(model)]:
        words += f" of {_listed(members)}"
    before = [each.name for each in preparation_in(root)]
    return f"{words} after {_listed(before)}" if before else words


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _MOST_NAMED:
        return f"{', '.join(names[: _MOST_NAMED - 1])} and {len(names) - _MOST_NAMED + 1} more"
    return ", ".join(names)
