"""The algorithm expert: what a run could try next, what each would be worth, and why.

It draws on the graph's recommendations, on corrections of earlier trials and on the planner. It
never reads the clock. A schedule chooses among its proposals.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pipelore.executor.options import RunOptions
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.corrector import Corrector
from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.trials.trial import Trial
from pipelore.metalearn.data.performance_matrix import regrets_of
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.metalearn.recommend.tree_search import Situation, compose
from pipelore.pipelines.mutations import doubting_labels
from pipelore.pipelines.registry import active_steps
from pipelore.pipelines.search_space import Grammar
from pipelore.pipelines.spec import PipelineSpec

_BLEND_WORTH = 0.5  # of a weight in similar tasks' blends, against a gain in regret
_CORRECTION_WORTH = 0.02  # of bettering the best trial
_COMPOSED_AT_ONCE = 4

Filter = Callable[[PipelineSpec], bool]


class Expert:
    def __init__(
        self,
        task_context: TaskContext,
        warm_start: WarmStart,
        options: RunOptions,
        added: Sequence[Candidate] = (),
    ) -> None:
        """The `added` are proposed beside the graph's recommendations."""
        self.first_recommended, self._added = task_context.first_recommended, added
        self.taken: dict[str, Candidate] = {}  # in the order in which they started
        self._task_context, self._recommender = task_context, task_context.recommender
        self._warm_start, self._options = warm_start, options
        self._chance = random.Random(f"{task_context.record.id} {options.seed}")
        self._kinds = set(task_context.record.features.values())
        self._outcomes = dict(warm_start.own)
        self._predicted = self._recommender.score({})
        tally = self._recommender.corrections()
        self._corrector = Corrector(task_context.record.problem, task_context.metric, tally)
        pipelines = task_context.pipelines.items()
        self._doubting = {id for id, each in pipelines if doubting_labels(each) == each}
        self._composed: list[PipelineSpec] = []

    def winners(self) -> list[Candidate]:
        """A task's known winners are fitted again, as the model needs them."""
        reason = "It was among this task's best in an earlier run."
        ids = [
            id
            for id in self._warm_start.winners(self._task_context.candidates)
            if id not in self.taken
        ]
        return [Candidate(self._task_context.pipelines[id], 1, reason) for id in ids]

    def proposals(self) -> list[Candidate]:
        """Recommendations and corrections. A task's known losers are not among them."""
        losses = self._warm_start.losses(self._outcomes)
        self._predicted = predicted = self._recommender.score(losses, self.taken)
        shares = self._recommender.blend_shares(predicted)
        for_blend = _BLEND_WORTH if losses and not self._options.single else 0.0
        recommended = [
            Candidate(
                self._task_context.pipelines[id],
                predicted.expected_improvement[id] + for_blend * shares[id],
            )
            for id in self._task_context.candidates
            # Whether to doubt labels is the data engineer's decision, for each table anew.
            if self._is_open(id) and id not in self._doubting
        ]
        added = [each for each in self._added if each.pipeline.id not in self.taken]
        return [*added, *recommended, *self._corrected(losses)]

    def by_chance(self, proposals: Sequence[Candidate]) -> Candidate:
        """One that similar tasks seldom tried, lest the graph only confirm itself."""
        tried = self._recommender.times_tried()
        weights = [1 / (1 + tried.get(each.pipeline.id, 0)) for each in proposals]
        [drawn] = self._chance.choices(proposals, weights)
        return replace(drawn, reason=drawn.reason or "It was drawn by chance, to explore.")

    def plan(self, is_affordable: Filter) -> None:
        """Search for the next few compositions, unless some are left."""
        if not self._composed and not self._options.restrictions.catalog_only:
            situation = self._situation(lambda each: self.is_new(each) and is_affordable(each))
            self._composed = compose(situation, _COMPOSED_AT_ONCE, self._chance)

    def composition(self, is_affordable: Filter) -> Candidate | None:
        """The next of those that `plan` found."""
        while self._composed:
            if self.is_new(pipeline := self._composed.pop(0)) and is_affordable(pipeline):
                return Candidate(pipeline, 0, "The planner composed it from the trials so far.")
        return None

    def take(self, candidate: Candidate) -> None:
        """Note that `candidate` is being tried."""
        id = candidate.pipeline.id
        if not candidate.reason:
            evidence = self._recommender.evidence(self._predicted, id)
            candidate = replace(candidate, evidence=evidence[0] if evidence else None)
        self.taken[id] = candidate
        self._corrector.expect(id, self._outcomes.values())

    def review(self, trial: Trial) -> Trial:
        """Learn from a pipeline's first trial, and give it back with its diagnosis."""
        id = trial.pipeline.id
        if id not in self._outcomes or trial.outcome.supersedes(self._outcomes[id]):
            self._outcomes[id] = trial.outcome
        return self._corrector.review(trial, self.taken[id])

    def is_new(self, pipeline: PipelineSpec) -> bool:
        """Steps that are idle on this table make no difference."""
        tried = (candidate.pipeline for candidate in self.taken.values())
        alike = [each for each in tried if each.steps[-1] == pipeline.steps[-1]]
        is_copy = any(
            active_steps(each, self._kinds) == active_steps(pipeline, self._kinds) for each in alike
        )
        return self._is_open(pipeline.id) and not is_copy

    def _is_open(self, id: str) -> bool:
        return id not in self.taken and id not in self._warm_start.settled

    def _corrected(self, losses: dict[str, float]) -> Iterator[Candidate]:
        """At stake is a better best trial, or what a failed one was worth."""
        regrets = _regrets(losses)
        for id, tried in () if self._options.restrictions.catalog_only else self.taken.items():
            lost = tried.expected_improvement if losses else 1.0
            stake = _CORRECTION_WORTH * (1 - regrets[id]) if id in regrets else lost
            proposals = self._corrector.proposals(id, stake)
            yield from (each for each in proposals if self.is_new(each.pipeline))

    def _situation(self, is_wanted: Filter) -> Situation:
        record, known = self._task_context.record, self._task_context.pipelines
        losses = self._warm_start.losses(self._outcomes)
        regrets, expected = _regrets(losses), self._recommender.score(losses).regret
        specs = known | {id: candidate.pipeline for id, candidate in self.taken.items()}
        measured = sorted(self._outcomes.keys() & specs)
        has_gaps = record.profile.get("missing_cells", 1) > 0
        algorithms = self._options.restrictions.allowed_algorithms()
        return Situation(
            grammar=Grammar(record.problem, self._kinds, has_gaps, algorithms),
            expected=[(known[id], expected[id]) for id in self._task_context.candidates],
            measured=[(specs[id], regrets.get(id, 1.0)) for id in measured],
            appraise=self._recommender.appraiser(losses),
            is_wanted=lambda pipeline: pipeline.id not in known and is_wanted(pipeline),
        )


def _regrets(losses: dict[str, float]) -> dict[str, float]:
    regrets = np.nan_to_num(regrets_of(np.array(list(losses.values())), list(losses)))
    return dict(zip(losses, regrets.tolist(), strict=True))
