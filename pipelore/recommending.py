"""Rank pipelines and derived features for a table from Python, without running them."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from pipelore import service
from pipelore.autologging import without_autologging
from pipelore.errors import PipeloreError, counted, listed
from pipelore.executor.keywords import check_keywords
from pipelore.executor.targets.merging import merged_findings, merged_sentences
from pipelore.key_value_options import Entries, as_entries
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.recommend.across_targets import merged_features, merged_pipelines
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.task_context import Recommendation
from pipelore.option_names import RECOMMEND
from pipelore.progress import LOGGER
from pipelore.related.sources import Related
from pipelore.tables.table import TableSource
from pipelore.tasks.target import Label
from pipelore.tasks.task import TaskOptions
from pipelore.tasks.task_set import TaskSet, read_python_tasks


def recommend(
    table: TableSource,
    target: str | Sequence[str] = (),
    *,
    describe: str | None = None,
    top: int = 5,
    problem: str | None = None,
    metric: str | Callable[..., float] | None = None,
    positive: Label | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    drop: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    family: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header_rows: int | None = None,
    related: Related | None = None,
    link: Entries = None,
    cutoff: Entries = None,
    only: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    catalog_only: bool = False,
    seed: int = 0,
    graph: str | os.PathLike[str] | None = None,
    starter: bool = True,
) -> list[Recommendation]:
    """The `top` pipelines most worth trying on a frame or a file, in order. Nothing is remembered.

    Each has `pipeline` (its id), `summary`, `estimator`, `expected_gain`, `expected_seconds` and
    `evidence`, and `build()` gives it as an unfitted scikit-learn `Pipeline`. The arguments are the
    options of `pipelore recommend`, and its notices come as warnings.

    For a list of targets, their lists are merged. Each pipeline then names the `targets` that it is
    recommended for, and its figures and `build()` are for the first of those.
    """
    options = _checked(locals())
    with RECOMMEND.in_errors(), without_autologging():
        restrictions = Restrictions(only=only, exclude=exclude, catalog_only=catalog_only)
        tasks = read_python_tasks(table, options)
        by_target = service.recommend_each(
            tasks, restrictions, top=top, top_features=0, seed=seed, graph=graph, starter=starter
        )
    contexts = {name: each.task_context for name, each in by_target.items()}
    notices = merged_sentences({name: each.notices for name, each in contexts.items()})
    _warn_of(*_remarks(tasks, by_target), *notices)
    past = counted(max(each.recommender.neighbours for each in contexts.values()), "past task")
    LOGGER.info("Ranked the pipelines for %s by %s.", listed(tasks.targets), past)
    return merged_pipelines({name: each.pipelines for name, each in by_target.items()})


def recommend_features(
    table: TableSource,
    target: str | Sequence[str] = (),
    *,
    describe: str | None = None,
    top: int = service.FEATURES_RECOMMENDED,
    problem: str | None = None,
    metric: str | Callable[..., float] | None = None,
    positive: Label | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    drop: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    family: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header_rows: int | None = None,
    related: Related | None = None,
    link: Entries = None,
    cutoff: Entries = None,
    graph: str | os.PathLike[str] | None = None,
    starter: bool = True,
) -> list[DerivedFeature]:
    """The `top` derived features most worth trying on a frame or a file. Nothing is remembered.

    Each has `name`, `recipe`, `columns`, and as `evidence` the past tasks on which its recipe
    helped. Its `gain` is the mean on those tasks, as nothing is measured on this table. The
    arguments are as for `recommend`.
    """
    options = _checked(locals())
    with RECOMMEND.in_errors(), without_autologging():
        tasks = read_python_tasks(table, options)
        by_target = service.recommend_each(
            tasks, Restrictions(), top=0, top_features=top, seed=0, graph=graph, starter=starter
        )
    _warn_of(*_remarks(tasks, by_target))
    LOGGER.info("Ranked the derived features for %s.", listed(tasks.targets))
    return merged_features({name: each.features for name, each in by_target.items()})


def _checked(given: Mapping[str, Any]) -> TaskOptions:
    """Check a function's arguments, and return those that define the task."""
    check_keywords(given)
    if given["top"] < 1:
        raise PipeloreError(f"top must be 1 or more, not {given['top']!r}.")
    converted: dict[str, Any] = {
        "drop": [given["drop"]] if isinstance(given["drop"], str) else given["drop"],
        "kinds": given["kinds"] or {},
        "related": given["related"] or (),
        "link": as_entries(given["link"]),
        "cutoff": as_entries(given["cutoff"]),
    }
    return TaskOptions(**{each.name: given[each.name] for each in fields(TaskOptions)} | converted)


def _remarks(tasks: TaskSet, by_target: Mapping[str, service.Recommended]) -> list[object]:
    findings = {name: each.task_context.findings for name, each in by_target.items()}
    return [*tasks.notices, *merged_findings(findings)]


def _warn_of(*notices: object) -> None:
    for notice in notices:
        warnings.warn(RECOMMEND.reword(str(notice)), stacklevel=3)
