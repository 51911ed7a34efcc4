"""Build the `Model` from a run's record and the fitted pipelines of its ensemble."""

import timeit
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from msgspec import structs

from pipelore.checks.drift import spreads_of
from pipelore.checks.sample import Sample
from pipelore.checks.spread import Spread
from pipelore.errors import PipeloreError
from pipelore.executor.ensemble.blend import Blend
from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.ensemble.leaderboard import EnsembleCandidates, Leaderboard
from pipelore.executor.ensemble.size import SizePolicy
from pipelore.kg.records import Outcome, RunRecord
from pipelore.kg.run_details import CaseRecipe, Part
from pipelore.pipelines.compositions.classes import further_libraries
from pipelore.pipelines.pretrained import pretrained_files
from pipelore.pipelines.registry import describe, spare_read_by
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.model import FORMAT_VERSION, Member, Model, ModelRecord, ScorerRecord
from pipelore.predictor.roles import Roles
from pipelore.predictor.routing import Route, route_for
from pipelore.tables.columns import parse_columns
from pipelore.tasks.case_tasks import task_for
from pipelore.tasks.task import Task

_FOLDS_PER_REFIT = 4  # the weight of a refit on all rows, where a fold's fit has 1
_SHARE_OF_THE_LATENCY = 0.8  # the rest allows for a busier moment than the one that was timed


def seconds_for_pipelines(task: Task, milliseconds: float) -> float:
    """The seconds of a latency limit that are left for the pipelines once a row is parsed."""
    return max(1e-9, _SHARE_OF_THE_LATENCY * milliseconds / 1_000 - seconds_to_read_a_row(task))


def seconds_to_read_a_row(task: Task) -> float:
    row = task.features.iloc[:1]
    return min(timeit.repeat(lambda: parse_columns(task.columns, row), number=1, repeat=3))


def assemble(
    sample: Sample,
    run: RunRecord,
    files: Sequence[Sequence[Path]],
    own: Collection[str] = (),
    spreads: dict[str, Spread] | None = None,
) -> Model:
    """Build the model. `files` has the pickles of each part of the recipe, then of each case.

    `own` has the ids of the pipelines for which an object of the user's was fitted.
    `spreads` may be those of another target's model, which saves measuring them again.
    """
    assert run.recipe is not None
    task, kinds = sample.task, {column.kind for column in sample.task.columns}
    recipes = {None: run.recipe} | {e.case.kind: e.recipe for e in run.cases if e.recipe}
    parts = [(case, part) for case, recipe in recipes.items() for part in recipe.parts]
    # Of the spare columns, predicting needs only those that features or compositions read.
    spare = {name for one in recipes.values() for f in one.features_in_use() for name in f.columns}
    built = (each for _, part in parts if (each := PipelineSpec(part.steps)).id not in own)
    spare.update(*(spare_read_by(each, task.columns, task.nameable) for each in built))
    record = ModelRecord(
        pipelore_model_format=FORMAT_VERSION,
        run=run.id,
        task=run.task,
        target=task.target,
        problem=task.problem,
        metric=task.metric.name,
        scorer=ScorerRecord.of(task.metric),
        score=run.score,
        columns=(*task.columns, *(column for column in task.spare if column.name in spare)),
        classes=task.classes,
        class_factors=run.recipe.class_factors,
        inverse_temperature=run.recipe.inverse_temperature,
        adjustment=Blend.of(run.recipe, task).adjustment,
        members=tuple(
            Member(
                pipeline=PipelineSpec(part.steps),
                description=describe(PipelineSpec(part.steps), kinds),
                weight=part.weight,
                files=tuple(file.name for file in bag),
                first_counts=_FOLDS_PER_REFIT if part.is_refit else 1,
                case=case,
                is_own=PipelineSpec(part.steps).id in own,
            )
            for (case, part), bag in zip(parts, files, strict=True)
        ),
        libraries=run.libraries | _further_libraries(part for _, part in parts),
        spreads=spreads or spreads_of(_as_related(sample, run)),
        scores=run.scores,
        routes=tuple(_route(task, each) for each in run.cases),
        related=task.join_plan(spare),
        roles=Roles.of(task),
        interval=run.interval,
        operating_point=run.operating_point,
        importance=run.importance,
    )
    pickles = {file.name: file.read_bytes() for bag in files for file in bag}
    return Model(record, pickles, pretrained_files((m.pipeline for m in record.members), kinds))


def _as_related(sample: Sample, run: RunRecord) -> Sample:
    """The sample with the run's entities and times, for which the drift tests must allow."""
    task = sample.task
    for each in run.cases:
        task = task_for(task, structs.replace(each.case, dropped=()))
    return sample if task is sample.task else Sample.of(task)


def _route(task: Task, found: CaseRecipe) -> Route:
    route, recipe = route_for(task, found.case), found.recipe
    if recipe is None:
        return structs.replace(route, widening=found.widening)
    return structs.replace(
        route,
        class_factors=recipe.class_factors,
        inverse_temperature=recipe.inverse_temperature,
        adjustment=Blend.of(recipe, task).adjustment,
    )


def no_model(leaderboard: Leaderboard, known: Sequence[Outcome]) -> PipeloreError:
    """The error for a run in which no trial finished. `known` outcomes made it skip some."""
    trials = [entry.lead for entry in leaderboard.entries.values()]
    causes = Counter(trial.cause for trial in trials if trial.outcome.status != "timeout")
    earlier = Counter(f"{each.error} in an earlier run" for each in known if each.error)
    lines = [
        f"  {count} failed with {cause}" for cause, count in (causes + earlier).most_common(10)
    ]
    if not lines or len(trials) > causes.total():
        lines.append("  The budget ended before a trial did. Give a larger --budget.")
    return PipeloreError("\n".join(["No pipeline finished, so there is no model.", *lines]))


def files_for(ensemble: EnsembleCandidates, leaderboard: Leaderboard) -> dict[Entry, list[Path]]:
    """One fitted pipeline for each member, and those of its others that are worth their cost."""
    files, policy = {entry: [entry.files()[0]] for entry, _ in ensemble.members}, leaderboard.size
    seconds = leaderboard.row_seconds - sum(entry.lead.row_seconds for entry in files)
    megabytes = policy.most_megabytes - sum(entry.megabytes for entry in files)
    others = [
        (weight / place, entry, file)
        for entry, weight in ensemble.members
        for place, file in enumerate(entry.files()[1 : _most_fits(entry, weight, policy)], start=1)
    ]
    for _, entry, file in sorted(others, key=lambda other: -other[0]):
        fits = entry.lead.row_seconds <= seconds and entry.megabytes <= megabytes
        if fits and not leaderboard.single:
            files[entry].append(file)
            seconds, megabytes = seconds - entry.lead.row_seconds, megabytes - entry.megabytes
    return files


def _most_fits(entry: Entry, weight: float, policy: SizePolicy) -> int:
    shares = int(weight / policy.least_share_of_a_fit + 1e-9)
    # Without a refit, it takes several folds' fits to have learned from all rows.
    return max(1, shares - (_FOLDS_PER_REFIT - 1) if entry.refit else 2 * shares)


def _further_libraries(parts: Iterable[Part]) -> dict[str, str]:
    """The versions of the optional libraries that the compositions among `parts` need."""
    composed = filter(None, (PipelineSpec(part.steps).composition for part in parts))
    names = {name for each in composed for name in further_libraries(each.estimator)}
    return {name: version(name) for name in sorted(names)}
