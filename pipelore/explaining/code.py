"""A run's best single pipeline as one Python file that does not need this package."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from typing import Any, NamedTuple

from pipelore.explaining.bundle import bundle
from pipelore.explaining.literals import Name, Writer
from pipelore.explaining.plain.script import plain_code_of
from pipelore.explaining.plain.source import NotPlainError
from pipelore.explaining.requirements import requirements_of
from pipelore.explaining.templates import template
from pipelore.kg.records import RunRecord
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.registry import describe, spare_read_by
from pipelore.pipelines.spec import PipelineSpec
from pipelore.related.values import RelatedCells, needed_tables
from pipelore.tables.columns import Column, parse_columns, with_known_spellings
from pipelore.tables.io.folders import DiskFolder
from pipelore.tables.picture_columns import NewPictures
from pipelore.tasks.copies import units_of
from pipelore.tasks.task import Task


class Script(NamedTuple):
    """What the file says of one target's pipeline, and what that needs."""

    values: dict[str, Any]  # for the template
    copied: set[tuple[str, str]]  # this package's definitions, each after its module
    modules: set[str]


def code_of(run: RunRecord, task: Task) -> str:
    """Write the file's source: a short script if one can do, or else one with copies of our parts.

    The user's text appears only in literals, never in a comment.
    """
    with suppress(NotPlainError):
        return plain_code_of(run, task)
    script = script_of(run, task)
    return template("pipeline.py.jinja").render(script.values | needs_of(run, [script]))


def script_of(run: RunRecord, task: Task) -> Script:
    assert run.recipe is not None
    spec, writer = PipelineSpec(run.recipe.single), Writer()
    sets = run.recipe.features if spec.is_enriched else None
    features = sets.for_fold(None) if sets else ()
    read = {name for feature in features for name in feature.columns}
    read.update(spare_read_by(spec, task.columns, task.nameable))
    spare = [column for column in task.spare if column.name in read]
    facts = task.problem, run.seed, task.metric.objective
    pipeline = build(spec, task.columns, *facts, features, spare, len(task.classes))
    names_columns = not features and "features" not in pipeline.named_steps
    if names_columns:
        pipeline.set_params(columns__columns=Name("columns"))
    roles = {"TARGET": task.target, "GROUP": task.group, "TIME": task.time, "WEIGHT": task.weight}
    constants = {
        "DESCRIPTION": describe(spec, {column.kind for column in task.columns}),
        "FEATURES": [_decisions(column) for column in (*task.columns, *spare)],
        **{role: _decisions(task.table.column(name)) for role, name in roles.items() if name},
        "PICTURES": _picture_names(task, read),
        "CLASSES": list(task.classes),
        "CLASS_FACTORS": run.recipe.single_class_factors,
        "INVERSE_TEMPERATURE": None
        if run.recipe.single_inverse_temperature == 1
        else run.recipe.single_inverse_temperature,
    }
    written = {
        name: writer.write(value, used=len(f"{name} = "))
        for name, value in constants.items()
        if value
    }
    adjustment = None
    if fitted := run.recipe.single_adjustment:
        adjustment = writer.write(fitted.with_levels_of(task.truth.y), 4, len("adjustment = "))
    steps = writer.write(pipeline.steps, indent=4, used=len("steps = "))
    called: list[Any] = [Column, parse_columns, with_known_spellings, units_of, fit]
    called += [DiskFolder, NewPictures] if "PICTURES" in written else []
    joins = None
    if (plan := task.join_plan(read)) and plan.joins:
        joins = writer.write(plan, indent=4, used=len("plan = "))
        called += [RelatedCells, needed_tables]
        writer.modules.add("pathlib")
    used = {(each.__module__, each.__name__) for each in called}
    values = {
        "constants": written,
        "steps": steps,
        "joins": joins,
        "adjustment": adjustment,
        "is_enriched": not names_columns,
        "spare": len(spare),
    }
    return Script(values, writer.own | used, writer.modules | {"sys", "sklearn.pipeline"})


def needs_of(run: RunRecord, scripts: Sequence[Script]) -> dict[str, Any]:
    """The libraries, imports and copied definitions of a file, for its template."""
    parts = bundle(
        {name for each in scripts for name in each.copied},
        {name for each in scripts for name in each.modules},
    )
    return {
        "requirements": requirements_of(run, parts),
        "imports": parts.imports,
        "parts": parts.source,
    }


def _picture_names(task: Task, spare: Collection[str]) -> list[str]:
    """The image columns that the pipeline reads, in its own table and in related ones."""
    plan, group = task.join_plan(spare), [task.table.column(task.group)] if task.group else []
    read = chain(task.columns, group, *(plan.tables.values() if plan else ()))
    return list(dict.fromkeys(column.name for column in read if column.kind == "image"))


def _decisions(column: Column) -> dict[str, Any]:
    return {name: value for name, value in asdict(column).items() if value}
