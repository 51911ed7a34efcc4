"""The results of a run as a whole: each target's, their mean score, model and record."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from pipelore.errors import PipeloreError, listed
from pipelore.executor.run import Result
from pipelore.kg.records import RunRecord
from pipelore.kg.store import Store
from pipelore.predictor.model import FORMAT_VERSION, Model
from pipelore.predictor.model_set import AnyModel, ModelSet, ModelSetRecord
from pipelore.predictor.storage import RUN_FILE, require_a_model
from pipelore.tasks.metrics import METRICS, Metric
from pipelore.tasks.task_set import MICRO_F1, Constant, TaskSet

if TYPE_CHECKING:
    from pipelore.executor.ensemble.pooled_f1 import PooledF1


class RunSetRecord(msgspec.Struct, frozen=True, kw_only=True):
    """The contents of `run.json` for several targets. The graph holds only the `runs`."""

    id: str
    targets: tuple[str, ...]
    metric: str | None = None  # None where the targets' metrics differ
    score: float | None = None
    interval: tuple[float, float] | None = None
    decisions: tuple[str, ...] = ()
    runs: tuple[RunRecord, ...]  # of the targets that have a model

    def as_artifact(self) -> dict[str, str]:
        return {RUN_FILE: msgspec.json.format(msgspec.json.encode(self)).decode()}


@dataclass(frozen=True)
class Results:
    """One target is the simple case, in which all of this is that target's own."""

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
    def meets_latency(self) -> bool:
        limit = self.first.plan.options.max_latency  # each target has an even share
        return not limit or (self.latency or 0.0) <= limit * len(self.tasks.tasks)

    @property
    def notices(self) -> list[str]:
        """What its user may not have meant, or expected."""
        own = [*self.tasks.notices, *self.own_notices]
        others = {t: [n for n in r.notices if n not in own] for t, r in self.by_target.items()}
        return list(dict.fromkeys(filter(None, [*own, *_named(others), self.trouble])))

    @property
    def decisions(self) -> list[str]:
        """Those that concern the whole run. Each target's record has that target's own."""
        results = self.by_target.values()
        shared = set.intersection(*(set(each.record.decisions) for each in results))
        told = {
            target: [d for d in each.record.decisions if d in shared or d in each.notices]
            for target, each in self.by_target.items()
        }
        decisions = [*self.own_decisions, *self.own_notices, *_named(told)]
        if self.is_several and self.score is not None and self.interval is None:
            lacking = [t for t, each in self.by_target.items() if each.record.interval is None]
            if lacking:
                decisions.append(
                    f"The mean has no interval, as there is none for {listed(lacking)}."
                )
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
        task=tasks.id,
        targets=tasks.targets,
        models=tuple(each.record for each in models),
        positives={e.target: int(e.truth.positive) for e in tasks.tasks if e.target in trained},
        constants=(*tasks.constants, *lacking),
    )
    return ModelSet(record, tuple(models))


def id_of_target(run: str, tasks: TaskSet, target: str) -> str:
    """The id under which the graph holds one target's part of a run."""
    return f"{run}-{tasks.targets.index(target) + 1}"


def load_runs(folder: Path) -> RunSetRecord | None:
    """The record in a model folder, or None if its run had one target."""
    require_a_model(folder)
    try:
        found = msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=dict)
        return msgspec.convert(found, RunSetRecord) if "runs" in found else None
    except (OSError, msgspec.DecodeError) as error:
        raise PipeloreError(f"The run's record in {folder} cannot be read ({error}).") from error


def find_runs(store: Store, given: str) -> RunSetRecord | None:
    """The run with several targets whose id is `given`, or begins so, if there is just one.

    The graph lacks the interval of the mean score, and a micro F1. Those are in `run.json` alone.
    """
    found = [run for run in store.runs() if run.id.startswith(given.strip().lower())]
    ids = {run.id.rpartition("-")[0] for run in found}
    if "-" in given or len(ids) != 1 or not (setup := found[0].setup) or not setup.targets:
        return None
    found.sort(key=lambda run: int(run.id.rpartition("-")[2]))
    runs = tuple(run for run in found if run.recipe) or tuple(found)
    record = RunSetRecord(id=ids.pop(), targets=setup.targets, runs=runs)
    scores = [run.score for run in runs if run.score is not None]
    # Labels under micro F1 are modelled by log loss, which by itself sets no threshold.
    is_pooled = runs[0].metric == "log_loss" and runs[0].recipe and runs[0].recipe.class_factors
    if is_pooled or len(scores) < len(runs) or len({run.metric for run in runs}) > 1:
        return record
    return msgspec.structs.replace(record, metric=runs[0].metric, score=sum(scores) / len(scores))


def _named(sentences: Mapping[str, Iterable[str]]) -> list[str]:
    """Each sentence once, with the targets that it is about unless those are all."""
    targets = defaultdict(list)
    for target, own in sentences.items():
        for sentence in dict.fromkeys(own):
            targets[sentence].append(target)
    return [
        sentence if len(names) == len(sentences) else f"For {listed(names)}: {sentence}"
        for sentence, names in targets.items()
    ]
