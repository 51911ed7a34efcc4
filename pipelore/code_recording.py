"""Add the pipelines and derived columns of notebooks and scripts to the graph."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipelore.autologging import without_autologging
from pipelore.errors import PipeloreError, counted
from pipelore.executor.keywords import check_keywords
from pipelore.ingest.code.contents import CodeContents
from pipelore.ingest.code.source import CodeOptions, code_source
from pipelore.ingest.intake import ingest
from pipelore.ingest.report import CannotRun, Comparison
from pipelore.metalearn.graph.opening import open_graph, open_graph_to_read
from pipelore.option_names import RECORDING_CODE
from pipelore.progress import LOGGER
from pipelore.tables.table import TableSource
from pipelore.tasks.target import Label

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class RecordedCode:
    """What some code holds, and what of it was added to the graph."""

    source: str  # for `pipelore forget --source`
    outcomes: int
    pipelines: int  # that are new to the graph
    files: list[CodeContents]
    cannot_run: list[CannotRun]
    comparison: Comparison | None  # with the reference, unless nothing was measured


def record_code(
    paths: AnyPath | Iterable[AnyPath],
    table: TableSource | None = None,
    target: str | None = None,
    *,
    problem: str | None = None,
    positive: Label | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    drop: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    family: str | None = None,
    name: str | None = None,
    budget: float | None = None,
    source: str | None = None,
    graph: AnyPath | None = None,
    starter: bool = True,
    dry_run: bool = False,
) -> RecordedCode:
    """Read notebooks, scripts and folders of them, without running any.

    With a `table`, what they hold is measured, for up to `budget` CPU seconds. The `target` is by
    default the one in the code.
    """
    given = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if not all(isinstance(each, str | os.PathLike) for each in given):
        raise PipeloreError("`paths` must be the path of a file or a folder, or a list of such.")
    check_keywords(
        {"problem": problem, "family": family, "drop": drop, "kinds": kinds, "graph": graph}
    )
    options = CodeOptions(
        table=table,  # type: ignore[arg-type]
        target=target,
        problem=problem,
        positive=positive,
        group=group,
        time=time,
        weight=weight,
        drop=[drop] if isinstance(drop, str) else list(drop),
        kinds=kinds or {},
        family=family,
        name=name,
        budget=budget,
        source=source,
        dry_run=dry_run,
    )
    with RECORDING_CODE.in_errors(), without_autologging():
        read = code_source(list(map(Path, given)), options)
        with (open_graph_to_read if dry_run else open_graph)(graph, starter=starter) as store:
            report = RECORDING_CODE.reword(ingest(read, store, dry_run=dry_run))
    told = report.left_out()
    if stuck := sum(each.count for each in report.cannot_run):
        told.append(f"{counted(stuck, 'pipeline')} cannot run here. `cannot_run` says why.")
    for notice in (*told, *report.notices):
        warnings.warn(notice, stacklevel=2)
    verb = "Would record" if dry_run else "Recorded"
    LOGGER.info("%s %s from %r.", verb, counted(report.pipelines, "pipeline"), report.source)
    return RecordedCode(
        source=report.source,
        outcomes=report.outcomes,
        pipelines=report.pipelines,
        files=report.code,
        cannot_run=report.cannot_run,
        comparison=next(iter(report.comparisons), None),
    )
