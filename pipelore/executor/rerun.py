"""Make a run's model again from its record, and say where the result differs from the record."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from pipelore.checks.sample import Sample
from pipelore.encoders.weights import using_saved_weights
from pipelore.errors import PipeloreError
from pipelore.executor.ensemble.assembly import assemble
from pipelore.executor.ensemble.blend import Blend
from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.ensemble.summary import HeldOut, with_summary
from pipelore.executor.results.run_record import library_versions, python_only_part
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import Trial, TrialRequest
from pipelore.executor.workers.pool import Pool
from pipelore.features.registry import is_known
from pipelore.kg.records import RunRecord
from pipelore.kg.run_details import Part, Recipe, Setup
from pipelore.pipelines.registry import SPECIAL_KINDS, can_run
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.model import Model
from pipelore.related.sources import Related, matched_sources
from pipelore.tables.inference.decision import columns_named
from pipelore.tables.names import locate
from pipelore.tables.table import Table, read_table
from pipelore.tasks.arrangement import arranged
from pipelore.tasks.case_tasks import task_for
from pipelore.tasks.cases import USUAL
from pipelore.tasks.definition import define_task
from pipelore.tasks.protocol import FIRST_VERSION, Protocol
from pipelore.tasks.shared_folds import SharedFolds
from pipelore.tasks.sizing import sampled
from pipelore.tasks.splits import Splits, as_scored, on_every_row, split
from pipelore.tasks.task import Task, TaskOptions
from pipelore.tasks.validation_table import read_validation

_TOLERANCE = 2e-5  # scores are stored to six digits
# A model can be made again where only these differ, though its scores will too.
_REVISED = ("version", "objective")


@dataclass(frozen=True)
class Rebuilt:
    model: Model
    record: RunRecord
    task: Task
    scores_checked: int


class _FittedBlend(NamedTuple):
    files: Sequence[Sequence[Path]]  # the fitted pipelines of each part
    held_out: HeldOut


_Made = TypeVar("_Made")


@dataclass(frozen=True)
class Rerun(Generic[_Made]):
    differences: list[str]  # none if the run is confirmed
    libraries: list[str]  # versions that have changed, which may or may not matter
    rebuilt: _Made | None = None  # None if the table or a pipeline is not what it was


def rerun(
    run: RunRecord,
    pool: Pool,
    table: Path | None = None,
    validation: Path | None = None,
    on_trial: Callable[[Trial], None] | None = None,
    related: Related = (),
    saved_weights: Sequence[Path] = (),
    read: Table | None = None,
) -> Rerun[Rebuilt]:
    """The given tables stand in for the paths in the record. The graph is not written.

    Encoders' weights that this machine lacks are looked for among `saved_weights`. If the table
    has been `read` for another target, it is not read again.
    """
    (setup, recipe), versions = _rebuildable(run), library_versions(run.libraries)
    libraries = [
        f"{name} was {version} and is {versions.get(name, 'not installed')}."
        for name, version in run.libraries.items()
        if version != versions.get(name)
    ]
    read = read or table_of(run, table)
    recipes = [(None, recipe), *((each.case, each.recipe) for each in run.cases if each.recipe)]
    changed = (line for _, own in recipes for line in _of_the_pipelines(own, setup))
    if differences := [*changes_in(read, setup), *changed]:
        return Rerun([*differences, *_of_the_reading(read, setup, run)], libraries)
    task = _task(read, setup, run.metric, related)
    if differences := list(_of_the_related_tables(task, setup)):
        return Rerun(differences, libraries)
    measured, given = task, None
    if recipe.parts[0].folds[0].protocol.scheme == "given":
        file = _file(validation, setup.validation, "--validation")
        sheet = setup.options.get("validation_sheet")
        measured, given, _ = read_validation(task, file, sheet, run.seed)

    files, held_out = list[Sequence[Path]](), dict[str, HeldOut]()
    with tempfile.TemporaryDirectory(prefix="pipelore-", ignore_cleanup_errors=True) as scratch:
        for case, own in recipes:
            runner_for = partial(
                TrialRunner,
                pool,
                source="rerun",
                run=run.id,
                folder=Path(scratch),
                saved_weights=saved_weights,
            )
            variant = task_for(task, case) if case else measured
            blend, found = _rebuilt(own, variant, given, runner_for, on_trial)
            if found and not differences:
                differences += _of_the_reading(read, setup, run)
            differences += found
            if blend is None:
                return Rerun(differences, libraries)
            files += blend.files
            held_out[case.kind if case else USUAL] = blend.held_out
        record = structs.replace(run, libraries=versions)
        if differences:
            record = structs.replace(
                record, score=None, interval=None, scores=(), operating_point=None
            )
        with using_saved_weights(saved_weights):
            model = assemble(sample := Sample.of(task), record, files)
        model = with_summary(model, sample, held_out)
    parts = (part for _, own in recipes for part in own.parts)
    checked = len(recipes) + sum(len(each.scores) for part in parts for each in part.folds)
    return Rerun(differences, libraries, Rebuilt(model, record, task, checked))


def table_of(run: RunRecord, file: Path | None) -> Table:
    """The run's table as it read it, from `file` or else from the recorded path."""
    setup, _ = _rebuildable(run)
    return _read_as_recorded(_file(file, setup.path, "--table"), setup)


