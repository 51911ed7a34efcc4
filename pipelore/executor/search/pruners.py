"""Pruners drop a trial after its first fold, which saves the time of the others."""

import math
from typing import Protocol

import numpy as np

from pipelore.executor.ensemble.blend import row_losses
from pipelore.executor.search.state import SearchState
from pipelore.executor.trials.trial import PruneReason
from pipelore.executor.workers.jobs import Fit


class Pruner(Protocol):
    def should_prune(self, state: SearchState, first_fold: Fit) -> PruneReason | None:
        """Return why the trial's other folds are not worth running, or None if they are."""


class LatencyPruner:
    """Drops a pipeline that is too slow to be part of the model."""

    def should_prune(self, state: SearchState, first_fold: Fit) -> PruneReason | None:
        leaderboard, seconds = state.leaderboard, first_fold.row_seconds
        if leaderboard.ensemble() and seconds > leaderboard.row_seconds:
            return PruneReason("too_slow", f"It takes {1_000 * seconds:.0f} ms to predict a row.")
        return None


class ScreeningPruner:
    """Drops the trial that screens features if it finds none, or is clearly behind its twin.

    In time, the first fold has the fewest rows and little history, so being behind says little.
    """

    def should_prune(self, state: SearchState, first_fold: Fit) -> PruneReason | None:
        if not (first_fold.screening and state.features.screened_by):
            return None
        if not first_fold.screening.kept:
            return PruneReason("no_features", "No derived feature helped on its first fold.")
        twin = state.leaderboard.entries.get(state.features.screened_by.plain.id)
        rival = twin.trials[0].prediction if twin else None
        is_ordered = state.plan.splits.protocol.scheme == "time"
        if is_ordered or rival is None or not _is_clearly_behind(state, first_fold, rival):
            return None
        return PruneReason("behind", "The derived features did harm on its first fold.")


def _is_clearly_behind(state: SearchState, first_fold: Fit, rival: np.ndarray) -> bool:
    """By the metric, and by a standard error of the rows' losses. `rival` is of all folds."""
    assert first_fold.prediction is not None
    rows, metric = slice(len(first_fold.prediction)), state.leaderboard.task.metric
    truth = state.leaderboard.truth[rows]
    own, theirs = first_fold.scores[metric.name], metric.score(truth, rival[rows])
    if own is None or theirs is None or metric.loss(own) <= metric.loss(theirs):
        return False
    behind = row_losses(first_fold.prediction, truth, metric) - row_losses(
        rival[rows], truth, metric
    )
    standard_error = behind.std() / math.sqrt(len(behind))
    return truth.mean(behind) > state.config.standard_errors_behind * standard_error


class LoserPruner:
    """Drops a pipeline that is clearly behind the best one, unless it would improve the blend."""

    def should_prune(self, state: SearchState, first_fold: Fit) -> PruneReason | None:
        config, leaderboard, prediction = state.config, state.leaderboard, first_fold.prediction
        ensemble = leaderboard.ensemble()
        if prediction is None or not ensemble or first_fold.screening:
            return None
        if len(ensemble.entries) < config.fewest_rivals_to_prune:
            return None
        rows = slice(len(prediction))
        truth, metric = leaderboard.truth[rows], leaderboard.task.metric
        if not _is_clearly_behind(state, first_fold, ensemble.predictions[0]):
            return None
        blended = np.tensordot(ensemble.blend.weights, ensemble.predictions[:, rows], axes=1)
        joined = (
            1 - config.weight_on_probation
        ) * blended + config.weight_on_probation * prediction
        gain = row_losses(blended, truth, metric) - row_losses(joined, truth, metric)
        if not leaderboard.single and truth.mean(gain) > 0:
            return None
        message = "It was clearly behind on its first fold, and added nothing to the blend there."
        return PruneReason("behind", message)


PRUNERS: tuple[Pruner, ...] = LatencyPruner(), ScreeningPruner(), LoserPruner()


def reason_to_prune(state: SearchState, first_fold: Fit) -> PruneReason | None:
    """Return the first reason that any pruner gives."""
    reasons = (pruner.should_prune(state, first_fold) for pruner in PRUNERS)
    return next(filter(None, reasons), None)
