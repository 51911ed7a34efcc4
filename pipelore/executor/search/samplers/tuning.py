"""Tune the pipelines that do well on this task, once the graph's best have been tried."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.diagnosis import first_fold_loss
from pipelore.executor.search.state import SearchState
from pipelore.pipelines.catalog import FOR_LONG_RUNS
from pipelore.pipelines.mutations import doubts_labels
from pipelore.pipelines.registry import algorithm_of
from pipelore.pipelines.variations import can_vary, varied

_DRAWS = 30
_LEAST_SECONDS = 0.5  # a trial that is cheaper still takes a turn


class TuningSampler:
    """An evolutionary search, whose parents are the blend's members and each model's best trial."""

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        is_allowed = state.time_budget.has_a_model and not state.options.restrictions.catalog_only
        if not (is_allowed and self._is_due(state)):
            return []
        seconds *= state.config.tuned_share
        first = state.affordable(_slow_pipelines(state), seconds)
        return first or list(islice(_variations(state, seconds), 1))

    def _is_due(self, state: SearchState) -> bool:
        return state.turn() == "tune"


class LastTuningSampler(TuningSampler):
    """Tunes at any turn of a long budget. It is for when no other sampler has a candidate."""

    def _is_due(self, state: SearchState) -> bool:
        return bool(state.plan.budget) and state.time_budget.budget > state.config.long_seconds


def _slow_pipelines(state: SearchState) -> Iterator[Candidate]:
    allowed = state.options.restrictions.allowed_algorithms()
    for pipeline in () if state.outclasses_general_pipelines() else FOR_LONG_RUNS:
        is_untried = state.is_untried(pipeline.id) and state.is_untried(pipeline.enriched.id)
        if is_untried and algorithm_of(pipeline) in allowed:
            is_helped = state.features.has_features and (state.feature_gain() or 0.0) > 0
            reason = "It is slow, so it waited until tuning began."
            yield Candidate(pipeline.enriched if is_helped else pipeline, 0, reason)


def _variations(state: SearchState, seconds: float) -> Iterator[Candidate]:
    parents, chance, rows = _parents(state), state.random, state.plan.task.rows
    for _ in range(_DRAWS if parents else 0):
        [parent] = chance.choices([*parents], [*parents.values()])
        child, slowdown = varied(parent.pipeline, state.column_kinds, rows, chance)
        if not state.features.has_features:  # an enriched child would screen them again
            child = child.plain
        elif chance.random() < state.config.chance_of_the_twin:
            child = child.plain if child.is_enriched else child.enriched
        if slowdown * state.seconds_of(parent) < seconds and state.is_new(child):
            yield Candidate(child, 0, f"It is {parent.pipeline.id} with other settings.")


def _parents(state: SearchState) -> dict[Entry, float]:
    """Each with its chance, which rises with its weight in the blend and falls with its cost."""
    if (ensemble := state.leaderboard.ensemble()) is None:
        return {}
    weights = dict.fromkeys(_leaders(state), state.config.weight_of_a_leader)
    weights |= {entry: weight + weights.get(entry, 0.0) for entry, weight in ensemble.members}
    return {
        entry: weight / (_LEAST_SECONDS + state.seconds_of(entry)) ** 0.5
        for entry, weight in weights.items()
        if not entry.lead.own and can_vary(entry.pipeline, state.column_kinds)
    }


def _leaders(state: SearchState) -> Iterable[Entry]:
    """Each model's best trial, if it is close to the best of all.

    They are compared on the first fold, as a model that needs tuning has often been pruned there.
    """
    board = state.leaderboard
    slowest = board.row_seconds
    losses = {
        each: first_fold_loss(each.trials[0].outcome, board.task.metric)
        for each in board.entries.values()
        # Whether labels are doubted is for the label repair to decide.
        if each.lead.row_seconds <= slowest and not doubts_labels(each.pipeline)
    }
    worst = state.config.most_loss_of_a_parent * min(losses.values(), default=0.0)
    close = [each for each, loss in losses.items() if loss <= worst and loss < math.inf]
    close.sort(key=lambda each: (losses[each], each.pipeline.id), reverse=True)
    return {each.pipeline.steps[-1].operator: each for each in close}.values()
