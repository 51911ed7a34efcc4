"""A run's record: what it was given, what it decided and why, and how to make its model again."""

import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
from msgspec import structs

from pipelore.checks.findings import Finding
from pipelore.executor.ensemble.assembly import seconds_to_read_a_row
from pipelore.executor.ensemble.blend import Bounds, calibrated, fit_blend
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import Plan
from pipelore.executor.results.decisions import (
    decisions_of,
    on_encoders,
    on_the_first_recommendation,
)
from pipelore.executor.results.scores import cautious, scores_of
from pipelore.executor.search.loop import SearchResult
from pipelore.kg.records import RunRecord, RunStatus
from pipelore.kg.run_details import (
    CaseRecipe,
    FindingRecord,
    Folds,
    Part,
    Recipe,
    RelatedSetup,
    Setup,
)
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.paths import expanded
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.stored import LIBRARIES
from pipelore.related.plan import MAIN
from pipelore.related.sources import kinds_of, named_sources
from pipelore.tables.io.files import spelt
from pipelore.tables.io.unpacking import STANDARD_INPUT
from pipelore.tasks.cases import Case
from pipelore.tasks.definition import own_drops
from pipelore.tasks.importance import ColumnImportance
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.task import NO_COLUMN, Task

_ENCODER_LIBRARIES = {"text": ("onnxruntime", "tokenizers"), "image": ("onnxruntime", "pillow")}


def opened(plan: Plan, task_context: TaskContext, id: str) -> RunRecord:
    return RunRecord(
        id=id,
        task=plan.task.id,
        protocol=plan.splits.protocol.id,
        metric=plan.task.metric.name,
        seed=plan.splits.protocol.seed,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        budget=plan.budget,
        trials=plan.options.trials and int(plan.options.trials),
        model_version=task_context.model_version,
        libraries=library_versions(),
        decisions=(*plan.notices, *task_context.notices),
        setup=setup_of(plan.task, plan.options),
    )


def closed(
    record: RunRecord,
    task_context: TaskContext,
    main: SearchResult,
    cases: Mapping[Case, SearchResult | None],
    findings: Sequence[Finding],
    *,
    was_stopped: bool,
    importance: Sequence[ColumnImportance] = (),
) -> RunRecord:
    blends = {c: each for c, each in cases.items() if each and each.files and each.plan.refits}
    headline = cautious(main, cases)
    assessment = headline and headline.assessment
    verdicts = assessment.verdicts if assessment else ()
    if headline and headline.plan.case:
        verdicts = tuple(_for(headline.plan.case, each) for each in verdicts)
    decisions = [
        *record.decisions,
        *decisions_of(main),
        *on_encoders(main),
        *on_the_first_recommendation(main, task_context, was_stopped=was_stopped),
        *(_for(case, line) for case, each in blends.items() for line in decisions_of(each)),
        *(n for each in (main, *cases.values()) if each for n in each.plan.notices),
        *_on_missing_scores(cases),
    ]
    limit, latency = main.plan.options.max_latency, _latency([main, *blends.values()])
    status: RunStatus = "stopped" if was_stopped else "complete"
    if limit and latency and latency > limit:
        status = status if was_stopped else "too_slow"
        decisions.append(
            f"No pipeline met the limit of {limit:g} ms for a row, so the model is the fastest "
            f"that was tried. It takes {latency:.3g} ms."
        )
    return structs.replace(
        record,
        libraries=library_versions(_encoder_libraries([main, *blends.values()])),
        score=assessment.score if assessment else None,
        interval=assessment.interval if assessment else None,
        decisions=tuple(dict.fromkeys(decisions)),
        findings=tuple(
            FindingRecord(
                kind=each.kind, columns=each.columns, evidence=each.evidence, action=each.action
            )
            for each in findings
        ),
        picks=tuple((id, p.why(names_tasks=False)) for id, p in main.state.started.items()),
        verdicts=verdicts,
        recipe=_recipe(main),
        scores=scores_of(main, cases),
        cases=tuple(
            CaseRecipe(case=case, recipe=_recipe(blends[case]))
            if case in blends
            else CaseRecipe(case=case, widening=_widening(main, each))
            for case, each in cases.items()
        ),
        status=status,
        latency=latency,
        operating_point=assessment.operating_point if assessment else None,
        importance=tuple(importance),
    )


def python_only_part(run: RunRecord) -> str | None:
    """What a run was given as an object, if its model cannot be made again without that."""
    recipes = filter(None, [run.recipe, *(each.recipe for each in run.cases)])
    parts = [part for recipe in recipes for part in recipe.parts]
    protocols = [each.protocol for part in parts for each in part.folds]
    used = {
        "a scorer": any(each.metric and each.metric not in METRICS for each in protocols),
        "a choice of folds": any(each.cv for each in protocols),
        "an estimator": any(is_foreign(PipelineSpec(part.steps)) for part in parts),
    }
    return next((name for name, is_used in used.items() if is_used), None)


