"""The outcome of looking at a column, and the wording that its notices share."""

from collections.abc import Iterable
from dataclasses import dataclass
from shlex import quote

from pipelore.tables.columns import Column, Values

_MOST_CELLS_LISTED = 3


@dataclass(frozen=True, eq=False)
class Decision:
    """A column as it was understood, and what was assumed on the way."""

    column: Column
    values: Values
    notices: tuple[str, ...] = ()


def kind_option(name: str, choice: str) -> str:
    """The command-line option that gives a column this kind, ready to paste."""
    return f"--kind {quote(f'{name}={choice}')}"


def counted_as_missing(name: str, words: Iterable[str]) -> str:
    """The notice for words that could also have been labels."""
    return (
        f"In column {name!r}, {any_of(words)} counts as missing. If it is a label, pass "
        f"{kind_option(name, 'categorical')}."
    )


def any_of(cells: Iterable[str]) -> str:
    """A few cells, quoted, as the subject of a sentence."""
    quoted = [repr(cell) for cell in cells]
    rest = ["the like"] if len(quoted) > _MOST_CELLS_LISTED else []
    return " or ".join(quoted[:_MOST_CELLS_LISTED] + rest)
