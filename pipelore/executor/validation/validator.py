"""The validator: estimates a model's score on new rows, and tests it against simpler choices."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipelore.executor.ensemble.blend import Blend, CrossFit, calibrated, cross_fit
from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.ensemble.leaderboard import EnsembleCandidates
from pipelore.executor.validation import operating_points
from pipelore.executor.validation.intervals import interval_of
from pipelore.executor.validation.jackknife import Estimate, Jackknife
from pipelore.pipelines.registry import model_name
from pipelore.tasks.criterion import ChosenThreshold, Criterion
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.operating_point import OperatingPoint
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task
from pipelore.tasks.thresholds import threshold_of

_CLEARLY_CHEAPER = 0.7


@dataclass(frozen=True)
class Assessment:
    ensemble: EnsembleCandidates  # with its blend calibrated
    single: Entry  # the pipeline to use if it must be one
    score: float | None
    interval: tuple[float, float] | None
    unseen: CrossFit
    beats_a_constant: bool
    verdicts: tuple[str, ...]
    class_numbers: np.ndarray | None = None  # of the labels that go with `unseen`
    operating_point: OperatingPoint | None = None  # for two classes


class Validator:
    def __init__(
        self,
        task: Task,
        splits: Splits,
        seconds_of: Callable[[Entry], float],
        criterion: Criterion | None = None,
    ) -> None:
        """`criterion` chooses the threshold, if the task is binary."""
        self._criterion = criterion if task.problem == "binary" else None
        self._task, self._splits, self._seconds_of = task, splits, seconds_of
        self._truth, self._jackknife = task.truth[splits.validated], Jackknife(task, splits)
        self._losses: dict[tuple[str, int], Estimate] = {}

    def favourite(self, ranked: Sequence[Entry]) -> Entry:
        """The winner, or the runner-up if that is clearly cheaper and not clearly worse."""
        if len(ranked) < 2 or self._share_of_time(*ranked[:2]) > _CLEARLY_CHEAPER:
            return ranked[0]
        return ranked[0] if self._lead(*ranked[:2]).is_clearly_positive else ranked[1]

    def assess(
        self,
        ensemble: EnsembleCandidates,
        optimism: float = 0.0,
        calendar: np.ndarray | None = None,
    ) -> Assessment:
        """Calibrate the blend, and give its cross-fitted score, an interval and the verdicts.

        `optimism` is added to the loss, for pipelines that earlier runs selected on these rows.
        `calendar` has the rows' times, if the folds ignore them.
        """
        metric, single = self._task.metric, self.favourite(ensemble.entries)
        blend = calibrated(
            ensemble.blend, ensemble.predictions, self._truth, metric, ensemble.bounds
        )
        unseen = cross_fit(ensemble.predictions, self._task, self._splits, ensemble.bounds)
        numbers, point = unseen.applied.argmax(axis=1) if self._task.classes else None, None
        if self._task.problem == "binary":
            blend, numbers, point = self._decided(blend, unseen)
        if blend.threshold is not None and metric.reads_labels:
            unseen = unseen._replace(applied=np.eye(2)[numbers])
        measured = self._jackknife.estimate(unseen.applied)
        loss = replace(measured, value=measured.value + optimism)
        if ensemble.bounds.single and single is not ensemble.entries[0]:
            loss = replace(loss, value=max(loss.value, self._loss_of(single).value))
        guessed = self._jackknife.estimate(self._guesses(unseen.applied))
        ends, remark = interval_of(self._task, self._splits, unseen.applied, measured, calendar)
        verdicts = (
            self._on_the_constant(guessed, loss, unseen.estimates),
            *self._on_the_runner_up(ensemble.entries, single),
            *filter(None, [remark]),
            *self._on_the_rule(blend),
            *self._on_the_counterpart(unseen.applied),
            *self._on_the_adjustment(blend),
            *self._on_the_scorer(),
            *(operating_points.in_words(point) if point else ()),
        )
        return Assessment(
            ensemble=replace(ensemble, blend=blend),
            single=single,
            score=None if math.isnan(loss.value) else metric.score_of(loss.value),
            interval=ends and self._as_scores(ends, loss.value - measured.value),
            unseen=unseen,
            beats_a_constant=(guessed - loss).is_clearly_positive,
            verdicts=verdicts,
            class_numbers=numbers,
            operating_point=point,
        )

    def with_threshold(self, blend: Blend, estimates: np.ndarray) -> Blend:
        """`blend` at the threshold that the criterion, if any, chooses from its `estimates`."""
        if self._criterion is None:
            return blend
        chosen = self._criterion.choose(self._truth, estimates[:, self._truth.positive])
        return blend.at_threshold(chosen.threshold, self._truth, self._task.metric)

    def _decided(
        self, blend: Blend, unseen: CrossFit
    ) -> tuple[Blend, np.ndarray, OperatingPoint | None]:
        """A binary blend at its threshold, each row's cross-fitted class, and what to expect."""
        criterion, positive = self._criterion, self._truth.positive
        rows = self._task, self._splits, unseen.estimates[:, positive]
        if blend.threshold is not None:  # another search chose it
            chosen, flags = ChosenThreshold(blend.threshold), rows[2] >= blend.threshold
        elif criterion:
            chosen = criterion.choose(self._truth, rows[2])
            flags = operating_points.cross_fitted_flags(*rows, criterion)
            blend = blend.at_threshold(chosen.threshold, self._truth, self._task.metric)
        else:
            chosen = ChosenThreshold(threshold_of(blend.class_factors, positive))
            flags = unseen.applied.argmax(axis=1) == positive
        point = operating_points.operating_point(*rows, flags, chosen, criterion)
        return blend, np.where(flags, positive, 1 - positive), None if blend.adjustment else point

    def _as_scores(self, losses: tuple[float, float], hidden: float) -> tuple[float, float]:
        metric = self._task.metric
        worst = max(map(metric.loss, metric.bounds))
        low, high = sorted(metric.score_of(min(worst, each + hidden)) for each in losses)
        return low, high

    @property
    def _is_one_sided(self) -> bool:
        """Whether the metric ignores one kind of error, so that a constant could be perfect."""
        return self._task.problem == "binary" and self._task.metric.counterpart is not None

    def _guesses(self, applied: np.ndarray) -> np.ndarray:
        """For each fold, the best guess from its training rows that reads no feature.

        For precision and recall, it is the model's own labels in a random order.
        """
        if self._is_one_sided:
            return np.random.RandomState(0).permutation(applied)
        task, metric, parts = self._task, self._task.metric, []
        for fold in self._splits.folds:
            guess = metric.row_loss.best_constant(task.truth[fold.train], len(task.classes))
            parts.append(np.repeat([guess], len(fold.validation), axis=0))
        guesses = np.concatenate(parts)
        # In a tie, a class that was never validated could win.
        rule = metric.threshold_rule
        if metric.adjustment_rule or (rule and rule.ties_on_a_constant):
            return guesses
        return metric.thresholded(self._truth, guesses)

    def _loss_of(self, entry: Entry) -> Estimate:
        assert entry.prediction is not None
        if (key := (entry.pipeline.id, len(entry.trials))) not in self._losses:
            thresholded = self._task.metric.thresholded(self._truth, entry.prediction)
            self._losses[key] = self._jackknife.estimate(thresholded)
        return self._losses[key]

    def _lead(self, winner: Entry, rival: Entry) -> Estimate:
        """The leaderboard's difference in loss, with a paired jackknife error."""
        size = rival.lead.loss(self._task.metric) - winner.lead.loss(self._task.metric)
        return replace(self._loss_of(rival) - self._loss_of(winner), value=size)

    def _share_of_time(self, winner: Entry, rival: Entry) -> float:
        return self._seconds_of(rival) / max(self._seconds_of(winner), 1e-3)

    def _on_the_constant(self, guessed: Estimate, loss: Estimate, estimates: np.ndarray) -> str:
        metric = self._task.metric
        if math.isnan(guessed.value):
            return f"{metric.label} is undefined on these rows, so nothing was tested."
        kind = "random guess with as many positives" if self._is_one_sided else "constant guess"
        score = metric.score_of(guessed.value)
        score = round(score, 12) + 0.0 if metric.lowest_score == -1 else score  # not 1e-16
        guess = f"a {kind}, which scores {score:.4g}"
        if (guessed - loss).is_clearly_positive:
            return f"The model clearly beats {guess}."
        # A threshold or a few extreme rows can hide from the metric what the ranking shows.
        ranking = METRICS["roc_auc" if self._task.classes else "spearman"]
        ranked = Jackknife(replace(self._task, metric=ranking), self._splits).estimate(estimates)
        if ranked.value + ranked.margin < ranking.loss(0.5 if self._task.classes else 0.0):
            use = "its probabilities (--proba)" if self._task.classes else "its predictions"
            return (
                f"By {metric.label}, the model is not clearly better than {guess}. But it ranks "
                f"the rows clearly better than chance ({ranking.label} "
                f"{ranking.score_of(ranked.value):.2f}), so the features do hold signal: use {use} "
                "to put rows in order."
            )
        return (
            f"The model is not clearly better than {guess}. The features hold little signal, or "
            "the rows are too few to show it: do not rely on it."
        )

    def _on_the_runner_up(self, ranked: Sequence[Entry], single: Entry) -> Iterator[str]:
        if len(ranked) < 2 or ranked[1].lead.score(self._task.metric) is None:
            return
        (winner, rival), lead = map(_name_of, ranked[:2]), self._lead(*ranked[:2])
        gap = f"{lead.value:.2g} ± {lead.margin:.2g}"
        if lead.is_clearly_positive:
            yield f"The best pipeline, {winner}, clearly beats the runner-up, {rival}, by {gap}."
            return
        choice = "The runner-up is not clearly cheaper."
        if single is not ranked[0]:
            share = self._share_of_time(*ranked[:2])
            choice = f"The runner-up should take {share:.0%} of the time, so it is preferred."
        yield (
            f"The best pipeline, {winner}, cannot be told apart from the runner-up, {rival}: they "
            f"differ by {gap}. {choice}"
        )

    def _on_the_rule(self, blend: Blend) -> Iterator[str]:
        factors, label = blend.class_factors, self._task.metric.label
        if blend.inverse_temperature != 1:
            power = blend.inverse_temperature
            yield f"Probabilities are calibrated for {label}, by the power {power:g}."
        if blend.threshold is not None:
            return
        if factors is not None and len(factors) == 2:
            threshold = threshold_of(factors, self._truth.positive)
            yield f"For {label}, the positive class wins from a probability of {threshold:.3g}."
        elif factors is not None and np.ptp(factors) and self._task.metric.is_scorer:
            yield f"For {label}, each probability is scaled by a tuned factor to pick a label."
        elif factors is not None and np.ptp(factors):
            yield f"For {label}, each probability is divided by its class's share to pick a label."

    def _on_the_counterpart(self, applied: np.ndarray) -> Iterator[str]:
        if not self._is_one_sided or self._criterion:
            return
        metric = self._task.metric
        other = METRICS[str(metric.counterpart)]
        if (score := other.compute(self._truth, applied)) is not None:
            called = self._truth.mean(applied.argmax(axis=1) == self._truth.positive)
            yield (
                f"The threshold favours {metric.label} without giving up {other.label}, which is "
                f"{score:.3g}. It calls {called:.1%} of the rows positive."
            )

    def _on_the_adjustment(self, blend: Blend) -> Iterator[str]:
        """It names no level and no cut point, as the graph holds no cells."""
        if (adjustment := blend.adjustment) is None:
            return
        factor, offset = adjustment.factor, adjustment.offset
        label = self._task.metric.label
        told = {
            f"multiplied by {factor:.3g}": factor != 1,
            f"shifted by {offset:+.3g}": offset != 0,
            f"kept at {adjustment.floor or 0:.3g} or more": adjustment.floor is not None,
        }
        if adjustment.levels is not None:
            yield (
                f"For {label}, the level is picked by cut points on the "
                f"{'expected rank of the classes' if self._task.classes else 'predicted value'}, "
                f"which are {1 / factor:.2g} times as far apart as those of rounding."
            )
        elif changes := [change for change, applies in told.items() if applies]:
            yield f"For {label}, predictions are {', then '.join(changes)}."

    def _on_the_scorer(self) -> Iterator[str]:
        if (metric := self._task.metric).is_scorer:
            sign = "lower is better, and scikit-learn's scorer would give its negative"
            yield (
                f"The score is the mean of {metric.label} over the folds: "
                f"{'higher is better' if metric.higher_is_better else sign}."
            )


def _name_of(entry: Entry) -> str:
    return f"{model_name(entry.pipeline)} [{entry.pipeline.id}]"