def library_versions(used: Iterable[str] = ()) -> dict[str, str]:
    """The versions of the usual libraries, and of the encoders' that are among `used`."""
    of_encoders = set(chain(*_ENCODER_LIBRARIES.values())).intersection(used)
    versions = {"python": platform.python_version()}
    for name in (*LIBRARIES, *sorted(of_encoders)):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def _encoder_libraries(blends: Sequence[SearchResult]) -> Iterator[str]:
    """The libraries on which the encoders of the model, or of its exported pipeline, run."""
    kinds = {column.kind for column in blends[0].plan.task.columns}
    for each in blends:
        assert each.assessment is not None
        for entry in (each.assessment.single, *each.files):
            for encoder in encoders_of(entry.pipeline, kinds):
                yield from _ENCODER_LIBRARIES[encoder.kind]


def setup_of(task: Task, options: RunOptions) -> Setup:
    table, validation = task.table, options.validation
    is_a_file = isinstance(validation, str | PathLike) and Path(validation) != STANDARD_INPUT
    others = {
        "group": task.group is None and task.options.group and NO_COLUMN,
        "time": task.time is None and task.options.time and NO_COLUMN,
        "scorer": task.metric.is_scorer and task.metric.label,
        "encoding": task.options.encoding,
        "header_rows": task.options.header_rows is not None and str(task.options.header_rows),
    }
    drop = own_drops(table, task.options)
    kinds = kinds_of(MAIN, task.options.kinds, named_sources(task.options.related))
    return Setup(
        table=table.id,
        path=spelt(table.path) if table.path and not options.has_temporary_files else None,
        rows=len(table.frame),
        columns={column.name: column.kind for column in table.columns},
        digests=table.digests,
        target=task.target,
        problem=task.problem,
        positive=int(task.truth.positive),
        group=task.group,
        time=task.time,
        weight=task.weight,
        drop=tuple(part.name for name in drop for part in table.parts(name)),
        kinds={p.name: kind for name, kind in kinds.items() for p in table.parts(name)},
        sheet=task.options.sheet,
        validation=spelt(expanded(str(validation)).absolute()) if is_a_file else None,
        options=options.as_recorded() | {name: value for name, value in others.items() if value},
        related=_related_setup(task, drop, kinds, has_paths=not options.has_temporary_files),
    )


def _related_setup(
    task: Task, drop: Sequence[str], kinds: Mapping[str, str], *, has_paths: bool
) -> RelatedSetup | None:
    """`drop` and `kinds` are those of the main table."""
    if task.joined is None:
        return None
    options = task.options
    return RelatedSetup(
        tables=task.joined.table_ids,
        paths={
            name: spelt(expanded(source).absolute())
            for name, source in named_sources(options.related).items()
            if has_paths and isinstance(source, str | PathLike)
        },
        link=tuple(options.link),
        cutoff=tuple(options.cutoff),
        drop=tuple(name for name in options.drop if name not in drop),
        kinds={name: kind for name, kind in options.kinds.items() if name not in kinds},
    )


def _for(case: Case, sentence: str) -> str:
    return f"For {case.in_words}: {sentence[0].lower()}{sentence[1:]}"


def _on_missing_scores(cases: Mapping[Case, SearchResult | None]) -> Iterator[str]:
    for case, result in cases.items():
        if result is None or result.assessment is None:
            yield f"The run ended before it could measure the score for {case.in_words}."


def _widening(main: SearchResult, case: SearchResult | None) -> float:
    if main.plan.task.classes or not (case and case.assessment):
        return 1.0
    usual, own = (each.held_out.usual_error() for each in (main, case))
    return round(max(1.0, own / usual), 3) if usual else 1.0


def _latency(blends: Sequence[SearchResult]) -> float | None:
    """The milliseconds that the slowest blend takes for one row, if rows were timed."""
    if blends[0].plan.options.max_latency is None:
        return None
    slowest = max(
        sum(entry.lead.row_seconds * len(bag) for entry, bag in each.files.items())
        for each in blends
    )
    return float(f"{1_000 * (slowest + seconds_to_read_a_row(blends[0].plan.task)):.3g}")


def _recipe(result: SearchResult) -> Recipe:
    assert result.assessment is not None
    plan, assessment, ensemble = result.plan, result.assessment, result.assessment.ensemble
    truth, metric = plan.scored.truth[plan.splits.validated], plan.scored.metric
    single = np.array([assessment.single.prediction]), truth, metric, Bounds(single=True)
    alone = calibrated(fit_blend(*single), *single)
    alone = result.state.validator.with_threshold(alone, alone.estimate(single[0]))
    blend = ensemble.blend
    if blend.adjustment:  # the model also has the levels that no validated row has
        blend = replace(blend, adjustment=blend.adjustment.with_levels_of(plan.task.truth.y))
    used = assessment.single, *(entry for entry, _ in ensemble.members)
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
                fits=len(result.files[entry]),
            )
            for entry, weight in ensemble.members
        ),
        class_factors=blend.factors_of_a_model(truth.positive),
        inverse_temperature=blend.inverse_temperature,
        adjustment=blend.adjustment and blend.adjustment.without_levels(),
        score=metric.compute(truth, blend.apply(ensemble.predictions)),
        single=assessment.single.pipeline.steps,
        single_tuned=(assessment.single.refit or assessment.single.lead).tuned,
        single_class_factors=alone.factors_of_a_model(truth.positive),
        single_inverse_temperature=alone.inverse_temperature,
        single_adjustment=alone.adjustment and alone.adjustment.without_levels(),
        features=result.state.features.sets if any(e.pipeline.is_enriched for e in used) else None,
    )
