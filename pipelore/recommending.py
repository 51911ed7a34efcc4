"""`pipelore.recommend`: rank pipelines for a table from Python, without running them."""

import os
import warnings
from collections.abc import Mapping, Sequence

from pipelore import service
from pipelore.errors import PipeloreError, counted
from pipelore.executor.keywords import check_keywords
from pipelore.key_value_options import Entries, as_entries
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.task_context import Recommendation
from pipelore.option_names import RECOMMEND
from pipelore.progress import LOGGER
from pipelore.related.sources import Related
from pipelore.tables.table import TableSource
from pipelore.tasks.target import Label
from pipelore.tasks.task import TaskOptions, read_task


def recommend(
    table: TableSource,
    target: str,
    *,
    top: int = 5,
    problem: str | None = None,
    metric: str | None = None,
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

    Each has `pipeline` (its id), `description`, `algorithm`, `expected_seconds` and `evidence`, and
    `build()` gives it as an unfitted scikit-learn `Pipeline`. The arguments are the options of
    `pipelore recommend`, and its notices come as warnings.
    """
    check_keywords(locals())
    if top < 1:
        raise PipeloreError(f"top must be 1 or more, not {top!r}.")
    options = TaskOptions(
        target=target,
        problem=problem,
        metric=metric,
        positive=positive,
        group=group,
        time=time,
        weight=weight,
        drop=[drop] if isinstance(drop, str) else drop,
        kinds=kinds or {},
        family=family,
        sheet=sheet,
        encoding=encoding,
        header_rows=header_rows,
        related=related or (),
        link=as_entries(link),
        cutoff=as_entries(cutoff),
    )
    with RECOMMEND.in_errors():
        restrictions = Restrictions(only=only, exclude=exclude, catalog_only=catalog_only)
        task = read_task(table, options)
        task_context, recommendations = service.recommend(
            task, restrictions, top=top, seed=seed, graph=graph, starter=starter
        )
    for notice in (*task.notices, *map(str, task_context.findings), *task_context.notices):
        warnings.warn(RECOMMEND.reword(notice), stacklevel=2)
    past = counted(task_context.recommender.neighbours, "past task")
    LOGGER.info("Ranked the pipelines for %r by %s.", task.target, past)
    return recommendations
