"""What to expect of a binary model at its threshold, and what other thresholds would give."""

from dataclasses import dataclass

_RARE = 0.2
_RECALLS_SHOWN = 0.25, 0.5, 0.7, 0.8, 0.9, 0.95


@dataclass(frozen=True)
class ExpectedValue:
    value: float
    interval: tuple[float, float] | None  # 95%


@dataclass(frozen=True, kw_only=True)
class TradeOff:
    """One threshold, with the shares that it gave on the validated rows."""

    threshold: float
    flagged: float
    recall: float
    precision: float


@dataclass(frozen=True, kw_only=True)
class OperatingPoint:
    """A row is flagged as positive from a probability of `threshold`. It holds no label."""

    threshold: float
    chosen_for: str | None  # the user's criterion in words, if there was one
    is_met: bool  # false where no threshold reached the precision that was asked for
    rows: int  # that were validated
    positives: float  # as a share of them
    flagged: ExpectedValue  # likewise
    recall: ExpectedValue
    precision: ExpectedValue | None  # None if no row was flagged
    cost: ExpectedValue | None  # of a row on average, if costs were given
    trade_off: tuple[TradeOff, ...]  # the highest threshold first

    @property
    def is_worth_showing(self) -> bool:
        """Whether the user chose it, or positives are so rare that they should think about it."""
        return self.chosen_for is not None or self.positives < _RARE

    @property
    def is_alarming(self) -> bool:
        """Whether it falls short of the criterion or, with none, misses most rare positives."""
        if self.chosen_for is not None:
            return not self.is_met
        return self.is_worth_showing and self.recall.value < 0.5


def some_thresholds(point: OperatingPoint | None) -> list[TradeOff]:
    """A few steps of the trade-off for people to read, if it is worth showing."""
    if point is None or not point.is_worth_showing:
        return []
    steps = (next(e for e in point.trade_off if e.recall >= least) for least in _RECALLS_SHOWN)
    return list(dict.fromkeys(steps))
