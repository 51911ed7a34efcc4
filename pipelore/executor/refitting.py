"""Set up a refit: a run that trains a saved model's features and pipelines on a new table."""

from collections.abc import Sequence
from dataclasses import replace

from pipelore.errors import PipeloreError, listed
from pipelore.executor.earlier_run import EarlierRun
from pipelore.executor.options import RunOptions
from pipelore.executor.results.run_record import python_only_part
from pipelore.executor.targets.record import is_pooled
from pipelore.kg.records import RunRecord
from pipelore.kg.run_details import Setup
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.model_set import AnyModel, models_of, reader_of
from pipelore.predictor.new_rows import TableReading
from pipelore.related.sources import matched_sources
from pipelore.tables.columns import Column
from pipelore.tables.names import locate
from pipelore.tables.table import Table, TableSource, read_table
from pipelore.tasks.arrangement import arranged
from pipelore.tasks.criterion import Criterion
from pipelore.tasks.target import Label, class_number
from pipelore.tasks.task import Task, TaskOptions
from pipelore.tasks.task_set import MICRO_F1, TaskSet, define_tasks


def options_to_refit(model: AnyModel, runs: Sequence[RunRecord], given: RunOptions) -> RunOptions:
    """`given` with the choices of the earlier `runs`, which has one for each target."""
    if part := next(filter(None, map(python_only_part, runs)), None):
        raise PipeloreError(
            f"This model cannot be refitted from its folder: it used {part} that was given in "
            "Python. Fit it there again."
        )
    summaries = {each.record.target: each.training_summary for each in models_of(model)}
    earlier = {}
    for run in runs:
        summary = summaries[_setup(run).target]
        earlier[_setup(run).target] = EarlierRun(run, summary.row_hashes if summary else None)
    recorded = _setup(runs[0]).options
    parts = (part for run in runs if run.recipe for part in run.recipe.parts)
    ids = list(dict.fromkeys(PipelineSpec(part.steps).id for part in parts))
    return replace(
        given,
        earlier=earlier,
        pipelines=ids,
        trials=None if given.budget else len(ids),
        seed=runs[0].seed,
        cv=int(recorded["cv"]) if "cv" in recorded else None,
        single="single" in recorded,
        max_latency=float(recorded.get("max_latency", 0)) * len(runs) or None,
        criterion=Criterion.recorded_in(recorded),
    )


def tasks_to_refit(
    model: AnyModel, runs: Sequence[RunRecord], source: TableSource, reading: TableReading
) -> TaskSet:
    """The earlier tasks on a new table. Columns that the model does not read are left out."""
    setup, needed = _setup(runs[0]), _columns_read(model)
    # Other rows may make a column look like another kind.
    kinds = {each.name: each.kind for each in needed if each.kind != "constant"}
    options = {name: getattr(reading, name) for name in ("sheet", "encoding", "header_rows")}
    table = read_table(source, kinds=kinds, dropped=() if setup.related else setup.drop, **options)
    table = _under_the_earlier_names(table, list(setup.columns))
    kept = {each.name for each in needed}.difference(setup.drop)
    drop = [each.name for each in table.columns if each.name not in kept]
    problems, metrics = {_setup(run).problem for run in runs}, {run.metric for run in runs}
    related = setup.related
    given = TaskOptions(
        target=setup.targets or setup.target,
        problem=problems.pop() if len(problems) == 1 else None,
        metric=MICRO_F1 if is_pooled(runs[0]) else metrics.pop() if len(metrics) == 1 else None,
        group=setup.group or setup.options.get("group"),
        time=setup.time or setup.options.get("time"),
        weight=setup.weight,
        drop=[*drop, *(related.drop if related else ())],
        kinds=kinds | (related.kinds if related else {}),
        related=_related_tables(setup, reading),
        link=related.link if related else (),
        cutoff=related.cutoff if related else (),
        **options,
    )
    tasks = define_tasks(table, given)
    positives = {
        each.record.target: each.record.classes[each.record.positive]
        for each in models_of(model)
        if len(each.record.classes) == 2
    }
    own = (_with_positive(each, positives.get(each.target)) for each in tasks.tasks)
    tasks = replace(tasks, tasks=tuple(arranged(each, setup.arrangement) for each in own))
    if new := {each.target for each in tasks.tasks} - {_setup(run).target for run in runs}:
        raise PipeloreError(
            f"The model predicts a constant for {listed(sorted(new))}, so it has no pipeline to "
            "refit there. Start a new run."
        )
    return tasks


def _setup(run: RunRecord) -> Setup:
    assert run.setup is not None  # it made a model
    return run.setup


def _columns_read(model: AnyModel) -> list[Column]:
    columns = list(reader_of(model).record.table_columns)
    for each in models_of(model):
        if roles := each.record.roles:
            columns += filter(None, [roles.target, roles.weight, roles.group, roles.time])
        else:  # it predicts a constant
            columns.append(Column(each.record.target, "constant"))
    return columns


def _under_the_earlier_names(table: Table, names: list[str]) -> Table:
    """Derived features name their columns exactly, and a new file may spell them otherwise."""
    own = [column.name for column in table.columns]
    places = zip(names, locate(names, own), strict=True)
    earlier = {own[place]: name for name, place in places if place is not None}
    return replace(
        table,
        columns=tuple(replace(e, name=earlier.get(e.name, e.name)) for e in table.columns),
        frame=table.frame.rename(columns=earlier),
        cells=table.cells.rename(columns=earlier),
        digests={earlier.get(name, name): digest for name, digest in table.digests.items()},
    )


def _related_tables(setup: Setup, reading: TableReading) -> dict[str, TableSource]:
    if setup.related is None:
        if reading.related:
            raise PipeloreError("The model was trained on no related table. Leave out --related.")
        return {}
    names = list(setup.related.tables)
    sources = matched_sources(names, names, reading.related)
    if lacking := [name for name in names if name not in sources]:
        raise PipeloreError(f"The model was trained with {listed(lacking)}. Give --related.")
    return {name: sources[name] for name in names}


def _with_positive(task: Task, label: Label | None) -> Task:
    """The positive class stays, though it may no longer be the rarer one."""
    if task.problem != "binary" or label is None:
        return task
    return replace(task, truth=replace(task.truth, positive=class_number(label, task.classes)))
