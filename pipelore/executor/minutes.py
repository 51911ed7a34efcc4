"""A run's record: what it was given, what it decided and why, and how to make its model again."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from os import PathLike
from pathlib import Path

import numpy as np
from msgspec import structs

from pipelore.checks.findings import Finding
from pipelore.errors import counted
from pipelore.executor.blend import Bounds, fit_blend
from pipelore.executor.entries import Entry
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import Plan
from pipelore.executor.precedent import Precedent
from pipelore.executor.schedules import Crew, Schedule
from pipelore.executor.standings import Lineup
from pipelore.executor.validator import Assessment
from pipelore.kg.records import RunRecord
from pipelore.kg.run_details import FindingRecord, Folds, Part, Recipe, Setup
from pipelore.metalearn.recommender import Briefing
from pipelore.tables.files import spelt
from pipelore.tables.task import Task

_LIBRARIES = (
    *("pipelore", "numpy", "pandas", "pyarrow", "scipy", "scikit-learn", "skrub"),
    *("lightgbm", "catboost", "xgboost", "xgboost-cpu"),
)


def opened(plan: Plan, briefing: Briefing, id: str) -> RunRecord:
    return RunRecord(
        id=id,
        task=plan.task.id,
        protocol=plan.splits.protocol.id,
        metric=plan.task.metric.name,
        seed=plan.splits.protocol.seed,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        budget=plan.budget,
        trials=plan.options.trials and int(plan.options.trials),
        model_version=briefing.model_version,
        libraries=library_versions(),
        decisions=(*plan.notices, *briefing.notices),
        setup=setup_of(plan.task, plan.options),
    )


def closed(
    record: RunRecord,
    crew: Crew,
    assessment: Assessment,
    findings: Sequence[Finding],
    decisions: Sequence[str],
    fits: Mapping[Entry, int],
) -> RunRecord:
    """`fits` is how many fitted pipelines of each member the model holds."""
    return structs.replace(
        record,
        score=assessment.score,
        interval=assessment.interval,
        decisions=(*record.decisions, *decisions),
        findings=tuple(
            FindingRecord(
                kind=each.kind, columns=each.columns, evidence=each.evidence, action=each.action
            )
            for each in findings
        ),
        picks=tuple((id, each.why(names_tasks=False)) for id, each in crew.expert.taken.items()),
        verdicts=assessment.verdicts,
        recipe=_recipe(crew, assessment, fits),
    )


def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def setup_of(task: Task, options: RunOptions) -> Setup:
    table, validation = task.table, options.validation
    is_a_file = isinstance(validation, str | PathLike)
    others = {
        "only": _joined(options.restrictions.only),
        "exclude": _joined(options.restrictions.exclude),
        "catalog_only": options.restrictions.catalog_only,
        "pipeline": _joined(options.pipelines),
        "validation_sheet": options.validation_sheet,
        "whole_budget": options.whole_budget,
        "goal": None if options.goal is None else f"{options.goal:g}",
        "max_latency": options.max_latency,
        "single": options.single,
    }
    return Setup(
        table=table.id,
        path=spelt(table.path) if table.path else None,
        rows=len(table.frame),
        columns={column.name: column.kind for column in table.columns},
        digests=table.digests,
        target=task.target,
        problem=task.problem,
        positive=int(task.truth.positive),
        group=task.group,
        time=task.time,
        weight=task.weight,
        drop=tuple(table.column(name).name for name in task.options.drop),
        kinds={table.column(name).name: kind for name, kind in task.options.kinds.items()},
        sheet=task.options.sheet,
        validation=spelt(Path(str(validation)).expanduser().absolute()) if is_a_file else None,
        options={name: str(value) for name, value in others.items() if value},
    )


def summary(
    plan: Plan, crew: Crew, precedent: Precedent, schedule: Schedule, lineup: Lineup
) -> Iterator[str]:
    yield from schedule.decisions
    if precedent.settled and not plan.options.pipelines:
        yield (
            f"The graph knows how {counted(len(precedent.settled), 'pipeline')} did on this task, "
            "so its winners were fitted again and the others skipped."
        )
        if plan.splits.protocol.folds == 1:
            yield "They had won on the same held-out rows, so the score is a little optimistic."
    members = [entry for entry, _ in lineup.members]
    most = max(plan.task.rows if each.refit else each.rows_trained for each in members)
    if tried := plan.splits.protocol.trained:
        yield (
            f"Pipelines were compared after training on {tried:,} of the {plan.task.rows:,} rows"
            + (f", and the best then trained on up to {most:,}." if most > tried else ".")
        )
    if crew.reinforcer.is_required and not all(each.refit for each in members):
        yield "The budget left no time to fit the whole model on all rows. A larger one would."
    if repeated := sum(bool(each.repeats) for each in members):
        yield f"Repeated {counted(repeated, 'pipeline')} of the blend on other folds."
    if plan.options.goal is not None and not schedule.has_met_the_goal:
        yield f"The run ended without having met the goal of {plan.options.goal:g}."


def _recipe(crew: Crew, assessment: Assessment, fits: Mapping[Entry, int]) -> Recipe:
    task, lineup = crew.standings.task, assessment.lineup
    truth, metric = task.truth[crew.standings.splits.validated], task.metric
    alone = fit_blend(np.array([assessment.single.prediction]), truth, metric, Bounds(single=True))
    return Recipe(
        parts=tuple(
            Part(
                steps=entry.pipeline.steps,
                weight=weight,
                folds=tuple(
                    Folds(protocol=t.splits.protocol, scores=t.outcome.scores.get(metric.name, ()))
                    for t in (entry.lead, *entry.repeats)
                ),
                is_refit=entry.refit is not None,
                refit_loss=entry.refit.outcome.training_loss if entry.refit else None,
                fits=fits[entry],
            )
            for entry, weight in lineup.members
        ),
        class_factors=_as_tuple(lineup.blend.class_factors),
        sharpness=lineup.blend.sharpness,
        score=metric.compute(truth, lineup.blend.apply(lineup.predictions)),
        single=assessment.single.pipeline.steps,
        single_class_factors=_as_tuple(alone.class_factors),
    )


def _as_tuple(factors: np.ndarray | None) -> tuple[float, ...] | None:
    return None if factors is None else tuple(factors.tolist())


def _joined(names: str | Sequence[str]) -> str:
    return names if isinstance(names, str) else ",".join(names)
