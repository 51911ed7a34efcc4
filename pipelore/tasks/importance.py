"""How much a model relies on each of the user's columns."""

from dataclasses import dataclass

_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class ColumnImportance:
    column: str
    rise: float  # of the loss once the column is shuffled, as a share of that loss
    margin: float  # half the width of a 95% interval

    @property
    def is_clear(self) -> bool:
        return self.rise > max(self.margin, _NEGLIGIBLE)
