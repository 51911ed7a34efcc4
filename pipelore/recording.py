"""Add the results of a scikit-learn pipeline, a search or an Optuna study to the graph."""

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import is_classifier, is_regressor

from pipelore.errors import counted
from pipelore.ingest.intake import ingest
from pipelore.ingest.source import Item, Source, SourcePart, source_name
from pipelore.ingest.sources.python_objects import measure_estimator, read_search, read_study
from pipelore.kg.matching.former_ids import as_stored
from pipelore.metalearn.graph.opening import open_graph, open_graph_to_read
from pipelore.option_names import RECORDING
from pipelore.progress import LOGGER
from pipelore.tables.table import TableSource, read_table
from pipelore.tasks.target import classification_of
from pipelore.tasks.task import Task, TaskOptions, define_task

Graph = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Recorded:
    """What was added to the graph."""

    task: str
    source: str  # for `pipelore forget --source`
    outcomes: int
    pipelines: int
    runnable: int  # of those pipelines


def record_pipeline(
    pipeline: Any,
    table: TableSource,
    target: str,
    *,
    problem: str | None = None,
    group: str | None = None,
    family: str | None = None,
    source: str | None = None,
    graph: Graph = None,
    starter: bool = True,
    dry_run: bool = False,
) -> Recorded:
    """Cross-validate copies of a scikit-learn estimator on `table`, and remember how it did."""
    task = _task(
        table, pipeline, TaskOptions(target=target, problem=problem, group=group, family=family)
    )
    parsed = task.table.frame
    frame = parsed
    if isinstance(table, pd.DataFrame) and table.shape == parsed.shape:
        frame = table  # with the names and dtypes for which the estimator was written
    features = frame.iloc[parsed[task.target].notna().to_numpy(), parsed.columns != task.target]
    read = partial(measure_estimator, pipeline, task, features)
    return _record(read, task, source, graph, starter, dry_run)


def record_search(
    search: Any,
    table: TableSource,
    target: str,
    *,
    problem: str | None = None,
    family: str | None = None,
    source: str | None = None,
    graph: Graph = None,
    starter: bool = True,
    dry_run: bool = False,
) -> Recorded:
    """Remember each candidate of a `GridSearchCV` or `RandomizedSearchCV` fitted on `table`."""
    estimator = getattr(search, "estimator", None)
    task = _task(table, estimator, TaskOptions(target=target, problem=problem, family=family))
    return _record(partial(read_search, search, task), task, source, graph, starter, dry_run)


def record_study(
    study: Any,
    table: TableSource,
    target: str,
    *,
    metric: str,
    estimator: Any = None,
    problem: str | None = None,
    family: str | None = None,
    source: str | None = None,
    graph: Graph = None,
    starter: bool = True,
    dry_run: bool = False,
) -> Recorded:
    """Remember each trial of an Optuna study whose objective was `metric` on validation rows.

    `estimator` takes a trial's parameters through `set_params`, or is a function from a dict of
    them to an estimator. Without it the trials cannot run again.
    """
    task = _task(table, estimator, TaskOptions(target=target, problem=problem, family=family))
    read = partial(read_study, study, task, metric, estimator)
    return _record(read, task, source, graph, starter, dry_run)


def _task(source: TableSource, estimator: Any, options: TaskOptions) -> Task:
    """Read the task. The estimator's type decides whether whole numbers are classes."""
    with RECORDING.in_errors():
        table = read_table(source)
        if options.problem is None and hasattr(estimator, "__sklearn_tags__"):
            if is_regressor(estimator):
                options = replace(options, problem="regression")
            elif is_classifier(estimator):
                options = replace(options, problem=classification_of(table, options.target))
        return define_task(table, options)


def _record(
    read: Callable[[], Iterable[Item]],
    task: Task,
    source: str | None,
    graph: Graph,
    starter: bool,
    dry_run: bool,
) -> Recorded:
    with RECORDING.in_errors():
        given, items = source_name(source, ""), list(read())
        with (open_graph_to_read if dry_run else open_graph)(graph, starter=starter) as store:
            task = as_stored(task, store)
            name = given or f"python:{task.id}"
            parts = [SourcePart(task.name, lambda: items)]
            report = ingest(Source(name, parts), store, dry_run=dry_run)
    left_out = [f"Left out {error.place}: {error.message}" for error in report.errors]
    for notice in (*task.notices, *left_out, *report.notices):
        warnings.warn(RECORDING.reword(notice), stacklevel=3)
    verb = "Would record" if dry_run else "Recorded"
    LOGGER.info("%s %s from %r.", verb, counted(report.outcomes, "outcome"), name)
    return Recorded(task.id, name, report.outcomes, report.pipelines, report.runnable)