def _rebuildable(run: RunRecord) -> tuple[Setup, Recipe]:
    setup, recipe = run.setup, run.recipe
    if setup is None or recipe is None:
        raise PipeloreError(f"The run {run.id} ended without a model, so none can be rebuilt.")
    if part := python_only_part(run):
        raise PipeloreError(
            f"The run {run.id} cannot be rebuilt from its record, which holds no code: it used "
            f"{part} that was given in Python. Fit it there again."
        )
    return setup, recipe


def _rebuilt(
    recipe: Recipe,
    task: Task,
    given: Splits | None,
    runner_for: Callable[[Task, Splits], TrialRunner],
    on_trial: Callable[[Trial], None] | None,
) -> tuple[_FittedBlend | None, list[str]]:
    """The blend, or None if it cannot be made, and the differences."""
    protocols = [each.protocol for part in recipe.parts for each in part.folds]
    splits = {protocol: _splits(task, protocol, given) for protocol in protocols}
    if differences := sorted({d for old, new in splits.items() for d in _of_the_folds(new, old)}):
        return None, differences
    trials = _fit(runner_for(task, splits[protocols[0]]), recipe, splits, on_trial)
    if failed := [t for own in trials for t in own if t.outcome.status != "complete"]:
        return None, [f"{t.pipeline.id} did not finish. {t.cause}" for t in failed]
    entries = [_entry(own, task) for own in trials]
    differences = [
        *(d for pair in zip(recipe.parts, trials, strict=True) for d in _of_scores(*pair, task)),
        *_of_the_blend(recipe, entries, as_scored(task, splits[protocols[0]])),
    ]
    if differences and any(new.protocol != old for old, new in splits.items()):
        differences.insert(0, "This version of Pipelore validates such a task in another way.")
    files = [e.files()[: p.fits] for e, p in zip(entries, recipe.parts, strict=True)]
    estimates = Blend.of(recipe, task).estimate(np.array([each.prediction for each in entries]))
    return _FittedBlend(files, HeldOut(task, entries[0].lead.splits, estimates)), differences


def _file(given: Path | None, recorded: str | None, option: str) -> Path:
    if given or (recorded and Path(recorded).exists()):
        return given or Path(str(recorded))
    cause = f"{recorded} is no longer there" if recorded else "The run did not read a file"
    raise PipeloreError(f"{cause}. Give the same rows with {option} FILE.")


