"""A run: try the most promising pipelines, remember each outcome, and blend the best."""

import math
import platform
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from msgspec import structs

from pipelore.errors import PipeloreError, unknown_name
from pipelore.executor.blend import estimate_score, fit_blend, validation_truth
from pipelore.executor.model import FORMAT_VERSION, Member, Model, ModelRecord
from pipelore.executor.options import RunOptions
from pipelore.executor.pool import WorkerPool
from pipelore.executor.precedent import Precedent
from pipelore.executor.recorder import Recorder
from pipelore.executor.schedules import Counted, Named, Schedule, Timed
from pipelore.executor.trials import Bench, Trial
from pipelore.kg.records import Outcome, RunRecord
from pipelore.kg.store import Store
from pipelore.metalearn.derived import derive
from pipelore.metalearn.library import Library
from pipelore.metalearn.recommender import Briefing, brief
from pipelore.tables.folds import Splits
from pipelore.tables.given import overlaps, with_validation
from pipelore.tables.sizing import DEFAULT_BUDGET, splits_for
from pipelore.tables.table import read_cells
from pipelore.tables.task import Task

_MOST_BLENDED = 24
_LIBRARIES = ("pipelore", "numpy", "pandas", "scikit-learn", "skrub", "lightgbm", "catboost")


@dataclass(frozen=True)
class Plan:
    """A task with its splits. Making one finds the user's mistakes before any graph is opened."""

    task: Task
    options: RunOptions
    budget: float | None
    measured: Task  # with the rows of a validation table, if there is one
    splits: Splits
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Result:
    task: Task
    record: RunRecord
    briefing: Briefing
    trials: list[Trial]  # the best first
    model: Model

    def leaderboard(self) -> list[dict[str, Any]]:
        describe, weights = self.briefing.describe, self.model.weights
        return [
            trial.row(describe(id := trial.pipeline.id), self.task.metric, weights.get(id, 0.0))
            for trial in self.trials
        ]


def plan_run(task: Task, options: RunOptions) -> Plan:
    budget = None if options.trials else float(options.budget or DEFAULT_BUDGET)
    if options.validation is None:
        return Plan(task, options, budget, task, splits_for(task, budget, options.seed))
    notices: list[str] = []
    cells = read_cells(options.validation, on_notice=notices.append)
    measured, splits = with_validation(task, cells, options.seed)
    notices += overlaps(task, measured, cells)
    if unscored := len(cells) - (measured.rows - task.rows):
        notices.append(f"Left out {unscored:,} of {len(cells):,} rows with no target or weight.")
    return Plan(task, options, budget, measured, splits, [f"--validation: {n}" for n in notices])


def execute(
    plan: Plan,
    store: Store,
    pool: WorkerPool,
    started: float,
    on_trial: Callable[[Trial, str], None] | None = None,
) -> Result:
    """Carry out `plan`, whose budget began at `started` on the clock of `time.monotonic`.

    `on_trial` gets each trial and its pipeline in words, once its outcome is in the graph.
    """
    task, protocol = plan.task, plan.splits.protocol
    briefing = brief(Library(store), task, protocol, plan.options.restrictions)
    precedent = Precedent.read(store, task.id, protocol, task.metric)
    schedule = _schedule(plan, briefing, precedent, started, pool.size)
    record = _record(plan, briefing)
    recorder = None
    if plan.options.write:
        recorder = Recorder(store, briefing.table, briefing.record, protocol, record)

    trials = []
    with tempfile.TemporaryDirectory(prefix="pipelore-", ignore_cleanup_errors=True) as scratch:
        bench = Bench(pool, plan.measured, plan.splits, "run", record.id, Path(scratch))
        for trial in bench.trials(schedule.choose):
            if recorder:
                recorder.record(trial)
            schedule.observe(trial)
            trials.append(trial)
            if on_trial:
                on_trial(trial, briefing.describe(trial.pipeline.id))
        # Ties go to the earlier pick, whichever happened to finish first.
        trials.sort(key=lambda each: (_loss(each, task), schedule.picked.index(each.pipeline.id)))
        if all(trial.prediction is None for trial in trials):
            known = [precedent.settled[id] for id in briefing.candidates if id in precedent.settled]
            raise _no_model(trials, known)
        # Pipelines that the user named were not singled out by this run.
        optimism = precedent.optimism(() if plan.options.pipelines else schedule.picked)
        model = _blend(trials, plan, briefing, record, optimism)

    decisions = (*record.decisions, *schedule.decisions)
    record = structs.replace(record, score=model.record.score, decisions=decisions)
    if recorder:
        recorder.record_run(record)
        if weights := _weights_to_record(model, trials, precedent.own):
            recorder.record_blend(weights)
        derive(store)
    return Result(task, record, briefing, trials, model)


