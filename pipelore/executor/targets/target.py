"""One of several targets, with the trials that are made before its own search.

Those are started for all targets at once, so no worker waits while a trial's last fold ends.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.examining import Examined
from pipelore.executor.plan import Plan
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.loop import BestSoFar, HeadStart, RunContext, SearchResult, result_of
from pipelore.executor.search.refits import RefitScheduler
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import Trial, TrialRequest
from pipelore.features.screening import Screening
from pipelore.features.sets import FeatureSets
from pipelore.pipelines.spec import PipelineSpec


@dataclass(eq=False)
class Target:
    plan: Plan
    context: RunContext
    examined: Examined = field(init=False)
    trials: list[tuple[Trial, str]] = field(default_factory=list)  # each with the reason for it
    started: dict[str, Candidate] = field(default_factory=dict)  # by pipeline id
    # The derived features that another target's folds kept, and that screening.
    features: FeatureSets | None = None
    screening: Screening | None = None

    @property
    def name(self) -> str:
        return self.plan.task.target

    @cached_property
    def leaderboard(self) -> Leaderboard:
        return Leaderboard(self.plan.scored, self.plan.splits, self.plan.options.single)

    @cached_property
    def refits(self) -> RefitScheduler:
        pool = self.context.pool
        megabytes, config = pool.local.megabytes_each, self.plan.options.config
        return RefitScheduler(self.leaderboard, self.plan.whole, megabytes, config)

    def start(self, pipeline: PipelineSpec, reason: str, is_overdue: Callable[[], bool]) -> None:
        self.started[pipeline.id] = Candidate(pipeline, 1, reason)
        self._runner.start(TrialRequest(pipeline, is_overdue=is_overdue, features=self.features))

    def start_a_refit(self, seconds: float, is_overdue: Callable[[], bool]) -> bool:
        """Start the most useful one that takes under so many CPU seconds, if there is any."""
        if refit := self.refits.next((), seconds, may_repeat=False):
            self.refits.begin(refit)
            self._runner.start(
                TrialRequest(
                    refit.entry.pipeline,
                    is_overdue=is_overdue,
                    splits=refit.splits,
                    features=self.features,
                )
            )
        return refit is not None

    def collect(self) -> None:
        """Wait for the trials that were started."""
        for trial in self._runner.trials(lambda running: None):
            # It ran into the end of all targets' time, which says nothing of its pipeline.
            if trial.outcome.status != "timeout":
                self.leaderboard.add(trial)
                self.trials.append((trial, self.started[trial.pipeline.id].reason))
        order = list(self.started)  # which does not depend on the clock
        self.trials.sort(key=lambda each: order.index(each[0].pipeline.id))
        # A run that is killed before this target's search then still has its predictions.
        if self.context.on_blend and self.leaderboard.ensemble():
            self.context.on_blend(
                BestSoFar(self.plan, self.context, self.leaderboard, self._result)
            )

    def _result(self) -> SearchResult:
        head_start = HeadStart(self.trials, self.features)
        return result_of(head_start, self.plan, self.context, self.examined.task_context)

    @cached_property
    def _runner(self) -> TrialRunner:
        return self.context.runner_for(self.plan)
