"""The 95% interval of a run's score, or the reason why the rows allow none.

For independent rows it is a confidence interval for the score on many new rows. Under validation
by time or by group, and for rows with dates, it is a prediction interval for what the user meets
next: the coming period, or a batch of new groups.
`benchmarks/interval_coverage.py` measures how often each holds.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri, stdtrit

from pipelore.errors import counted
from pipelore.executor.ensemble.blend import row_losses
from pipelore.executor.validation.jackknife import Estimate
from pipelore.tasks.scorable import Scorable
from pipelore.tasks.splits import Splits
from pipelore.tasks.truth import Truth

_TAIL = 0.025
_FEWEST_OF_A_CLASS = 5
_ROWS_FOR_THE_MOST_SKEWED = 1_200
# The share of a squared error that falls on the worst twentieth of the rows, if errors are normal.
_WORST_ROWS, _THEIR_USUAL_SHARE = 0.05, 0.3
_PER_SKEWNESS, _PER_EXCESS_SHARE, _ROWS_THAT_SHOW_A_TAIL = 3.0, 30.0, 200
_LOG_LOSS_OF_A_SURPRISE = 3.0
_BATCH, _HORIZON = 0.25, 0.3  # as shares of the table's groups, and of its rows
_FEWEST_PERIODS, _PERIODS_OF_A_CALENDAR, _MOST_AUTOCORRELATION = 3, 8, 0.6
# Before any is seen, periods are taken to differ so much in log loss, and more if times are few.
_USUAL_SPREAD, _SPREAD_OF_ONE_TIME, _PERIODS_IT_COUNTS_FOR = 0.07, 0.4, 3
_GROWTH_OF_A_RANDOM_WALK = math.log(2) / 2

Ends = tuple[float, float]


class Interval(NamedTuple):
    losses: Ends | None
    remark: str | None  # what it is for, or why there is none


def interval_of(
    task: Scorable,
    splits: Splits,
    prediction: np.ndarray,
    loss: Estimate,
    calendar: np.ndarray | None = None,
) -> Interval:
    """The interval around `loss`, which is that of `prediction` on the validated rows.

    `calendar` has the times of all the task's rows, if the folds ignore them.
    """
    if math.isnan(loss.value):
        return Interval(None, None)
    scored = _Scored(task, splits, prediction, loss)
    is_timed = splits.protocol.scheme == "time" or calendar is not None
    groups = _groups(task, splits)
    if obstacle := scored.obstacle(is_for_a_batch=is_timed or groups is not None):
        return Interval(None, f"How far off the score may be cannot be estimated: {obstacle}.")
    ends, remark = [scored.for_many_rows()], None
    if is_timed:
        ends.append(scored.for_the_next_period() if calendar is None else scored.along(calendar))
        remark = "The interval is for a coming period, up to about a third as long as the table's."
    elif groups is not None:
        validated, batch = groups
        ends.append(scored.for_a_batch(validated, batch))
        remark = f"The interval is for {_a_batch(task, batch)} or more."
    lows, highs = zip(*ends, strict=True)
    return Interval((float(min(*lows, loss.value)), float(max(*highs, loss.value))), remark)


def clopper_pearson(share: float, trials: float) -> Ends:
    """The exact 95% interval of a share."""
    hits, misses = share * trials, (1 - share) * trials
    return (
        float(betaincinv(hits, misses + 1, _TAIL)) if hits > 0 else 0.0,
        float(betaincinv(hits + 1, misses, 1 - _TAIL)) if misses > 0 else 1.0,
    )


def _a_batch(task: Scorable, groups: int) -> str:
    """Groups that no column names, such as blocks of time, are counted in rows."""
    if task.group:
        return f"a batch of {counted(groups, 'new group')}"
    assert task.groups is not None
    rows = round(groups * task.rows / len(np.unique(task.groups)))
    return f"a batch of about {counted(rows, 'new row')}"


def _groups(task: Scorable, splits: Splits) -> tuple[np.ndarray, int] | None:
    """The validated rows' groups, and how many groups make a batch."""
    if task.groups is None:
        return None
    if splits.protocol.scheme == "given":
        return None if splits.related is None else (splits.related, len(np.unique(splits.related)))
    return task.groups[splits.validated], math.ceil(_BATCH * len(np.unique(task.groups)))


