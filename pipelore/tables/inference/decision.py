"""The result of inferring a column's kind, and notices of what was assumed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from shlex import quote

import numpy as np

from pipelore.errors import listed
from pipelore.tables.columns import Column, Values

_MOST_WORDS_LISTED = 3
_MOST_COLUMNS_LISTED = 20


@dataclass(frozen=True)
class Assumption:
    """What was assumed about a column. Reports store it, so it names rows and quotes no cell."""

    template: str
    """A clause and its advice, in which `{words}`, `{where}` and `{option}` are filled in."""
    choice: str = ""
    """The value of `--kind` that overrules it."""
    words: tuple[str, ...] = ()
    """Spellings from a fixed list, such as `NA` or -999."""
    where: str = ""
    """Such as `row 3`. A notice about several columns gives it for the first."""


@dataclass(frozen=True, eq=False)
class Decision:
    """A column as it was understood, and what was assumed on the way."""

    column: Column
    values: Values
    assumptions: tuple[Assumption, ...] = ()
    notices: tuple[str, ...] = ()
    """Set by `with_notices`."""
    former: Values | None = None
    """The values that the first release read, if it read others. Its ids were made of them."""


def with_notices(decisions: Sequence[Decision]) -> list[Decision]:
    """Write one notice for each kind of assumption, attached to the first column concerned."""
    groups: dict[tuple[str, str], dict[str, Assumption]] = defaultdict(dict)
    for decision in decisions:
        for each in decision.assumptions:
            groups[each.template, each.choice][decision.column.name] = each
    notices = defaultdict(list)
    for group in groups.values():
        notices[next(iter(group))].append(_notice(group))
    return [replace(each, notices=tuple(notices[each.column.name])) for each in decisions]


def kind_option(name: str, choice: str) -> str:
    """The command-line option that gives a column this kind, ready to paste."""
    return f"--kind {quote(f'{name}={choice}')}"


def counted_as_missing(words: Iterable[str]) -> Assumption:
    """The assumption about words that could also have been labels."""
    template = "{words} counts as missing. If it is a label, pass {option}."
    return Assumption(template, "categorical", tuple(words))


def first_row(rows: np.ndarray) -> str:
    """Where the first of the marked rows is, for `Assumption.where`."""
    return f"first in row {rows.argmax() + 1}"


def columns_named(names: Sequence[str]) -> str:
    """Such as `column 'a'` or `columns 'a' and 'b'`."""
    return f"column{'s' * (len(names) > 1)} {listed(names, _MOST_COLUMNS_LISTED)}"


def _notice(group: dict[str, Assumption]) -> str:
    (name, first), *others = group.items()
    words = list(dict.fromkeys(word for each in group.values() for word in each.words))
    rest = ["the like"] if len(words) > _MOST_WORDS_LISTED else []
    clause = first.template.format(
        words=" or ".join([*map(repr, words[:_MOST_WORDS_LISTED]), *rest]),
        where=f" ({first.where} of {name!r})" if others else f" ({first.where})",
        option=kind_option(name, first.choice) + " or likewise for another" * bool(others),
    )
    return f"In {columns_named(list(group))}, {clause}"
