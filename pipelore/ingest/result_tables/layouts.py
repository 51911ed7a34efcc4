"""Turn a long or a wide table of results into rows of one score each."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.ingest.result_tables.cells import Cells, key_of
from pipelore.ingest.result_tables.results import STATUSES, ResultRows
from pipelore.ingest.result_tables.table import SUMMARIES, ResultTable
from pipelore.ingest.translate.from_text import log_with, value_in
from pipelore.ingest.translate.logged import LogReader
from pipelore.ingest.translate.metrics import MetricScale, is_a_usual_score, known_scale, scale_of
from pipelore.ingest.translate.parameters import model_of, signature_of
from pipelore.ingest.translate.qualities import is_quality
from pipelore.kg.matching.aliases import bare
from pipelore.kg.pipeline_records import pipeline_record
from pipelore.kg.records import PipelineRecord
from pipelore.pipelines.catalog import shipped
from pipelore.tables.names import is_unnamed

_LOWER_BY_NAME = ("loss", "metricerror")
_SETTINGS_BY_NAME = ("params", "parameters", "hyperparameters", "config")
_PREFIX = re.compile(r"^params?[._]", re.IGNORECASE)


def long_rows(table: ResultTable, reader: LogReader) -> ResultRows:
    cells, roles = table.cells, table.roles
    named_by = roles["pipeline"] if table.options.estimators else table.required("pipeline")
    columns = roles["score"] = _score_columns(table)
    settings = roles["setting"] = _setting_columns(table, reader)
    pipelines, variants = table.combinations(named_by, settings)
    variants = variants if named_by else [("", *each) for each in variants]
    status = next(map(cells.labels, roles["status"]), "")
    common = table.frame().assign(pipeline=pipelines, status=status, seconds=0.0)
    for column in roles["seconds"]:
        seconds, unread = cells.seconds(column)
        common["seconds"] = np.nan_to_num(seconds, posinf=0)
        common.loc[unread | (seconds < 0), "fault"] = (
            f"Its {column!r} is no number of seconds. To do without it, give --column seconds="
        )
    if not table.options.estimators:
        common.loc[cells.labels(named_by[0]) == "", "fault"] = "It names no pipeline."

    if roles["metric"]:
        codes, metrics = _metrics_by_row(table)
        common.loc[codes < 0, "fault"] = "It names no metric."
        frames = [_with_values(cells, common, columns[0]).assign(metric=codes)]
    else:
        metrics = [table.options.metric or column for column in columns]
        frames = [_with_values(cells, common, c).assign(metric=n) for n, c in enumerate(columns)]
    scales = _scales(table, metrics, are_losses=bare(columns[0]) in _LOWER_BY_NAME)
    frame = pd.concat([each[table.kept] for each in frames])
    return ResultRows.of(cells.file, frame, _pipelines(variants, settings, reader), scales)


def wide_rows(table: ResultTable, reader: LogReader) -> ResultRows:
    cells, options = table.cells, table.options
    if not options.metric:
        raise PipeloreError("What do the cells of the wide table measure? Give --metric NAME.")
    if all(_is_fraction(label) for label in cells.labels(table.task_column).categories):
        raise PipeloreError(
            f"{table.task_column!r} is empty or holds scores. The first column must name tasks."
        )
    columns, common = _pipeline_columns(table), table.frame().assign(status="", metric=0)
    times = options.seconds and Cells(options.seconds, encoding=options.encoding)
    seconds_of = _seconds(times, common["task"]) if times else None
    table.notices += times.all_notices() if times else []
    frames = []
    for place, column in enumerate(columns):
        frame = _with_values(cells, common, column).assign(pipeline=place)
        frame["seconds"] = seconds_of(column) if seconds_of else 0.0
        frames.append(frame[table.kept & (frame["value"].notna() | (frame["status"] != ""))])
    pipelines = _pipelines([(name,) for name in columns], [], reader)
    scales = _scales(table, [options.metric], are_losses=False)
    return ResultRows.of(cells.file, pd.concat(frames), pipelines, scales, columns)


def _score_columns(table: ResultTable) -> list[str]:
    """The columns that hold scores. Unless the user names one, those named after a metric."""
    cells, options, found = table.cells, table.options, list[str]()
    if "score" not in options.columns and not table.roles["metric"]:
        if options.metric and cells.has(options.metric):
            return [cells.column(options.metric)]
        scales = {name: scale for name in cells.names if (scale := known_scale(name))}
        found = [
            n for n in scales if not options.metric or scales[n] == known_scale(options.metric)
        ]
        if not options.metric:
            found = [*filter(is_a_usual_score, found)] or ([] if table.roles["score"] else found)
    columns = found or table.required("score")
    metrics = {scale.metric if (scale := known_scale(name)) else name for name in columns}
    is_one_wanted = table.roles["metric"] or options.metric or options.direction
    if len(columns) > 1 and (is_one_wanted or len(metrics) < len(columns)):
        raise PipeloreError(
            f"{' and '.join(map(repr, columns))} could each be the score. Name one with "
            "--column score=NAME."
        )
    return columns


def _setting_columns(table: ResultTable, reader: LogReader) -> list[str]:
    """Those that the user named, and those that their names show to hold settings."""
    cells, roles = table.cells, table.roles
    if "setting" in table.options.columns and not roles["setting"]:
        return []
    taken = {name for names in roles.values() for name in names}
    taken |= {
        cells.column(n) for names in table.options.columns.values() for n in names if cells.has(n)
    }
    free = [name for name in cells.names if name not in taken]
    labels = [*cells.labels(roles["pipeline"][0]).categories] if roles["pipeline"] else [""]
    models = {model_of(each).name for label in labels if free and (each := reader.estimator(label))}
    known = set().union(*map(signature_of, models))
    found = [
        name
        for name in free
        if bare(name) in _SETTINGS_BY_NAME
        or _PREFIX.match(name)
        or name in known
        or (models and "__" in name)
    ]
    return [*roles["setting"], *found]


def _metrics_by_row(table: ResultTable) -> tuple[np.ndarray, list[str]]:
    """Each row's metric as a number, and the metrics' names. `--metric` filters the rows."""
    [column], wanted = table.roles["metric"], table.options.metric
    if wanted:
        meant = known_scale(wanted) or key_of(wanted)
        table.leave_out("of other metrics", column, lambda n: (known_scale(n) or n) != meant)
        if not table.kept.any():
            raise PipeloreError(f"No row has the metric {wanted!r} in its column {column!r}.")
    codes, names = table.combinations([column])
    used = [code for code in pd.unique(codes[table.kept]).tolist() if names[code][0]]
    place_of = np.full(len(names), -1)
    place_of[used] = np.arange(len(used))
    return place_of[codes], [names[code][0] for code in used]


def _scales(table: ResultTable, metrics: Sequence[str], *, are_losses: bool) -> list[MetricScale]:
    """Each metric's scale. `--direction` is for the one unknown metric or, if none, for all."""
    direction = table.options.direction
    unknown = [name for name in metrics if not known_scale(name)]
    if are_losses:
        scales = [scale_of(name, direction or "lower") for name in metrics]
    elif len(unknown) > 1:
        raise PipeloreError(
            f"Pipelore does not know whether a higher or a lower {' or '.join(map(repr, unknown))} "
            "is better. Ingest one at a time, with --metric NAME and --direction."
        )
    else:
        scales = [scale_of(n, direction if n in unknown or not unknown else None) for n in metrics]
    for name, scale in zip(metrics, scales, strict=True):
        if name not in unknown and scale != known_scale(name):
            better = "higher" if scale.higher_is_better else "lower"
            table.notices.append(f"Took {name!r} as {scale.metric}, of which {better} is better.")
    return scales