@dataclass(frozen=True)
class _Scored:
    task: Scorable
    splits: Splits
    prediction: np.ndarray
    loss: Estimate

    @cached_property
    def truth(self) -> Truth:
        return self.task.truth[self.splits.validated]

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.truth.y)) if self.truth.weights is None else self.truth.weights

    @property
    def is_share(self) -> bool:
        """Whether the loss lies between 0 and 1, as that of an accuracy or a ROC AUC does."""
        return self.task.metric.is_proportion

    def obstacle(self, is_for_a_batch: bool) -> str | None:
        y, metric = self.truth.y[self.splits.distinct], self.task.metric
        if self.loss.margin == math.inf:
            return "too few rows or groups were validated"
        if not self.is_share and self.loss.value <= 0:
            return "the model made no error on the validated rows"
        needs_both = self.task.problem == "binary" and metric.sample_size != "rows"
        if needs_both and (rarest := int(np.bincount(y, minlength=2).min())) < _FEWEST_OF_A_CLASS:
            return f"the rarer class has only {counted(rarest, 'validated row')}"
        # A small sample of a long tail mostly lacks the rows that decide a squared error, and so
        # looks the most certain when it is the most wrong. A batch lacks them just as often.
        has_a_tail = (
            metric.row_loss.is_sensitive_to_outliers
            and not (is_for_a_batch or metric.is_scorer)
            and self._excess_share > 0
        )
        if has_a_tail and len(y) < _ROWS_FOR_THE_MOST_SKEWED * _quantile_skewness(y) ** 4:
            return (
                f"{self.task.target!r} is so skewed that a few extreme rows decide "
                f"{metric.label}, and {len(y):,} rows hold too few of them. It may be far "
                "worse on new rows; --metric mae is steadier"
            )
        return None

    def for_many_rows(self) -> Ends:
        """The jackknife's interval, stretched towards the errors that the rows may have missed."""
        value, margin = self.loss.value, self.loss.margin
        if self.is_share:
            return self._of_a_share(margin, 1.0)
        # No one row can move a correlation of labels or ranks far.
        metric = self.task.metric
        if metric.lowest_score == -1 and not metric.row_loss.is_sensitive_to_outliers:
            return self._around(margin, 1.0)
        centred = self._row_losses - self._row_losses.mean()
        skewness = max(0.0, (centred**3).sum()) / max((centred @ centred) ** 1.5, 1e-300)
        unseen = min(1.0, math.sqrt(_ROWS_THAT_SHOW_A_TAIL / len(centred)))
        stretch = 1 + _PER_SKEWNESS * skewness + _PER_EXCESS_SHARE * unseen * self._excess_share**2
        power = 2 if self.task.metric.is_root else 1
        high = value * (1 + power * stretch * margin / value) ** (1 / power)
        if self.task.classes and not self.task.metric.is_scorer:
            high += _LOG_LOSS_OF_A_SURPRISE / len(centred)
        return value * math.exp(-margin / value), max(high, value + margin)

    def for_a_batch(self, groups: np.ndarray, batch: int) -> Ends:
        """A prediction interval, which adds the sampling variance of `batch` new groups."""
        sizes = np.bincount(groups, self.weights)
        inflation = 1 + np.count_nonzero(sizes) / batch
        # A few large groups leave fewer degrees of freedom than there are blocks.
        freedom = np.clip(sizes.sum() ** 2 / (sizes @ sizes) - 1, 2, max(2, self.loss.freedom))
        margin = stdtrit(freedom, 1 - _TAIL) * self.loss.error * math.sqrt(inflation)
        return self._around(margin, inflation)

    def for_the_next_period(self) -> Ends:
        """A t prediction interval from the periods' log losses, which allows for their trend and
        for an error that grows with the distance from the training rows."""
        assert self.task.times is not None
        times = self.task.times[self.splits.validated]
        starts = np.cumsum([len(fold.validation) for fold in self.splits.folds])[:-1]
        folds = [
            rows[np.argsort(times[rows], kind="stable")]
            for rows in np.split(np.arange(len(times)), starts)
        ]
        parts = math.ceil(_FEWEST_PERIODS / len(folds))
        levels = self._levels([each for rows in folds for each in _periods(rows, times, parts)])
        levels = levels[np.isfinite(levels)]
        if not len(levels):
            levels = np.array([self._scaled(self.loss.value)])

        count, mean = len(levels), levels.mean()
        usual = _USUAL_SPREAD + _SPREAD_OF_ONE_TIME / len(np.unique(times))
        # These scales are about twice as wide as the logarithm of an error.
        usual *= 2 if self.task.metric.higher_is_better else 1
        freedom = count - 1 + _PERIODS_IT_COUNTS_FOR
        variance = (count * levels.var() + _PERIODS_IT_COUNTS_FOR * usual**2) / freedom
        margin = stdtrit(freedom, 1 - _TAIL) * math.sqrt(variance * (1 + 1 / count))
        latest = np.polyval(np.polyfit(range(count), levels, 1), count - 1) if count > 1 else mean
        low, high = min(mean, latest) - margin, max(mean, latest) + margin
        return self._unscaled(low), self._unscaled(high + self._growth(folds, times))

    def along(self, calendar: np.ndarray) -> Ends:
        """A prediction interval from random folds, whose rows are sorted and cut into periods.

        Time was found to matter little here, so no spread is assumed that the periods do not show.
        """
        times, centre = calendar[self.splits.validated], self._scaled(self.loss.value)
        rows = np.argsort(times, kind="stable")
        levels = self._levels(_periods(rows, times, _PERIODS_OF_A_CALENDAR))
        levels = levels[np.isfinite(levels)]
        inflation = 1 + len(rows) / (_HORIZON * len(calendar))
        low, high = self._around(self.loss.margin * math.sqrt(inflation), inflation)
        if (count := len(levels)) < 2 or not np.ptp(levels):
            return low, high
        steps = levels - levels.mean()
        serial = np.clip(steps[1:] @ steps[:-1] / (steps @ steps), 0, _MOST_AUTOCORRELATION)
        variance = levels.var(ddof=1) / count * (1 + 1 / _HORIZON) * (1 + serial) / (1 - serial)
        margin = stdtrit(max(count - 1, _FEWEST_PERIODS), 1 - _TAIL) * math.sqrt(variance)
        trend = np.polyfit(range(count), levels, 1)[0] * (count - 1) / 2
        return (
            min(low, self._unscaled(centre + min(trend, 0) - margin)),
            max(high, self._unscaled(centre + max(trend, 0) + margin)),
        )

    def _around(self, margin: float, inflation: float) -> Ends:
        """`margin` to either side, on the loss's own scale, for rows `inflation` times fewer."""
        if self.is_share:
            return self._of_a_share(margin, inflation)
        factor = math.exp(min(margin / self.loss.value, math.log(100)))
        return self.loss.value / factor, self.loss.value * factor

    def _growth(self, folds: list[np.ndarray], times: np.ndarray) -> float:
        """How much worse the whole horizon is than a fold, by how each fold's halves differ."""
        halves = [self._levels(_periods(rows, times, 2)) for rows in folds]
        rises = [each[1] - each[0] for each in halves if len(each) == 2 and np.isfinite(each).all()]
        per_doubling = np.clip(np.mean(rises), 0, 1) if rises else _GROWTH_OF_A_RANDOM_WALK
        assert self.task.times is not None
        covered = np.mean(self.task.times >= times.min()) / len(folds)
        return float(per_doubling * max(0.0, math.log2(_HORIZON / covered)))

    def _levels(self, periods: list[np.ndarray]) -> np.ndarray:
        metric = self.task.metric
        scores = (metric.compute(self.truth[rows], self.prediction[rows]) for rows in periods)
        return np.array([math.nan if s is None else self._scaled(metric.loss(s)) for s in scores])

    def _scaled(self, loss: float) -> float:
        """The logit or log of a loss, smoothed so that a period without an error is no outlier."""
        if self.is_share:
            return float(logit((loss + self._half_a_row) / (1 + 2 * self._half_a_row)))
        return math.log(max(loss, self.loss.value / 10))

    def _unscaled(self, level: float) -> float:
        if self.is_share:
            return float(
                np.clip(expit(level) * (1 + 2 * self._half_a_row) - self._half_a_row, 0, 1)
            )
        return math.exp(level)

    @property
    def _half_a_row(self) -> float:
        return 0.5 * max(_FEWEST_PERIODS, len(self.splits.folds)) / self._trials

    def _of_a_share(self, margin: float, inflation: float) -> Ends:
        """Korn and Graubard's interval: Clopper-Pearson, on as many trials as `margin` implies."""
        share, trials = float(np.clip(self.loss.value, 0, 1)), self._trials / inflation
        if margin > 0 and 0 < share < 1:
            trials = min(trials, share * (1 - share) * (ndtri(1 - _TAIL) / margin) ** 2)
        return clopper_pearson(share, trials)

    @cached_property
    def _trials(self) -> float:
        """The effective sample size (Kish's) of the rows that the metric's precision depends on."""
        y, weights = (each[self.splits.distinct] for each in (self.truth.y, self.weights))
        counting = self.task.metric.sample_size
        if self.task.metric.counts_called_rows and self.task.problem == "binary":
            is_called = self.prediction[self.splits.distinct].argmax(axis=1) == self.truth.positive
            called = weights[is_called] if is_called.any() else np.ones(1)
            return float(called.sum() ** 2 / (called @ called))
        strata = np.zeros_like(y) if counting == "rows" else y
        totals, squares = np.bincount(strata, weights), np.bincount(strata, weights**2)
        sizes = totals[totals > 0] ** 2 / squares[totals > 0]
        if counting == "positives" and self.task.problem == "binary":
            # F1 counts the positive rows and those called so, and recall only the former.
            kinds = 1 if self.task.metric.counterpart else 2
            return kinds * float(sizes[self.truth.positive])
        return float(len(sizes) ** 2 / (1 / sizes).sum())

    @cached_property
    def _row_losses(self) -> np.ndarray:
        prediction, metric = self.prediction, self.task.metric
        if metric.is_scorer and self.task.classes:  # its tuned factors may have lifted them past 1
            prediction = prediction / prediction.sum(axis=1, keepdims=True)
        losses = row_losses(prediction, self.truth, metric) * self.weights
        return losses[self.splits.distinct] / max(losses.max(), 1e-300)

    @cached_property
    def _excess_share(self) -> float:
        """How much more of the loss falls on the worst rows than if errors were normal."""
        losses = np.sort(self._row_losses)
        worst = max(2, int(_WORST_ROWS * len(losses)))
        share = losses[-worst:].sum() / max(losses.sum(), 1e-300)
        return max(0.0, share * math.sqrt(_WORST_ROWS * len(losses) / worst) - _THEIR_USUAL_SHARE)


def _periods(rows: np.ndarray, times: np.ndarray, count: int) -> list[np.ndarray]:
    """`rows`, which are in time order, in at most `count` even parts that split no moment."""
    changes = np.flatnonzero(np.diff(times[rows])) + 1
    places = np.arange(1, count if len(changes) else 1) * len(rows) / count
    return np.split(rows, sorted({changes[np.abs(changes - place).argmin()] for place in places}))


def _quantile_skewness(y: np.ndarray) -> float:
    """Quantile skewness from 0 to 1, which ignores the extremes and a pile of zeros."""
    above = y[y > y.min()]
    low, middle, high = np.quantile(above if len(above) else y, [0.05, 0.5, 0.95])
    return float(abs(low + high - 2 * middle) / (high - low)) if high > low else 0.0
