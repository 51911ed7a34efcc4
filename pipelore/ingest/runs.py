"""A table of results: long, with a row per result, or wide, with a column per pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, unknown_name
from pipelore.ingest import task_facts
from pipelore.ingest.cells import Cells, key_of
from pipelore.ingest.outlines import Outline, outline_from_text, value_in
from pipelore.ingest.results import STATUSES, Rows
from pipelore.ingest.scales import Direction, Scale, known_scale, scale_of
from pipelore.ingest.source import Source, source_name
from pipelore.ingest.task_facts import TaskFacts
from pipelore.ingest.translation import translate
from pipelore.kg.aliases import bare
from pipelore.kg.describing import pipeline_record
from pipelore.kg.records import PipelineRecord, Status
from pipelore.pipelines.catalog import catalog
from pipelore.pipelines.operators import ANY_PROBLEM
from pipelore.tables.files import File
from pipelore.tables.names import is_unnamed
from pipelore.tables.spelling import FALSE_AND_TRUE

# For each role, the names of the columns that are taken to have it unless another is named.
_USUAL = {
    "task": "task dataset taskid datasetid datasetname taskname instanceid table data",
    "pipeline": "pipeline method model framework algorithm estimator learner classifier system",
    "score": "score value result loss metricerror metricvalue",
    "metric": "metric measure metricname",
    "fold": "fold split",
    "status": "status runstatus state",
    "seconds": "seconds duration runtime fittime traintime timetrains fitseconds",
    "setting": "",
}
ROLES = (*_USUAL, *task_facts.ROLES)
_SEVERAL = ("score", "fold", "setting", "family")
_LOWER_BY_NAME = ("loss", "metricerror")
_SUMMARIES = ("mean", "avg", "average", "std", "sd", "all", "total")
_YES = (*(yes for _, yes in FALSE_AND_TRUE), "1")


@dataclass(frozen=True, kw_only=True)
class RunsOptions:
    """Each field is the command-line option of that name."""

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by role
    metric: str | None = None
    direction: Direction | None = None
    wide: bool = False
    seconds: File | None = None
    features: File | None = None
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    skip: Mapping[str, Sequence[str]] = field(default_factory=dict)
    openml_ids: bool = False
    sheet: str | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        for role, names in self.columns.items():
            if role not in ROLES:
                raise unknown_name("role of a column", role, ROLES)
            if len(names) > 1 and role not in _SEVERAL:
                raise PipeloreError(f"Only one column can be the {role}.")
        if self.seconds and not self.wide:
            raise PipeloreError("--seconds is for a wide table. Use --column seconds=NAME.")


def runs_source(file: File, options: RunsOptions) -> Source:
    folder = f"{file.expanduser().resolve().parent.name}/" if isinstance(file, Path) else ""
    name = source_name(options.source, f"runs:{folder}{file.name}")
    return ResultTable(file, name, options).source()


class ResultTable:
    def __init__(self, file: File, name: str, options: RunsOptions) -> None:
        self._name, self._options = name, options
        self._cells = cells = Cells(file, options.sheet)
        self._notices = list(cells.notices)
        self._taken: dict[str, list[str]] = {}
        if options.wide:
            [task] = self._columns("task") or cells.names[:1]
        else:
            [task] = self._required("task")
        labels = cells.labels(task)
        keys = pd.Categorical(list(map(key_of, labels.categories)))[labels.codes]
        self._kept = self._rows_kept()
        self._common = pd.DataFrame({"task": keys, "row": np.arange(1, len(keys) + 1)})
        self._rows = self._wide(task) if options.wide else self._long()

        self.facts = TaskFacts(name, options.columns, options.openml_ids)
        self.facts.read_results(cells, task)
        if options.features:
            tasks = set(self._rows.frame["task"].unique()) - {""}
            self._notices += self.facts.read_features(Cells(options.features), tasks)
        self.facts.check_columns()

    def source(self, statuses: Mapping[str, Status] = STATUSES) -> Source:
        roles = [f"{role} {', '.join(map(repr, names))}" for role, names in self._taken.items()]
        notices = [*self._notices, *([f"Took as the {'; '.join(roles)}."] if roles else [])]
        return Source(self._name, self._rows.parts(self._name, self.facts.task, statuses), notices)

    def _columns(self, role: str) -> list[str]:
        if role in self._options.columns:
            return [self._cells.column(name) for name in self._options.columns[role]]
        if usual := self._cells.first_of(_USUAL[role].split()):
            self._taken[role] = [usual]
        return [usual] if usual else []

    def _required(self, role: str) -> list[str]:
        if not (columns := self._columns(role)):
            raise PipeloreError(
                f"Which column of {self._cells.file} holds the {role}? Name it with --column "
                f"{role}=NAME, or give --wide if each pipeline has a column. It has "
                f"{', '.join(repr(name[:30]) for name in self._cells.names[:12])}."
            )
        return columns

    def _rows_kept(self) -> np.ndarray:
        cells, options = self._cells, self._options
        kept = np.zeros(len(cells.frame), dtype=bool)
        for name in cells.names:
            kept |= cells.labels(name) != ""
            if kept.all():
                break
        for name, values in options.where.items():
            kept &= cells.rows_where(cells.column(name), values)
        for name, values in options.skip.items():
            kept &= ~cells.rows_where(cells.column(name), values)
        unmeasured = {"imputed": _YES, "fold": _SUMMARIES}
        for name, values in unmeasured.items():
            if (
                cells.has(name)
                and (left := kept & cells.rows_where(cells.column(name), values)).any()
            ):
                what = "as imputed" if name == "imputed" else "as a summary of the folds"
                self._notices.append(f"Left out {left.sum():,} rows marked {what}.")
                kept &= ~left
        if not kept.any():
            raise PipeloreError(f"No row of {cells.file} is left. Check --where and --skip.")
        return kept

    def _long(self) -> Rows:
        cells, options = self._cells, self._options
        pipeline_columns = [*self._required("pipeline"), *self._columns("setting")]
        pipelines, variants = self._combinations(pipeline_columns)
        common = self._common.assign(
            pipeline=pipelines,
            fold=self._combinations(self._columns("fold"))[0],
            status=next(map(cells.labels, self._columns("status")), ""),
            seconds=0.0,
            fault="",
        )
        for column in self._columns("seconds"):
            seconds, unread = cells.numbers(column)
            common["seconds"] = np.nan_to_num(seconds, posinf=0)
            common.loc[unread | (seconds < 0), "fault"] = f"Its {column!r} is no number of seconds."
        common.loc[cells.labels(pipeline_columns[0]) == "", "fault"] = "It names no pipeline."

        named_by = [] if options.metric else self._columns("metric")
        columns = self._score_columns(bool(named_by))
        if named_by:
            names = cells.labels(named_by[0])
            is_loss = bare(columns[0]) in _LOWER_BY_NAME
            direction = options.direction or ("lower" if is_loss else None)
            codes, used = pd.factorize(np.where(self._kept & (names != ""), names, None))
            scales = [scale_of(name, direction) for name in used]
            common.loc[codes < 0, "fault"] = "It names no metric."
            frames = [self._with_values(common, columns[0]).assign(metric=codes)]
        else:
            scales = [scale_of(options.metric or column, options.direction) for column in columns]
            frames = [
                self._with_values(common, column).assign(metric=place)
                for place, column in enumerate(columns)
            ]
        frame = pd.concat([each[self._kept] for each in frames])
        return self._checked(frame, variants, pipeline_columns[1:], scales)

    def _score_columns(self, is_metric_in_a_column: bool) -> list[str]:
        cells, options = self._cells, self._options
        if "score" not in options.columns and not is_metric_in_a_column:
            if options.metric and cells.has(options.metric):
                return [cells.column(options.metric)]
            wanted = options.metric and known_scale(options.metric)
            scales = {name: scale for name in cells.names if (scale := known_scale(name))}
            if found := [name for name in scales if not options.metric or scales[name] == wanted]:
                self._taken["score"] = found
        columns = self._taken.get("score") or self._required("score")
        metrics = {scale.metric if (scale := known_scale(name)) else name for name in columns}
        is_one_wanted = is_metric_in_a_column or options.metric or options.direction
        if len(columns) > 1 and (is_one_wanted or len(metrics) < len(columns)):
            raise PipeloreError(
                f"{' and '.join(map(repr, columns))} could each be the score. Name one with "
                "--column score=NAME."
            )
        return columns

    def _wide(self, task: str) -> Rows:
        cells, options = self._cells, self._options
        if not options.metric:
            raise PipeloreError("What do the cells of the wide table measure? Give --metric NAME.")
        named = [name for role, names in options.columns.items() for name in names]
        named += [*options.where, *options.skip]
        folds = self._columns("fold")
        others = {task, *folds, *(cells.column(name) for name in named if cells.has(name))}
        columns = [name for name in cells.names if name not in others and not is_unnamed(name)]
        if not columns:
            raise PipeloreError(f"{cells.file} has no column of results beside {task!r}.")
        common = self._common.assign(fold=self._combinations(folds)[0], status="", fault="")
        timed = options.seconds and _SecondsTable(options.seconds, common["task"])
        frames = []
        for place, column in enumerate(columns):
            frame = self._with_values(common, column).assign(pipeline=place, metric=0)
            frame["seconds"] = timed.of(column) if timed else 0.0
            frames.append(frame[self._kept & (frame["value"].notna() | (frame["status"] != ""))])
        scale = scale_of(options.metric, options.direction)
        return self._checked(pd.concat(frames), [(name,) for name in columns], [], [scale], columns)

    def _with_values(self, common: pd.DataFrame, column: str) -> pd.DataFrame:
        """A word in place of a score is its status."""
        values, unread = self._cells.numbers(column)
        frame = common.assign(value=values)
        if unread.any():
            frame["status"] = np.where(unread, self._cells.labels(column), frame["status"])
        return frame

    def _combinations(self, columns: Sequence[str]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        """A number for each row, and the labels for which each number stands, in their order."""
        if not columns:
            return np.zeros(len(self._common), dtype=int), [()]
        labels = [self._cells.labels(name) for name in columns]
        ordered = [
            each.reorder_categories(sorted(each.categories, key=_natural)) for each in labels
        ]
        groups = pd.DataFrame(dict(enumerate(ordered))).groupby(list(range(len(columns))))
        return groups.ngroup().to_numpy(), list(groups.size().index.to_frame().itertuples(False))

    def _checked(
        self,
        frame: pd.DataFrame,
        variants: Sequence[tuple[str, ...]],
        settings: Sequence[str],
        scales: Sequence[Scale],
        columns: Sequence[str] = (),
    ) -> Rows:
        frame = frame.reset_index(drop=True)
        frame.loc[frame["task"] == "", "fault"] = "It names no task."
        for place, scale in enumerate(scales):
            _check_scale(scale, frame["value"][frame["metric"] == place].dropna())

        @cache
        def pipeline(number: int) -> PipelineRecord:
            text, *values = variants[number]
            given = {name: value_in(v) for name, v in zip(settings, values, strict=True) if v}
            if not given and text in _shipped():
                return _shipped()[text]
            outline = outline_from_text(text)
            return translate(Outline(outline.name, {**outline.settings, **given}, outline.parts))

        frame = frame.astype({"status": "category", "fault": "category"})
        return Rows(self._cells.file, frame, pipeline, scales, columns)


class _SecondsTable:
    def __init__(self, file: File, tasks: pd.Series) -> None:
        self._cells = Cells(file)
        keys = map(key_of, self._cells.labels(self._cells.names[0]))
        row_of = {key: row for row, key in enumerate(keys)}
        self._rows = [row_of.get(task, -1) for task in tasks]
        if max(self._rows) < 0:
            raise PipeloreError(f"The first column of {file.name} names no task of the results.")

    def of(self, column: str) -> np.ndarray:
        seconds = self._cells.numbers(self._cells.column(column))[0]
        return np.nan_to_num(np.r_[seconds, 0][self._rows], posinf=0).clip(0)


def _check_scale(scale: Scale, values: pd.Series) -> None:
    """A whole column on another scale is one mistake, and not a bad record in every row."""
    if values.empty:
        return
    middle = scale.score(float(values.median()))
    if scale.metric == "roc_auc" and len(values) >= 10 and middle < 0.35:
        raise PipeloreError(
            f"The middle ROC AUC is {middle:.2f}, so these look like errors. If they are, give "
            "--direction lower."
        )


def _natural(label: str) -> tuple[int, str]:
    return len(label), label


@cache
def _shipped() -> dict[str, PipelineRecord]:
    return {each.id: pipeline_record(each) for problem in ANY_PROBLEM for each in catalog(problem)}