def _pipeline_columns(table: ResultTable) -> list[str]:
    cells, options = table.cells, table.options
    named = [*options.where, *options.skip, "imputed"]
    named += [
        name for names in (*options.columns.values(), *table.roles.values()) for name in names
    ]
    taken = {cells.column(name) for name in named if cells.has(name)}
    offered = [name for name in cells.names if name not in taken and not is_unnamed(name)]

    def holds_results(name: str) -> bool:
        if bare(name) in SUMMARIES or is_quality(name):
            return False
        is_status = (bare(label) in STATUSES for label in cells.labels(name).categories)
        return not np.isnan(cells.numbers(name)[0]).all() or all(is_status)

    columns = list(filter(holds_results, offered))
    if others := [name for name in offered if name not in columns]:
        table.notices.append(f"Took {', '.join(map(repr, others))} for no pipeline's results.")
    if not columns:
        raise PipeloreError(f"{cells.file} has no column of results beside {table.task_column!r}.")
    return columns


def _seconds(cells: Cells, tasks: pd.Series) -> Callable[[str], np.ndarray]:
    """Look up run times by column. A task's folds are in the same order in both tables."""

    def numbered(keys: pd.Series) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([keys, keys.groupby(keys).cumcount()])

    timed = pd.Series(list(map(key_of, cells.labels(cells.names[0]))))
    rows = numbered(timed).get_indexer(numbered(tasks.astype(str)))
    if rows.max() < 0:
        raise PipeloreError(f"The first column of {cells.file} names no task of the results.")

    def of(column: str) -> np.ndarray:
        seconds = cells.seconds(cells.column(column))[0]
        return np.nan_to_num(np.r_[seconds, 0][rows], posinf=0).clip(0)

    return of


def _with_values(cells: Cells, common: pd.DataFrame, column: str) -> pd.DataFrame:
    """Add the scores in `column`. A word in place of a score becomes the row's status."""
    values, unread = cells.numbers(column)
    frame = common.assign(value=values)
    if unread.any():
        frame["status"] = np.where(unread, cells.labels(column), frame["status"])
    return frame


def _pipelines(
    variants: Sequence[tuple[str, ...]], settings: Sequence[str], reader: LogReader
) -> Callable[[int], PipelineRecord]:
    in_catalog, is_alone = shipped(), len({variant[0] for variant in variants}) == 1

    @cache
    def numbered(number: int) -> PipelineRecord:
        text, *cells = variants[number]
        given: dict[str, str] = {}
        for name, cell in zip(settings, cells, strict=True):
            several = _several(cell)
            given |= {_PREFIX.sub("", name): cell} if cell and several is None else several or {}
        if not given and text in in_catalog:
            return pipeline_record(in_catalog[text])
        return reader.written(text, given, is_alone=is_alone)

    return numbered


def _several(cell: str) -> dict[str, str] | None:
    """The settings in a cell that holds a dict of them, as Python or JSON writes it."""
    with suppress(ValueError, RecursionError):
        cell = repr(json.loads(cell))
    several = log_with({}, cell) if cell.startswith("{") else None
    return None if several is None or not all(map(str.isidentifier, several)) else several


def _is_fraction(label: str) -> bool:
    return not label or isinstance(value_in(label), float)
