"""The results of a run as a whole: each target's, their mean score, model and record."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from pipelore.checks.findings import Finding
from pipelore.errors import listed
from pipelore.executor.result import Result
from pipelore.executor.targets.merging import merged_findings, merged_sentences
from pipelore.executor.targets.record import RunSetRecord
from pipelore.identity import content_id
from pipelore.kg.records import RunStatus
from pipelore.predictor.model import FORMAT_VERSION, Model
from pipelore.predictor.model_set import AnyModel, ModelSet, ModelSetRecord
from pipelore.tasks.constant_targets import Constant
from pipelore.tasks.metrics import METRICS, Metric
from pipelore.tasks.task_set import MICRO_F1, TaskSet

if TYPE_CHECKING:
    from pipelore.executor.ensemble.pooled_f1 import PooledF1


@dataclass(frozen=True)
class Results:
    """The results for all targets of a run. With one target, each value is that target's own."""

    id: str
    tasks: TaskSet
    by_target: dict[str, Result]  # in their order, but for those that are given a constant
    own_decisions: Sequence[str] = ()
    own_notices: Sequence[str] = ()
    was_stopped: bool = False
    trouble: str | None = None  # with writing to the graph
    pooled: "PooledF1 | None" = None

    @classmethod
    def of(cls, tasks: TaskSet, result: Result) -> "Results":
        return cls(
            result.record.id,
            tasks,
            {tasks.targets[0]: result},
            was_stopped=result.was_stopped,
            trouble=result.trouble,
        )

    @property
    def is_several(self) -> bool:
        return self.tasks.is_several

    @property
    def first(self) -> Result:
        return next(iter(self.by_target.values()))

    @cached_property
    def model(self) -> AnyModel:
        if not self.is_several:
            return self.first.model
        return model_set(self.id, self.tasks, [each.model for each in self.by_target.values()])

    @property
    def metric(self) -> Metric | None:
        """The metric of all targets, if they have the same."""
        if self.tasks.is_pooled:
            return METRICS[MICRO_F1]
        metrics = [each.plan.task.metric for each in self.by_target.values()]
        # A scorer's name differs from task to task, though a run has only one.
        names = {each.label if each.is_scorer else each.name for each in metrics}
        return metrics[0] if len(names) == 1 else None

    @property
    def score(self) -> float | None:
        return self._overall[0]

    @property
    def interval(self) -> tuple[float, float] | None:
        return self._overall[1]

    @property
    def latency(self) -> float | None:
        """The milliseconds for one row and all targets, if the run had a limit."""
        latencies = [each.latency for each in self.by_target.values() if each.latency is not None]
        return float(f"{sum(latencies):.3g}") if latencies else None

    @property
    def latency_limit(self) -> float | None:
        """The limit that the user set, of which each target's plan has an even share."""
        share = self.first.plan.options.max_latency
        return share and share * len(self.tasks.tasks)

    @property
    def meets_latency(self) -> bool:
        return not self.latency_limit or (self.latency or 0.0) <= self.latency_limit

    @property
    def status(self) -> RunStatus:
        if self.was_stopped:
            return "stopped"
        return "complete" if self.meets_latency else "too_slow"

    @property
    def findings(self) -> list[Finding]:
        return merged_findings({name: each.findings for name, each in self.by_target.items()})

    @property
    def notices(self) -> list[str]:
        """What its user may not have meant, or expected."""
        own = [*self.tasks.notices, *self.own_notices]
        others = {t: [n for n in r.notices if n not in own] for t, r in self.by_target.items()}
        return list(dict.fromkeys(filter(None, [*own, *merged_sentences(others), self.trouble])))

    @property
    def decisions(self) -> list[str]:
        """Those that concern the whole run. Each target's record has that target's own."""
        results = self.by_target.values()
        shared = set.intersection(*(set(each.record.decisions) for each in results))
        told = {
            target: [d for d in each.record.decisions if d in shared or d in each.notices]
            for target, each in self.by_target.items()
        }
        decisions = [*self.own_decisions, *self.own_notices, *merged_sentences(told)]
        lacking = [name for name, each in self.by_target.items() if each.record.interval is None]
        if self.is_several and lacking and self.score is not None and self.interval is None:
            decisions.append(f"The mean has no interval, as there is none for {listed(lacking)}.")
        return decisions

    @cached_property
    def record(self) -> RunSetRecord:
        return RunSetRecord(
            id=self.id,
            targets=self.tasks.targets,
            metric=self.metric.name if self.metric else None,
            score=self.score,
            interval=self.interval,
            decisions=tuple(self.decisions),
            runs=tuple(each.record for each in self.by_target.values()),
        )

    @cached_property
    def _overall(self) -> tuple[float | None, tuple[float, float] | None]:
        if self.metric is None or any(e.record.score is None for e in self.by_target.values()):
            return None, None
        if self.tasks.is_pooled:
            return (self.pooled.score, self.pooled.interval) if self.pooled else (None, None)
        if len(self.by_target) == 1:
            return self.first.record.score, self.first.record.interval
        from pipelore.executor.validation.mean_score import Scored, mean_score

        searches = (each.headline for each in self.by_target.values())
        return mean_score(
            [Scored(e.plan.scored, e.plan.splits, e.assessment) for e in searches if e.assessment]
        )


def model_set(run: str, tasks: TaskSet, models: Sequence[Model]) -> ModelSet:
    """The models together, with a constant for each target that has none."""
    trained = {each.record.target for each in models}
    lacking = (Constant.of(task) for task in tasks.tasks if task.target not in trained)
    record = ModelSetRecord(
        pipelore_model_format=FORMAT_VERSION,
        run=run,
        task=content_id("tasks", sorted(e.record.task for e in models), sorted(tasks.targets)),
        targets=tasks.targets,
        models=tuple(each.record for each in models),
        positives={e.target: int(e.truth.positive) for e in tasks.tasks if e.target in trained},
        constants=(*tasks.constants, *lacking),
    )
    return ModelSet(record, tuple(models))