def _read_as_recorded(file: Path, setup: Setup) -> Table:
    """The table, in which a column that the run read as labels is not now text or pictures."""
    dropped = () if setup.related else setup.drop
    read = partial(read_table, file, sheet=setup.sheet, dropped=dropped, **_reading(setup))
    table = read(kinds=setup.kinds)
    labels = {
        each.name: recorded
        for each in table.columns
        if each.kind in SPECIAL_KINDS
        and (recorded := setup.columns.get(each.name)) in ("categorical", "identifier")
    }
    return read(kinds={**setup.kinds, **labels}) if labels else table


def _reading(setup: Setup) -> dict[str, Any]:
    rows = setup.options.get("header_rows")
    return {"encoding": setup.options.get("encoding"), "header_rows": int(rows) if rows else None}


def _task(table: Table, setup: Setup, metric: str, related: Related) -> Task:
    roles = {name: getattr(setup, name) for name in ("target", "group", "time", "weight", "drop")}
    roles["time"] = setup.time or setup.options.get("time")  # "none", or a cutoff may set it
    if own := setup.related:
        given = matched_sources(list(own.tables), list(own.tables), related)
        sources = {
            name: given[name] if name in given else _file(None, own.paths.get(name), "--related")
            for name in own.tables
        }
        roles |= {"related": sources, "link": own.link, "cutoff": own.cutoff, "kinds": own.kinds}
        roles["drop"] += own.drop
    elif related:
        raise PipeloreError("The run read no related table. Leave out --related.")
    # The fingerprint ignores the order of the columns, but a model that samples them does not.
    table = replace(table, columns=tuple(map(table.column, setup.columns)))
    options = TaskOptions(problem=setup.problem, metric=metric, **roles, **_reading(setup))
    task = define_task(table, options, targets=setup.targets)
    task = replace(task, shared=SharedFolds(task)) if setup.targets else task
    task = replace(task, truth=replace(task.truth, positive=setup.positive))
    return arranged(task, setup.arrangement)


def _splits(task: Task, protocol: Protocol, given: Splits | None) -> Splits:
    whole = given or split(task, folds=protocol.folds, seed=protocol.seed)
    return sampled(task, whole, protocol.trained) if protocol.trained else whole


def _fit(
    runner: TrialRunner,
    recipe: Recipe,
    splits: dict[Protocol, Splits],
    on_trial: Callable[[Trial], None] | None,
) -> list[list[Trial]]:
    """For each part, a trial for each of its protocols and then its refit."""
    everything = on_every_row(runner.splits, runner.task.rows)
    wanted = [
        [
            TrialRequest(PipelineSpec(part.steps), splits=own, features=recipe.features)
            for own in [
                *(splits[each.protocol] for each in part.folds),
                *[everything] * part.is_refit,
            ]
        ]
        for part in recipe.parts
    ]
    waiting, finished = (request for picks in wanted for request in picks), {}
    for trial in runner.trials(lambda _: next(waiting, None)):
        finished[trial.pipeline.id, id(trial.splits)] = trial
        if on_trial:
            on_trial(trial)
    return [
        [finished[request.pipeline.id, id(request.splits)] for request in picks] for picks in wanted
    ]


def _entry(trials: list[Trial], task: Task) -> Entry:
    entry = Entry(trials[0])
    for trial in trials[1:]:
        entry.add(trial, task.metric)
    return entry


def changes_in(table: Table, setup: Setup) -> Iterator[str]:
    if not (is_same := setup.table in (table.id, table.former_id)):
        yield f"The table's fingerprint was {setup.table} and is {table.id}."
    if not (is_as_long := len(table.frame) == setup.rows):
        yield f"It had {setup.rows:,} rows and has {len(table.frame):,}."
    places = locate(list(setup.columns), [column.name for column in table.columns])
    for (name, kind), place in zip(setup.columns.items(), places, strict=True):
        if place is None:
            yield f"The column {name!r} is gone."
        elif table.columns[place].kind != kind:
            yield f"The column {name!r} was {kind} and is {table.columns[place].kind}."
        elif (
            is_as_long
            and not is_same
            and table.digests[table.columns[place].name] != setup.digests[name]
        ):
            yield f"The cells of {name!r} have changed, or their order."
    for place, column in enumerate(table.columns):
        if place not in places:
            yield f"The column {column.name!r} is new."


