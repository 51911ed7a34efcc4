"""Compose new pipelines by Monte Carlo tree search, late in a run or once none is left."""

import math
from collections.abc import Callable, Sequence

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState
from pipelore.metalearn.recommend.tree_search import TreeSearchInput, compose
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.pretrained import score_steps
from pipelore.pipelines.registry import required_kinds
from pipelore.pipelines.search_space import Grammar
from pipelore.pipelines.spec import DERIVED_FEATURES, PipelineSpec, Step


class TreeSearchSampler:
    def __init__(self, *others: Sampler) -> None:
        """Out of its turn, it proposes only when none of the `others` does."""
        self._others = others
        self._composed: list[PipelineSpec] = []
        self._planning_seconds = 0.0

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        config = state.config
        if state.options.restrictions.catalog_only:
            return []
        if state.turn() != "compose" and any(o.propose(state, seconds) for o in self._others):
            return []

        must_specialise = state.outclasses_general_pipelines() and not state.must_go_on

        def is_wanted(pipeline: PipelineSpec) -> bool:
            if must_specialise and not required_kinds(pipeline):
                return False
            return state.is_new(pipeline) and state.fits_in(
                pipeline, config.composed_share * seconds
            )

        if not self._composed and self._may_plan(state):
            began, composer = state.time_budget.elapsed, config.composer or compose
            search_input = _search_input(state, is_wanted, seconds)
            self._composed = composer(search_input, config.composed_at_once, state.random)
            self._planning_seconds += state.time_budget.elapsed - began
        while self._composed:
            if is_wanted(pipeline := self._composed.pop(0)):
                return [Candidate(pipeline, 0, "The planner composed it from the trials so far.")]
        return []

    def _may_plan(self, state: SearchState) -> bool:
        # The share is of the time so far, so that it also holds for a run that stops early.
        allowed = state.config.planning_share * state.time_budget.elapsed
        has_time = self._planning_seconds + state.config.seconds_per_plan <= allowed
        return state.time_budget.has_a_model and (has_time or bool(state.options.trials))


def _search_input(
    state: SearchState, is_wanted: Callable[[PipelineSpec], bool], seconds: float
) -> TreeSearchInput:
    context, losses = state.task_context, state.losses()
    record, known = context.record, context.pipelines
    expected = context.recommender.score(losses).regret
    specs = known | {id: candidate.pipeline for id, candidate in state.started.items()}
    specs = {id: each for id, each in specs.items() if not (is_foreign(each) or each.composition)}
    measured = [
        (specs[id], losses.get(id, math.inf)) for id in sorted(state.outcomes.keys() & specs)
    ]
    has_missing = record.profile.get("missing_cells", 1) > 0
    algorithms = state.options.restrictions.allowed_algorithms()
    ready = _ready_steps(state, measured)

    def cost_of(pipeline: PipelineSpec) -> float:
        if seconds == math.inf:
            return 1.0
        return state.forecast.seconds(pipeline) + state.config.composed_overhead * seconds

    return TreeSearchInput(
        grammar=Grammar(record.problem, state.column_kinds, has_missing, algorithms, ready),
        expected=[(known[id], expected[id]) for id in context.candidates],
        measured=measured,
        predict_regret=context.recommender.regret_predictor(losses),
        is_wanted=lambda pipeline: pipeline.id not in known and is_wanted(pipeline),
        cost_of=cost_of,
    )


def _ready_steps(state: SearchState, measured: Sequence[tuple[PipelineSpec, float]]) -> list[Step]:
    """The derived features, and for text and for pictures the scores from the best encoder."""
    by_operator = (
        {DERIVED_FEATURES.operator: DERIVED_FEATURES} if state.features.has_features else {}
    )
    for pipeline, loss in sorted(measured, key=lambda pair: pair[1]):
        if loss < math.inf and pipeline.id in state.started:
            for step in score_steps(pipeline):
                by_operator.setdefault(step.operator, step)
    return list(by_operator.values())
