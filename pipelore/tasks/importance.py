"""How much a model relies on each of the user's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

_NEGLIGIBLE = 0.01
_LARGE, _SMALL = 0.5, 0.25  # shares of the greatest rise


@dataclass(frozen=True)
class ColumnImportance:
    column: str
    rise: float  # of the loss once the column is shuffled, as a share of that loss
    margin: float  # half the width of a 95% interval


def reliance_on(columns: Sequence[ColumnImportance]) -> dict[str, bool | None]:
    """Whether the model relies on each column. None where the measurement is too noisy to tell."""
    greatest = max((each.rise for each in columns), default=0.0)

    def relies_on(column: ColumnImportance) -> bool | None:
        # With few positives even the leading column may be within its margin.
        if column.rise > max(_NEGLIGIBLE, min(column.margin, _LARGE * greatest)):
            return True
        return False if column.rise + column.margin < max(_NEGLIGIBLE, _SMALL * greatest) else None

    return {each.column: relies_on(each) for each in columns}
