"""The report's charts as SVG coordinates, so that it needs no script to show them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pipelore.executor.results.trial_rows import TrialRow
from pipelore.tasks.metrics import Metric
from pipelore.tasks.truth import Truth

_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 464, 10, 246  # in a drawing of 480 by 290
_TICKS, _MARGIN = 5, 0.04
_BINS, _FEWEST_PER_BIN, _MOST_DOTS = 10, 15, 600


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    pixels: tuple[int, int]

    @classmethod
    def over(cls, title: str, values: Sequence[float] | np.ndarray, *, is_y: bool = False) -> Self:
        low, high = float(np.min(values)), float(np.max(values))
        margin = _MARGIN * (max(high - low, 1e-4 * abs(high)) or 1.0)
        return cls(title, low - margin, high + margin, (_BOTTOM, _TOP) if is_y else (_LEFT, _RIGHT))

    def at(self, value: float) -> float:
        """The pixel for `value`, clipped to the axis."""
        return round(float(np.interp(value, (self.low, self.high), self.pixels)), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = (self.high - self.low) / _TICKS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = min((unit * each for each in (1, 2, 5, 10)), key=lambda s: abs(math.log(s / rough)))
        numbers = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.at(number * step), f"{number * step:,.7g}") for number in numbers]


class Dot(NamedTuple):
    x: float
    y: float
    title: str = ""
    style: str = "dot"


class Chart(NamedTuple):
    x: Axis
    y: Axis
    dots: list[Dot]
    line: Sequence[tuple[float, float]] = ()
    ideal: Sequence[tuple[float, float]] = ()


def over_time(rows: Sequence[TrialRow], metric: Metric) -> Chart | None:
    dots = [
        Dot(row.elapsed, row.score, f"{row.score:.5g}: {row.description}", style)
        for row in sorted(rows, key=lambda row: row.elapsed)
        if row.score is not None and (style := "member" if row.weight else "trial")
    ]
    if not dots:
        return None
    times, scores = [dot.x for dot in dots], [dot.y for dot in dots]
    best = (np.maximum if metric.higher_is_better else np.minimum).accumulate(scores)
    # One very poor trial must not flatten the others.
    reach = 5 * abs(np.median(scores) - best[-1]) or math.inf
    shown = [best[0], *(score for score in scores if abs(score - best[-1]) <= reach)]
    better = "higher" if metric.higher_is_better else "lower"
    y = Axis.over(f"{metric.label} ({better} is better)", shown, is_y=True)
    steps = zip(np.repeat(times, 2)[1:], np.repeat(best, 2), strict=False)
    return Chart(Axis.over("Seconds", [0, *times]), y, dots, list(steps))


def calibration(truth: Truth, probabilities: np.ndarray) -> Chart:
    """A reliability diagram for the positive class or, among more than two, the likeliest."""
    is_binary = probabilities.shape[1] == 2
    classes = np.full(len(truth.y), truth.positive) if is_binary else probabilities.argmax(axis=1)
    said, is_hit = probabilities[np.arange(len(classes)), classes], truth.y == classes
    bins = np.array_split(np.argsort(said), np.clip(len(said) // _FEWEST_PER_BIN, 1, _BINS))
    line = [(truth[rows].mean(said[rows]), truth[rows].mean(is_hit[rows])) for rows in bins]
    dots = [Dot(x, y, f"Predicted {x:.1%}, and true in {y:.1%}", "member") for x, y in line]
    ends = float(np.min(line)), float(np.max(line))
    x = Axis.over("Predicted probability", ends)
    y = Axis.over("Share that came true", ends, is_y=True)
    return Chart(x, y, dots, line, [(end, end) for end in ends])


def residuals(truth: Truth, values: np.ndarray) -> tuple[Chart, Chart]:
    """The true values against the predicted ones, and the errors against them."""
    rows = slice(None, None, 1 + len(values) // _MOST_DOTS)
    values, true = values[rows], truth.y[rows]
    x, ends = Axis.over("Predicted", values), (values.min(), values.max())

    def chart(title: str, heights: np.ndarray, ideal: Sequence[float]) -> Chart:
        y = Axis.over(title, [*heights, *ideal], is_y=True)
        return Chart(
            x, y, list(map(Dot, values, heights)), ideal=list(zip(ends, ideal, strict=True))
        )

    return chart("True", true, ends), chart("True less predicted", true - values, (0, 0))
