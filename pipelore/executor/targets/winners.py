"""What the searched targets hand on to another: their best pipelines and derived features.

Neither carries a label across. Features were screened within each fold, and are handed on only to
a target that validates on none of that fold's training rows. Pipelines were chosen on all folds,
so the score of a correlated target is corrected for that choice.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pipelore.executor.ensemble.blend import row_losses
from pipelore.executor.plan import Plan
from pipelore.executor.search.loop import SearchResult
from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.targets.target import Target
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.mutations import doubts_labels
from pipelore.pipelines.spec import PipelineSpec

_FOR_BEING_AHEAD = 0.1  # the best pipeline's credit beside its weight in the blend


class Winner(NamedTuple):
    pipeline: PipelineSpec
    seconds: float  # for which a trial kept workers busy
    reason: str


def winners_for(target: Target, searched: Sequence[SearchResult]) -> list[Winner]:
    """The pipelines of the searched targets of its kind, by their weight in those blends."""
    credit, winners = defaultdict[str, float](float), dict[str, Winner]()
    for search in _alike(target, searched):
        assert search.assessment is not None
        ensemble = search.assessment.ensemble
        has_features = target.features is not None and target.features is search.state.features.sets
        for rank, entry in enumerate(ensemble.entries):
            pipeline = entry.pipeline if has_features else entry.pipeline.plain
            if entry.lead.own or is_foreign(pipeline) or doubts_labels(pipeline):
                continue
            credit[pipeline.id] += ensemble.blend.weights[rank] + _FOR_BEING_AHEAD / (1 + rank)
            reason = f"It did well on the target {search.plan.task.target!r}."
            seconds = entry.trials[0].clock_seconds
            winners.setdefault(pipeline.id, Winner(pipeline, seconds, reason))
    return [winners[id] for id in sorted(credit, key=lambda id: -credit[id])]


def lend_features(target: Target, searched: Sequence[SearchResult]) -> None:
    """Give `target` the features that helped a searched one most, if its score stays honest."""
    helped = [
        each
        for each in _alike(target, searched)
        if any(entry.pipeline.is_enriched for entry in each.files)
        and (each.state.feature_gain() or 0.0) > 0
        and _never_trains_on_validated_rows(each.plan, target.plan)
    ]
    if best := max(helped, key=lambda each: each.state.feature_gain() or 0.0, default=None):
        target.features, target.screening = best.state.features.sets, best.state.features.screening


def optimism(target: Target, searched: Sequence[SearchResult], tried: Collection[str]) -> float:
    """How much too low the target's loss is, as what it `tried` was chosen on the same rows.

    On a searched target, that is the gap between choosing among all of its pipelines on other folds
    and choosing among those alone. It carries over as far as the two targets' errors go together.
    """
    ensemble, metric = target.leaderboard.ensemble(), target.plan.task.metric
    if ensemble is None or not math.isfinite(loss := target.leaderboard.loss()):
        return 0.0
    own = row_losses(ensemble.estimates, target.leaderboard.truth, metric)
    shares = [0.0]
    for search in _alike(target, searched):
        assert search.assessment is not None
        board, plan = search.state.leaderboard, search.plan
        outcomes = search.state.outcomes.values()  # those of earlier runs too
        gap = WarmStart(outcomes, plan.splits.protocol, plan.task.metric).optimism(tried)
        if gap > 0 and 0 < board.loss() < math.inf:
            theirs = row_losses(search.assessment.unseen.estimates, board.truth, plan.task.metric)
            shares.append(gap / board.loss() * _likeness(target.plan, own, plan, theirs))
    return loss * max(shares)


def _likeness(one: Plan, losses: np.ndarray, other: Plan, others: np.ndarray) -> float:
    """The correlation of two targets' errors. That of their row losses is about its square."""
    rows = (plan.measured.row_numbers[plan.splits.validated] for plan in (one, other))
    _, own, theirs = np.intersect1d(*rows, return_indices=True)
    if len(own) < 2 or not (np.ptp(losses[own]) and np.ptp(others[theirs])):
        return 0.0
    return math.sqrt(max(0.0, np.corrcoef(losses[own], others[theirs])[0, 1]))


def _alike(target: Target, searched: Sequence[SearchResult]) -> list[SearchResult]:
    return [each for each in searched if each.plan.task.problem == target.plan.task.problem]


def _never_trains_on_validated_rows(lender: Plan, borrower: Plan) -> bool:
    if borrower.splits.protocol.scheme == "given":
        return True
    if len(lender.splits.folds) != len(borrower.splits.folds):
        return False
    return not any(
        np.isin(
            borrower.task.row_numbers[own.validation], lender.task.row_numbers[theirs.train]
        ).any()
        for own, theirs in zip(borrower.splits.folds, lender.splits.folds, strict=True)
    )
