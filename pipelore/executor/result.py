"""What a run found for one target: its record, its searches and its model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from pipelore.checks.findings import Finding
from pipelore.errors import going_on_without
from pipelore.executor.own_estimators import notices_of
from pipelore.executor.plan import Plan
from pipelore.executor.results.scores import cautious
from pipelore.executor.results.trial_rows import TrialRow
from pipelore.executor.search.loop import SearchResult
from pipelore.executor.validation.importance import Importance
from pipelore.executor.validation.validator import Assessment
from pipelore.features.screening import Screening
from pipelore.kg.records import RunRecord
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.predictor.model import Model
from pipelore.tasks.cases import Case
from pipelore.tasks.metrics import Metric


@dataclass(frozen=True)
class Result:
    record: RunRecord
    task_context: TaskContext
    findings: list[Finding]
    main: SearchResult
    cases: dict[Case, SearchResult | None]  # None where it failed, or the run was stopped
    importance: Importance | None
    model: Model
    trouble: str | None = None  # with writing to the graph
    borrowed: Screening | None = None  # of another target, whose derived features it was given

    @property
    def plan(self) -> Plan:
        return self.main.plan

    @property
    def leaderboard(self) -> list[TrialRow]:
        """A row for each pipeline of the main search, the best first."""
        return self.main.leaderboard

    @property
    def case_trials(self) -> list[TrialRow]:
        return [row for each in self.cases.values() if each for row in each.leaderboard]

    @property
    def headline(self) -> SearchResult:
        """The search that gave the run's score."""
        return cautious(self.main, self.cases) or self.main

    @property
    def assessment(self) -> Assessment:
        assert self.headline.assessment is not None
        return self.headline.assessment

    @cached_property
    def features(self) -> list[DerivedFeature]:
        """The derived features that the model reads, for each blend the largest gain first."""
        recipes = {None: self.record.recipe} | {
            each.case: each.recipe for each in self.record.cases
        }
        listed = []
        for case, recipe in recipes.items():
            search = self.cases[case] if case else self.main
            if recipe and search and recipe.features:
                screening = search.state.features.screening or self.borrowed
                with going_on_without("the list of derived features"):
                    recommender = search.state.features.recommender
                    own = recommender.explain(recipe.features_in_use(), screening)
                    listed += [replace(each, case=case.kind if case else None) for each in own]
        return listed

    @property
    def was_stopped(self) -> bool:
        return self.record.status == "stopped"

    @property
    def latency(self) -> float | None:
        return self.record.latency

    @property
    def meets_latency(self) -> bool:
        return (self.latency or 0.0) <= (self.plan.options.max_latency or math.inf)

    @property
    def notices(self) -> list[str]:
        """What its user may not have meant, or expected."""
        of_plans = (
            n for each in (self.main, *self.cases.values()) if each for n in each.plan.notices
        )
        told = *self.plan.task.notices, *of_plans, *self.task_context.notices, self.trouble
        own = notices_of(self.plan.options.own, self.main.state.leaderboard.entries)
        return list(
            dict.fromkeys(filter(None, [*told, *own, _scorer_trouble(self.plan.task.metric)]))
        )


def _scorer_trouble(metric: Metric) -> str | None:
    if not (error := getattr(metric.compute, "last_error", None)):
        return None
    return f"{metric.label} failed on some predictions, which were left unscored. {error}"
