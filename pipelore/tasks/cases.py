"""Cases: kinds of new rows for which a task's usual score would not hold."""

from typing import Literal

from msgspec import Struct

from pipelore.errors import listed

CaseKind = Literal["new_entities", "later_rows", "without_leak"]
USUAL = "usual"  # the name of the case that the task's own folds measure


class Case(Struct, frozen=True, kw_only=True):
    kind: CaseKind
    # The entities' key, the time from its largest unit down, or the leaks. Rows that are in time
    # order with no column to say so have none.
    columns: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # features that are of no use in this case

    @property
    def in_words(self) -> str:
        names = listed(self.columns) if self.columns else ""
        if self.kind == "new_entities":
            return f"rows with a new {names}"
        if self.kind == "without_leak":
            return f"rows that lack {names}"
        return f"rows with a later {names}" if names else "rows that follow the table's last"

    @property
    def opposite(self) -> str:
        """A description of the usual rows, to follow the word "rows" in a message."""
        if self.kind == "new_entities":
            return f"with a known {listed(self.columns)}"
        if self.kind == "without_leak":
            return f"that have {listed(self.columns)} just as the training rows do"
        return "from the training period"


class CaseScore(Struct, frozen=True, kw_only=True):
    """The score to expect in one case."""

    case: str  # a kind of case, or "usual"
    columns: tuple[str, ...]
    score: float | None
    interval: tuple[float, float] | None
    applies: str  # when, in one sentence


class Arrangement(Struct, frozen=True, kw_only=True):
    """How a task is changed to suit the rows to be predicted. A run's record holds it."""

    left_out: tuple[str, ...] = ()  # columns of the table, or joined ones
    time: tuple[str, ...] = ()  # to validate by, from its largest unit down
    block: float | None = None  # if blocks of that time are held out, their length in its unit
    key: tuple[str, ...] = ()  # of the entities that are held out
    share: float = 1.0  # of those entities, whose rows stay together
