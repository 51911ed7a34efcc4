"""What a user asks of a binary model's threshold: the least cost, a recall or a precision."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from pipelore.errors import PipeloreError
from pipelore.tasks.truth import Truth

# Standard errors of margin, with which a minimum holds on new rows about four times in five.
_MARGIN = 0.84
_PRIOR = np.array([10.0, 1.0])  # the precision of a change in the slope, and in the intercept
_COST_EXAMPLE = "such as fp=1,fn=20 where a missed positive costs as much as 20 false alarms"


@dataclass(frozen=True)
class ErrorCosts:
    """The cost of a false positive, a false negative, a true positive and a true negative."""

    fp: float
    fn: float
    tp: float = 0.0
    tn: float = 0.0

    @classmethod
    def of(cls, given: str | Mapping[str, float]) -> Self:
        """Read `fp=1,fn=20`, or a dict of the same."""
        try:
            if isinstance(given, str):
                entries = re.split(r"[\s,;]+", re.sub(r"\s*=\s*", "=", given).strip(" ,;"))
                pairs = [entry.split("=") for entry in entries]
            else:
                pairs = [list(pair) for pair in given.items()]
            costs = cls(**{name.lower(): float(value) for name, value in pairs})
        except (TypeError, ValueError, AttributeError):
            raise PipeloreError(
                f"--cost needs fp and fn, and may have tp and tn, {_COST_EXAMPLE}. It is {given!r}."
            ) from None
        if len({name.lower() for name, _ in pairs}) < len(pairs):
            raise PipeloreError(f"--cost names an outcome twice in {given!r}.")
        if not (0 < costs.fp - costs.tn < math.inf and 0 < costs.fn - costs.tp < math.inf):
            raise PipeloreError(
                f"In --cost, each error must cost more than the right answer, {_COST_EXAMPLE}."
            )
        return costs

    def per_row(self, is_positive: np.ndarray, is_flagged: np.ndarray) -> np.ndarray:
        return np.array([[self.tn, self.fp], [self.fn, self.tp]])[1 * is_positive, 1 * is_flagged]

    def __str__(self) -> str:
        named = {name: cost for name, cost in asdict(self).items() if cost or name in ("fp", "fn")}
        return ",".join(f"{name}={cost:.12g}" for name, cost in named.items())


class Cuts(NamedTuple):
    """Every threshold that parts the rows, the highest first, and the weight of those above it."""

    thresholds: np.ndarray
    found: np.ndarray  # the positive rows
    flagged: np.ndarray  # all rows

    @classmethod
    def of(cls, confidence: np.ndarray, hits: np.ndarray, weights: np.ndarray | None) -> Self:
        """`hits` are the true or the expected positives."""
        weights = np.ones(len(hits)) if weights is None else weights
        negated, level_of_row = np.unique(-confidence, return_inverse=True)
        thresholds = np.r_[1.0, -(negated[:-1] + negated[1:]) / 2, 0.0]
        found, flagged = (
            np.r_[0.0, np.bincount(level_of_row, each).cumsum()]
            for each in (hits * weights, weights)
        )
        return cls(thresholds, found, flagged)

    @property
    def recall(self) -> np.ndarray:
        return self.found / (self.found[-1] or 1.0)

    @property
    def precision(self) -> np.ndarray:
        return self.found / np.where(self.flagged > 0, self.flagged, 1.0)


class ChosenThreshold(NamedTuple):
    threshold: float
    is_met: bool = True


@dataclass(frozen=True, kw_only=True)
class Criterion:
    """Exactly one of its fields is set."""

    cost: ErrorCosts | None = None
    min_recall: float | None = None
    min_precision: float | None = None

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self | None:
        """The criterion among values that are named as its fields are, or None if there is none."""
        names = "cost", "min_recall", "min_precision"
        if not (chosen := {name: given[name] for name in names if given.get(name) is not None}):
            return None
        [(name, value), *others] = chosen.items()
        if others:
            flags = " and ".join(f"--{each.replace('_', '-')}" for each in chosen)
            raise PipeloreError(f"{flags} each choose the threshold. Give only one.")
        if name == "cost":
            return cls(cost=ErrorCosts.of(value))
        if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) <= 1):
            raise PipeloreError(
                f"--{name.replace('_', '-')} must be above 0 and at most 1, such as 0.8, not "
                f"{value!r}."
            )
        return cls(**{name: float(value)})  # type: ignore[arg-type]

    @classmethod
    def recorded_in(cls, options: Mapping[str, str]) -> Self | None:
        """Undo `as_recorded`."""
        shares = {name: float(options[name]) for name in options if name.startswith("min_")}
        return cls.among({"cost": options.get("cost"), **shares})

    def as_recorded(self) -> dict[str, str]:
        return {name: str(value) for name, value in vars(self).items() if value is not None}

    @property
    def flag(self) -> str:
        [name] = self.as_recorded()
        return f"--{name.replace('_', '-')}"

    @property
    def in_words(self) -> str:
        if self.cost:
            return f"the least cost at {self.cost}"
        name = "recall" if self.min_recall else "precision"
        return f"a {name} of {100 * (self.min_recall or self.min_precision or 0):.4g}% or more"

    def choose(self, truth: Truth, confidence: np.ndarray) -> ChosenThreshold:
        """The threshold, from out-of-fold probabilities of the positive class."""
        is_positive = truth.y == truth.positive
        if self.cost:
            return ChosenThreshold(_cheapest(self.cost, confidence, is_positive, truth.weights))
        cuts = Cuts.of(confidence, is_positive, truth.weights)
        # Kish's effective number of rows, which for equal weights is their count.
        squares = Cuts.of(
            confidence, is_positive, None if truth.weights is None else truth.weights**2
        )
        if self.min_recall:
            positives = cuts.found[-1] ** 2 / (squares.found[-1] or 1.0)
            assured = _wilson_lower_bound(cuts.recall, positives)
            # Too few positives cannot assure it. Then every one of them is flagged.
            place = int(np.argmax(assured >= min(self.min_recall, assured[-1])))
            return ChosenThreshold(float(cuts.thresholds[place]))
        flagged = cuts.flagged**2 / np.where(squares.flagged > 0, squares.flagged, 1.0)
        assured = _wilson_lower_bound(cuts.precision, flagged)
        is_enough = assured >= min(self.min_precision or 0.0, assured.max())
        place = int(np.argmax(is_enough * cuts.found))
        return ChosenThreshold(
            float(cuts.thresholds[place]), cuts.precision[place] >= self.min_precision
        )


def _cheapest(
    costs: ErrorCosts, confidence: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None
) -> float:
    """By recalibrated probabilities. The threshold that is cheapest on the labels is noisier."""
    cuts = Cuts.of(confidence, _platt_scaled(confidence, is_positive, weights), weights)
    saved = cuts.found * (costs.fn - costs.tp) - (cuts.flagged - cuts.found) * (costs.fp - costs.tn)
    return float(cuts.thresholds[saved.argmax()])


def _platt_scaled(
    confidence: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Platt scaling, with a prior that leaves the probabilities as they are."""
    from scipy.optimize import minimize
    from scipy.special import expit, logit

    inputs = np.c_[logit(confidence.clip(1e-9, 1 - 1e-9)), np.ones(len(confidence))]
    counted = np.ones(len(inputs)) if weights is None else weights / weights.mean()

    def loss_and_gradient(change: np.ndarray) -> tuple[float, np.ndarray]:
        odds = inputs[:, 0] + inputs @ change
        loss = counted @ (np.logaddexp(0, odds) - is_positive * odds) + _PRIOR @ change**2 / 2
        return loss, (counted * (expit(odds) - is_positive)) @ inputs + _PRIOR * change

    change = minimize(loss_and_gradient, np.zeros(2), jac=True, method="L-BFGS-B").x
    return expit(inputs[:, 0] + inputs @ change)


def _wilson_lower_bound(shares: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
    spread = _MARGIN * np.sqrt(np.maximum(0, rows * shares * (1 - shares)) + _MARGIN**2 / 4)
    return (rows * shares + _MARGIN**2 / 2 - spread) / (rows + _MARGIN**2)
