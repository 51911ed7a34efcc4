"""An estimator as a tree of calls, whether it came from an object, a text or a log."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipelore.pipelines.compositions.classes import LISTINGS
from pipelore.pipelines.operators.libraries.lookup import find

SELECTOR = "make_column_selector"
OUTPUT = "set_output"  # the setting that stands for a call of that method

MAKERS = {
    "make_pipeline": ("Pipeline", "steps"),
    "make_union": ("FeatureUnion", "transformer_list"),
    "make_column_transformer": ("ColumnTransformer", "transformers"),
}


@dataclass(frozen=True, repr=False)
class Outline:
    """A call as Python would write it. A value is plain data, an `Outline` or `Unknown`.

    Functions and dtypes are given by their names, as text.
    """

    name: str  # bare, or with its import path
    settings: Mapping[str, Any] = field(default_factory=dict)
    arguments: tuple[Any, ...] = ()  # those that are given by position

    def __repr__(self) -> str:
        named = (f"{name}={value!r}" for name, value in self.settings.items())
        return f"{self.name}({', '.join([*map(repr, self.arguments), *named])})"

    @property
    def class_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True, repr=False)
class Unknown:
    """A value that could not be read, or that is code. `text` tells it from other such values."""

    text: str

    def __repr__(self) -> str:
        return f"Unknown({self.text!r})"


def spelled_out(outline: Outline) -> Outline:
    """The call of a class in place of `make_pipeline` and its like, with every argument named."""
    path, _, name = outline.name.rpartition(".")
    if name in MAKERS:
        made, listing = MAKERS[name]
        made = f"{path.partition('.')[0]}.{made}" if path.startswith("imblearn") else made
        return Outline(made, {listing: _named_steps(outline.arguments), **outline.settings})
    if name == SELECTOR:
        names = ["pattern"]
    elif outline.arguments and (entry := find(outline.name)) and not entry.absence:
        names = entry.positional()
    else:
        return outline
    named = dict(zip(names, outline.arguments, strict=False))
    return Outline(outline.name, {**named, **outline.settings}, outline.arguments[len(names) :])


def listed_in(outline: Outline) -> list[Any]:
    """The estimators that a pipeline, a union or an ensemble lists."""
    listings = (spelled_out(outline).settings.get(name) for name in LISTINGS)
    entries = next((each for each in listings if isinstance(each, list | tuple)), ())
    return [each[1] for each in entries if isinstance(each, list | tuple) and len(each) > 1]


def _named_steps(given: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Name each step as scikit-learn does: by its class, and by a number where that repeats."""
    entries = [
        tuple(each) if isinstance(each, list | tuple) and each else (each,) for each in given
    ]
    names = [e[0].class_name.lower() if isinstance(e[0], Outline) else str(e[0]) for e in entries]
    counts, seen, named = Counter(names), Counter[str](), []
    for name, entry in zip(names, entries, strict=True):
        seen[name] += 1
        named.append((f"{name}-{seen[name]}" if counts[name] > 1 else name, *entry))
    return named
