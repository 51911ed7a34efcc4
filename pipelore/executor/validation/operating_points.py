"""Choose a binary model's threshold out of fold, and estimate what it will flag."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from pipelore.executor.ensemble.blend import parts_of
from pipelore.executor.validation.intervals import clopper_pearson
from pipelore.executor.validation.jackknife import blocks_of
from pipelore.tasks.criterion import ChosenThreshold, Criterion, Cuts
from pipelore.tasks.operating_point import ExpectedValue, OperatingPoint, TradeOff
from pipelore.tasks.scorable import Scorable
from pipelore.tasks.splits import Splits

_RECALLS = np.arange(1, 21) / 20
_BLOCKS = 20


def cross_fitted_flags(
    task: Scorable, splits: Splits, confidence: np.ndarray, criterion: Criterion
) -> np.ndarray:
    """Whether each validated row is flagged, under a threshold that the other folds chose."""
    truth, parts = task.truth[splits.validated], parts_of(splits)
    flags = np.empty(len(confidence), dtype=bool)
    for own in (parts == part for part in np.unique(parts)):
        choosing = ~own if truth.positive in truth.y[~own] else slice(None)
        threshold = criterion.choose(truth[choosing], confidence[choosing]).threshold
        flags[own] = confidence[own] >= threshold
    return flags


def operating_point(
    task: Scorable,
    splits: Splits,
    confidence: np.ndarray,
    flags: np.ndarray,
    choice: ChosenThreshold,
    criterion: Criterion | None,
) -> OperatingPoint | None:
    """Estimate it from the validated rows and their `flags`. None if no row is positive."""
    once = splits.distinct
    truth, confidence, flags = task.truth[splits.validated][once], confidence[once], flags[once]
    if not (is_positive := truth.y == truth.positive).any():
        return None
    weights = np.ones(len(flags)) if truth.weights is None else truth.weights
    blocks = np.arange(len(flags))
    if splits.units is not None or splits.related is not None or task.times is not None:
        blocks = blocks_of(splits, math.ceil(_BLOCKS / len(splits.folds)), task.times)[once]
    costs = criterion.cost if criterion else None
    return OperatingPoint(
        threshold=choice.threshold,
        chosen_for=criterion.in_words if criterion else None,
        is_met=bool(choice.is_met),
        rows=len(flags),
        positives=truth.mean(is_positive),
        flagged=_share(flags, weights, blocks),
        recall=_share(flags, weights * is_positive, blocks),
        precision=_share(is_positive, weights * flags, blocks) if flags.any() else None,
        cost=_mean(costs.per_row(is_positive, flags), weights, blocks) if costs else None,
        trade_off=_trade_off(Cuts.of(confidence, is_positive, weights)),
    )


def in_words(point: OperatingPoint) -> Iterator[str]:
    """Verdicts on a threshold that the user chose, or should think about."""
    if not point.is_worth_showing:
        return
    flags = shares_in_words(point)
    if point.chosen_for is None:
        count = f"{round(point.flagged.value * point.rows):,} of {point.rows:,}"
        yield (
            f"Only {point.positives:.1%} of the rows are positive. At its threshold of "
            f"{point.threshold:.3g} the model flags {count} validated rows, and finds "
            f"{_percent(point.recall)} of the positives. To choose another threshold, give --cost, "
            "--min-recall or --min-precision."
        )
    elif point.is_met:
        yield (
            f"For {point.chosen_for}, the threshold is {point.threshold:.3g}. Expect that {flags}."
        )
    else:
        yield (
            f"No threshold gives {point.chosen_for}. The model takes the most precise, "
            f"{point.threshold:.3g}. Expect that {flags}."
        )
    if cost := point.cost:
        span = " (95%: {:.3g} to {:.3g})".format(*cost.interval) if cost.interval else ""
        yield f"Expect a cost of {cost.value:.3g} for each row{span}."


def shares_in_words(point: OperatingPoint) -> str:
    flagged, recall = _percent(point.flagged), _percent(point.recall)
    words = f"it flags {flagged} of the rows and finds {recall} of the positives"
    if point.precision is None:
        return words
    return f"{words}, and {_percent(point.precision)} of the flagged rows are positive"


def _percent(share: ExpectedValue) -> str:
    digits = int(share.value < 0.1)
    span = (
        " (95%: {:.{d}%} to {:.{d}%})".format(*share.interval, d=digits) if share.interval else ""
    )
    return f"{share.value:.{digits}%}{span}"


def _share(hits: np.ndarray, weights: np.ndarray, blocks: np.ndarray) -> ExpectedValue:
    """A weighted share, with Korn and Graubard's interval."""
    value, error, _ = _with_error(hits, weights, blocks)
    trials = weights.sum() ** 2 / (weights @ weights)
    if 0 < error < math.inf:
        trials = min(trials, value * (1 - value) / error**2)
    return ExpectedValue(value, clopper_pearson(value, trials))


def _mean(values: np.ndarray, weights: np.ndarray, blocks: np.ndarray) -> ExpectedValue:
    value, error, freedom = _with_error(values, weights, blocks)
    if not 0 < error < math.inf:
        return ExpectedValue(value, None)
    margin = float(stdtrit(freedom, 0.975)) * error
    return ExpectedValue(value, (max(value - margin, float(values.min())), value + margin))


def _with_error(
    values: np.ndarray, weights: np.ndarray, blocks: np.ndarray
) -> tuple[float, float, int]:
    """A weighted mean, its cluster-robust standard error, and that one's degrees of freedom."""
    mean = float(np.average(values, weights=weights))
    if (count := int(np.count_nonzero(np.bincount(blocks, weights)))) < 2:
        return mean, math.inf, 0
    sums = np.bincount(blocks, weights * (values - mean)) / weights.sum()
    return mean, math.sqrt(sums @ sums * count / (count - 1)), count - 1


def _trade_off(cuts: Cuts) -> tuple[TradeOff, ...]:
    """The highest threshold for each step of recall."""
    recall, precision = cuts.recall, cuts.precision
    return tuple(
        TradeOff(
            threshold=_shortened(float(cuts.thresholds[place])),
            flagged=round(float(cuts.flagged[place] / cuts.flagged[-1]), 5),
            recall=round(float(recall[place]), 4),
            precision=round(float(precision[place]), 4),
        )
        for place in np.unique(np.searchsorted(recall, _RECALLS - 1e-9))
    )


def _shortened(threshold: float) -> float:
    """With four digits of its distance from 0 or 1, as a sure model's thresholds lie near those."""
    distance = min(threshold, 1 - threshold)
    return round(threshold, 3 - math.floor(math.log10(distance))) if distance > 0 else threshold
