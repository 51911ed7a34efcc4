"""Rank pipelines and derived features for a table from Python, without running them."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from pipelore import service
from pipelore.autologging import without_autologging
from pipelore.errors import PipeloreError, counted
from pipelore.executor.keywords import check_keywords
from pipelore.key_value_options import Entries, as_entries
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.task_context import Recommendation
from pipelore.option_names import RECOMMEND
from pipelore.progress import LOGGER
from pipelore.related.sources import Related
from pipelore.tables.table import TableSource
from pipelore.tasks.target import Label
from pipelore.tasks.task import TaskOptions, read_python_task


def recommend(
    table: TableSource,
    target: str,
    *,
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
    """
    options = _checked(locals())
    with RECOMMEND.in_errors(), without_autologging():
        restrictions = Restrictions(only=only, exclude=exclude, catalog_only=catalog_only)
        task = read_python_task(table, options)
        task_context, recommendations, _ = service.recommend(
            task, restrictions, top=top, top_features=0, seed=seed, graph=graph, starter=starter
        )
    _warn_of(*task.notices, *task_context.findings, *task_context.notices)
    past = counted(task_context.recommender.neighbours, "past task")
    LOGGER.info("Ranked the pipelines for %r by %s.", task.target, past)
    return recommendations


def recommend_features(
    table: TableSource,
    target: str,
    *,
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
        task = read_python_task(table, options)
        task_context, _, features = service.recommend(
            task, Restrictions(), top=0, top_features=top, seed=0, graph=graph, starter=starter
        )
    _warn_of(*task.notices, *task_context.findings)
    LOGGER.info("Ranked the derived features for %r.", task.target)
    return features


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
    return TaskOptions(
        **{each.name: given.get(each.name) for each in fields(TaskOptions)} | converted
    )


def _warn_of(*notices: object) -> None:
    for notice in notices:
        warnings.warn(RECOMMEND.reword(str(notice)), stacklevel=3)