def _schedule(
    plan: Plan, briefing: Briefing, precedent: Precedent, started: float, cores: int
) -> Schedule:
    # The rest of the budget is for blending and saving.
    deadline = math.inf if plan.budget is None else started + 0.97 * plan.budget - 0.6
    for id in plan.options.pipelines:
        if id not in briefing.pipelines:
            raise unknown_name(f"{plan.task.problem} pipeline", id, briefing.pipelines)
    if plan.options.pipelines:
        return Named(
            briefing, list(dict.fromkeys(plan.options.pipelines))[: plan.options.trials], deadline
        )
    if plan.options.trials:
        return Counted(briefing, precedent, plan.options.trials, plan.options.seed)
    lanes = min(cores, len(plan.splits.folds))
    return Timed(briefing, precedent, deadline, lanes, plan.options.seed)


def _record(plan: Plan, briefing: Briefing) -> RunRecord:
    decisions = [*plan.notices, *briefing.notices]
    if (rows := plan.splits.protocol.rows) < plan.task.rows:
        decisions.append(
            f"The budget allows a sample of {rows:,} of the {plan.task.rows:,} rows. "
            "A larger one would use more."
        )
    if plan.options.trials and plan.options.budget:
        decisions.append("A number of trials was given, so the budget is ignored.")
    return RunRecord(
        id=plan.options.id or uuid4().hex[:16],
        task=plan.task.id,
        protocol=plan.splits.protocol.id,
        metric=plan.task.metric.name,
        seed=plan.splits.protocol.seed,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        budget=plan.budget,
        trials=plan.options.trials and int(plan.options.trials),
        model_version=briefing.model_version,
        libraries=_library_versions(),
        decisions=tuple(decisions),
    )


def _library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in (*_LIBRARIES, "xgboost", "xgboost-cpu"):
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions


def _loss(trial: Trial, task: Task) -> float:
    score = trial.score(task.metric)
    return math.inf if score is None else task.metric.loss(score)


def _blend(
    ranked: Sequence[Trial], plan: Plan, briefing: Briefing, run: RunRecord, optimism: float
) -> Model:
    task = plan.measured
    finished = [trial for trial in ranked if trial.prediction is not None][:_MOST_BLENDED]
    predictions = np.array([trial.prediction for trial in finished])
    blend = fit_blend(predictions, validation_truth(task, plan.splits), task.metric)
    used = [
        (trial, weight) for trial, weight in zip(finished, blend.weights, strict=True) if weight
    ]
    if (score := estimate_score(predictions, task, plan.splits)) is not None:
        score += -optimism if task.metric.higher_is_better else optimism
    record = ModelRecord(
        pipelore_model_format=FORMAT_VERSION,
        run=run.id,
        task=run.task,
        target=task.target,
        problem=task.problem,
        metric=task.metric.name,
        score=score,
        columns=task.columns,
        classes=task.classes,
        class_factors=None if blend.class_factors is None else tuple(blend.class_factors.tolist()),
        members=tuple(
            Member(
                pipeline=trial.pipeline,
                description=briefing.describe(trial.pipeline.id),
                weight=float(weight),
                files=tuple(file.name for file in trial.files),
            )
            for trial, weight in used
        ),
        libraries=run.libraries,
    )
    return Model(record, {file.name: file.read_bytes() for each, _ in used for file in each.files})


def _no_model(trials: Sequence[Trial], known: Sequence[Outcome]) -> PipeloreError:
    causes = Counter(trial.cause for trial in trials if trial.outcome.status != "timeout")
    earlier = Counter(f"{each.error} in an earlier run" for each in known if each.error)
    lines = [
        f"  {count} failed with {cause}" for cause, count in (causes + earlier).most_common(10)
    ]
    if not lines or len(trials) > causes.total():
        lines.append("  The budget ended before a trial did. Give a larger --budget.")
    return PipeloreError("\n".join(["No pipeline finished, so there is no model.", *lines]))


def _weights_to_record(
    model: Model, trials: Sequence[Trial], known: Mapping[str, Outcome]
) -> dict[str, float]:
    """Nothing if an earlier blend had members that this one never saw, as it may be the better."""
    weights = {trial.pipeline.id: 0.0 for trial in trials if trial.prediction is not None}
    earlier = {id: each.blend_weight for id, each in known.items() if each.blend_weight is not None}
    if any(weight and id not in weights for id, weight in earlier.items()):
        return {}
    return dict.fromkeys(earlier, 0.0) | weights | model.weights