def _of_the_related_tables(task: Task, setup: Setup) -> Iterator[str]:
    if task.joined and setup.related:
        for name, old in setup.related.tables.items():
            if (new := task.joined.table_ids[name]) != old:
                yield f"The fingerprint of the related table {name!r} was {old} and is {new}."


def _of_the_reading(table: Table, setup: Setup, run: RunRecord) -> Iterator[str]:
    """Why a table that has not changed may differ from a record of the first release."""
    if "skrub" not in run.libraries:  # which only that release recorded
        return
    if any(changes_in(table, setup)):
        yield (
            "Pipelore 0.1 made this model. If the file has not changed, this version reads it in "
            "another way, as it does 12.5K, 0850, merged cells and subtotals, and cannot rebuild "
            "the model. Start a new run. The saved model keeps the reading it was trained with."
        )
    elif table.reread:
        yield (
            f"Pipelore 0.1 made this model, and read other values in the "
            f"{columns_named(sorted(table.reread))}. Now 7% is 0.07, a code such as -999 is "
            "missing, and letter case does not part labels. The pipelines are fitted to these "
            "values, so their scores differ. The saved model keeps the reading it was trained with."
        )


def _of_the_pipelines(recipe: Recipe, setup: Setup) -> Iterator[str]:
    for part in recipe.parts:
        if not can_run(pipeline := PipelineSpec(part.steps), setup.problem):
            yield f"An operator of the pipeline {pipeline.id} is not installed, or has changed."
    for feature in recipe.features.features if recipe.features else ():
        if not is_known(feature):
            yield f"The recipe of a derived feature, {feature.recipe!r}, is not installed."


def _of_the_folds(splits: Splits, recorded: Protocol) -> Iterator[str]:
    # The first release gave some validation tables another id. The scores still tell them apart.
    revised = (*_REVISED, "validation") if recorded.version == FIRST_VERSION else _REVISED
    for name, value in structs.asdict(splits.protocol).items():
        if name not in revised and value != getattr(recorded, name):
            yield f"The protocol's {name} was {getattr(recorded, name)} and is {value}."


def _of_scores(part: Part, trials: list[Trial], task: Task) -> Iterator[str]:
    for folds, trial in zip(part.folds, trials, strict=False):
        scores = trial.outcome.scores.get(task.metric.name, ())
        for fold, (old, new) in enumerate(zip(folds.scores, scores, strict=False), start=1):
            if not _is_same(old, new):
                place = f"fold {fold} of seed {folds.protocol.seed}"
                yield f"On {place}, {trial.pipeline.id} scored {old} and now scores {new}."
    old, new = part.refit_loss, trials[-1].outcome.training_loss
    if part.is_refit and not _is_same(old, new):
        yield f"Fitted on all rows, {trials[-1].pipeline.id} had a loss of {old} and now has {new}."


def _of_the_blend(recipe: Recipe, entries: list[Entry], task: Task) -> Iterator[str]:
    blend = Blend.of(recipe, task)
    applied = blend.apply(np.array([entry.prediction for entry in entries]))
    score = task.metric.compute(task.truth[entries[0].lead.splits.validated], applied)
    if not _is_same(recipe.score, score):
        yield f"On all validated rows, the blend scored {recipe.score} and now scores {score}."


def _is_same(old: float | None, new: float | None) -> bool:
    if old is None or new is None:
        return old is new
    return math.isclose(old, new, rel_tol=_TOLERANCE)
