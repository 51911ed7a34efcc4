"""Diagnose each trial, propose corrections, and learn which of them help."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from msgspec import structs

from pipelore.executor.proposal import Proposal
from pipelore.executor.trials import Trial
from pipelore.kg.records import Outcome
from pipelore.pipelines.corrections import Diagnosis, corrections
from pipelore.pipelines.registry import algorithm_of
from pipelore.tables.metrics import DEFAULT_METRICS, Metric

# The training loss, as a share of the validation loss.
_OVERFIT_BELOW, _UNDERFIT_ABOVE = 0.5, 0.85
# Every correction starts as if it had helped once and failed to twice.
_HEAD_START = {True: 1, False: 2}


class Corrector:
    def __init__(self, problem: str, metric: Metric, tally: Counter[tuple[str, bool]]) -> None:
        """`tally` is how often each correction has helped, and how often not."""
        self._default, self._metric = DEFAULT_METRICS[problem], metric
        self._tally = tally
        self._losses_to_beat: dict[str, float] = {}
        self._reviewed: dict[str, Outcome] = {}
        self._corrections: dict[str, list[Proposal]] = {}

    def expect(self, id: str, so_far: Iterable[Outcome]) -> None:
        """A trial is held against those before its start, whichever others finish before it."""
        losses = (_first_fold_loss(outcome, self._default) for outcome in so_far)
        self._losses_to_beat[id] = min(losses, default=math.inf)

    def review(self, trial: Trial, proposal: Proposal) -> Trial:
        """`trial` with its diagnosis and, if it was a correction, whether it helped."""
        id, helped = trial.pipeline.id, None
        diagnosis = diagnose(trial, self._default, self._losses_to_beat[id])
        if proposal.corrects and proposal.correction:
            helped = _is_better(trial.outcome, self._reviewed[proposal.corrects], self._metric)
            self._tally[proposal.correction, helped] += 1
        if diagnosis and helped is not False:
            self._corrections[id] = [
                Proposal(corrected, 0, f"It corrects {id} ({name.replace('_', ' ')}).", id, name)
                for name, corrected in corrections(trial.pipeline, diagnosis)
            ]
        self._reviewed[id] = structs.replace(
            trial.outcome,
            diagnosis=diagnosis,
            corrects=proposal.corrects,
            correction=proposal.correction,
            helped=helped,
        )
        return replace(trial, outcome=self._reviewed[id])

    def proposals(self, id: str, stake: float) -> Iterator[Proposal]:
        """A correction is worth what is at stake, times how often it has helped."""
        for each in self._corrections.get(id, ()) if stake else ():
            helped, did_not = (
                count + self._tally[str(each.correction), way] for way, count in _HEAD_START.items()
            )
            yield replace(each, worth=stake * helped / (helped + did_not))


def diagnose(trial: Trial, metric: Metric, loss_to_beat: float) -> Diagnosis | None:
    """`metric` is that of the training loss, and `loss_to_beat` the lowest on the first fold."""
    outcome = trial.outcome
    if outcome.status in ("timeout", "out_of_memory"):
        return outcome.status
    if outcome.status == "failed":
        return "bad_input" if outcome.is_conclusive else None
    if not trial.converged:
        return "no_convergence"
    trained, validated = outcome.training_loss, _first_fold_loss(outcome, metric)
    # A row is its own nearest neighbour, so that training loss says nothing.
    if trained is None or validated == math.inf or algorithm_of(trial.pipeline) == "neighbours":
        return None
    # A gap alone is no fault: it counts only once another pipeline has shown that more is possible.
    if validated > loss_to_beat and trained < _OVERFIT_BELOW * validated:
        return "overfit"
    return "underfit" if trained > max(loss_to_beat, _UNDERFIT_ABOVE * validated) else None


def _first_fold_loss(outcome: Outcome, metric: Metric) -> float:
    score = outcome.scores.get(metric.name, (None,))[0]
    return math.inf if score is None else metric.loss(score)


def _is_better(corrected: Outcome, original: Outcome, metric: Metric) -> bool:
    """On the folds that both have. Any score is better than a failure."""
    if corrected.status not in ("complete", "partial"):
        return False
    if original.status not in ("complete", "partial"):
        return True
    folds = zip(*(each.scores.get(metric.name, ()) for each in (corrected, original)), strict=False)
    shared = [(new, old) for new, old in folds if new is not None and old is not None]
    return sum(metric.loss(old) - metric.loss(new) for new, old in shared) > 0
