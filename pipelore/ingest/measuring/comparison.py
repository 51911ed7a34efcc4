"""Compare measured pipelines with the reference, and with the scores claimed for them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from pipelore.errors import counted
from pipelore.ingest.report import ComparedPipeline, Comparison
from pipelore.kg.records import Outcome
from pipelore.pipelines.catalog import REFERENCE
from pipelore.tasks.metrics import METRICS, Metric
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task import Task

_CONFIDENCE = 0.95
# A claim is far off beyond all three: standard deviations of the folds' scores, a share of the
# loss, and for a metric whose best score is 1, a difference.
_FAR_IN_DEVIATIONS, _FAR_AS_A_SHARE, _FAR_AS_A_DIFFERENCE = 3.0, 0.15, 0.01


class Claim(NamedTuple):
    """The score that another tool gave a pipeline."""

    metric: str
    score: float

    @classmethod
    def of(cls, metric: str, score: float) -> Self:
        """An error such as 1 - AUC becomes the score itself, in which Pipelore measures."""
        known = METRICS.get(metric.removesuffix("_error"))
        # An error of R², which has no lower bound, may as well be its negation.
        if known and known.name != metric and known.lowest_score == 0:
            return cls(known.name, 1 - score)
        return cls(metric, score)


class Contest(NamedTuple):
    """What the graph holds of the reference and some outside pipelines, under one protocol."""

    task: Task
    protocol: Protocol
    theirs: Sequence[str]
    recommended: str | None
    descriptions: Mapping[str, str]
    outcomes: Mapping[str, Outcome]
    claims: Mapping[str, Claim]  # the best first

    def comparison(self) -> Comparison:
        metric = self._metric()
        rows = [self._row(id, metric) for id in self.theirs if id in self.outcomes]
        rows.sort(key=lambda row: math.inf if row.score is None else metric.loss(row.score))
        ours = self.recommended
        return Comparison(
            task=self.task.id,
            name=self.task.name,
            metric=metric.name,
            reference=self._score(REFERENCE.id, metric.name),
            recommended=self._row(ours, metric) if ours and ours in self.outcomes else None,
            pipelines=rows,
            verdict=self._verdict(metric, rows[0].pipeline if rows else None),
        )

    def doubts(self) -> Iterator[str]:
        """A notice if claimed scores are far from the measured ones."""
        far = [id for id in self.theirs if self._is_far(id)]
        if far:
            claim, others = self.claims[far[0]], len(far) - 1
            more = f" The scores of {counted(others, 'other pipeline')} are far off too." * bool(
                others
            )
            yield (
                f"{self.task.name}: the results give {self.descriptions[far[0]]} the "
                f"{METRICS[claim.metric].label} {claim.score:.4g}, but here it scores "
                f"{self._score(far[0], claim.metric):.4g}.{more} Check that they were earned on "
                "this table, with these columns, and on rows that the model had not seen."
            )

    def _metric(self) -> Metric:
        """The metric by which the outside tool ranked, if it is measured here."""
        scored = [
            each.scores
            for id in (REFERENCE.id, *self.theirs)
            if (each := self.outcomes.get(id)) and each.status == "complete"
        ]
        claimed = [claim.metric for claim in self.claims.values()][:1]
        shared = (
            METRICS[name]
            for name in (*claimed, self.task.metric.name, *METRICS)
            if scored and all(name in scores for scores in scored)
        )
        return next(shared, self.task.metric)

    def _row(self, pipeline: str, metric: Metric) -> ComparedPipeline:
        claim = self.claims.get(pipeline)
        return ComparedPipeline(
            pipeline=pipeline,
            description=self.descriptions[pipeline],
            status=self.outcomes[pipeline].status,
            score=self._score(pipeline, metric.name),
            claimed=claim.score if claim and claim.metric == metric.name else None,
        )

    def _score(self, pipeline: str | None, metric: str) -> float | None:
        outcome = self.outcomes.get(pipeline or "")
        return outcome.score(metric) if outcome else None

    def _by_fold(self, pipeline: str, metric: str) -> np.ndarray:
        return np.array(self.outcomes[pipeline].scores[metric], dtype=float)

    def _verdict(self, metric: Metric, best: str | None) -> str:
        entrants = {
            "your best": best,
            "the reference": REFERENCE.id,
            "Pipelore's first recommendation": self.recommended,
        }
        scores = {
            name: score
            for name, id in entrants.items()
            if (score := self._score(id, metric.name)) is not None
        }
        if not scores:
            return "Neither the reference nor any of your pipelines has a score here."
        told = ", ".join(f"{name} {score:.4g}" for name, score in scores.items())
        told = f"{metric.label[0].upper()}{metric.label[1:]} on {self.protocol.in_words}: {told}."
        if scores.pop("your best", None) is None:
            return f"{told} None of yours has a score here."
        if not scores:
            return told
        rival = min(scores, key=lambda name: metric.loss(scores[name]))
        yours, ours = (self._by_fold(str(id), metric.name) for id in (best, entrants[rival]))
        gains = (yours - ours)[np.isfinite(yours - ours)] * (1 if metric.higher_is_better else -1)
        gain = float(gains.mean())
        if gain == 0:
            return f"{told} Yours is as good as {rival}."
        side = f"{'ahead of' if gain > 0 else 'behind'} {rival}"
        if len(gains) < 2:
            return f"{told} Yours is {side}."
        if abs(gain) > stats.t.ppf((1 + _CONFIDENCE) / 2, len(gains) - 1) * stats.sem(gains):
            return f"{told} Yours is clearly {'better' if gain > 0 else 'worse'} than {rival}."
        return f"{told} Yours is {side}, but within the noise of the folds."

    def _is_far(self, pipeline: str) -> bool:
        claim = self.claims.get(pipeline)
        if claim is None or (score := self._score(pipeline, claim.metric)) is None:
            return False
        metric, by_fold = METRICS[claim.metric], self._by_fold(pipeline, claim.metric)
        if metric.threshold_rule or metric.adjustment_rule:
            return False  # other tools do no such post-processing, so their scores differ anyway
        by_fold = by_fold[np.isfinite(by_fold)]
        # A modest claim often comes from fewer training rows, and misleads nobody.
        excess = metric.loss(score) - metric.loss(claim.score)
        return max(excess, -excess / 2) > max(
            _FAR_IN_DEVIATIONS * float(by_fold.std(ddof=1)) if len(by_fold) > 1 else 0.0,
            _FAR_AS_A_SHARE * metric.loss(score),
            _FAR_AS_A_DIFFERENCE * metric.higher_is_better,
        )
