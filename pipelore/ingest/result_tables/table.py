"""Assign roles to the columns of a table of results, and select the rows to use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, counted, listed, unknown_name
from pipelore.ingest.result_tables import task_facts
from pipelore.ingest.result_tables.cells import Cells, key_of
from pipelore.ingest.table_options import TableOptions
from pipelore.ingest.translate.metrics import Direction, is_on_training_rows
from pipelore.tables.inference.spelling import FALSE_AND_TRUE
from pipelore.tables.io.files import File
from pipelore.tables.names import clean_names, is_unnamed

# For each role, the names of the columns that are taken to have it unless another is named.
_USUAL = {
    "task": "task dataset taskid datasetid datasetname taskname instanceid table data "
    "experimentname experimentid",
    "target": "target",
    "pipeline": "pipeline method model framework algorithm estimator learner classifier system "
    "tagsestimatorname",
    "score": "score value result loss metricerror metricvalue",
    "metric": "metric measure metricname",
    "fold": "fold split",
    "status": "status runstatus state",
    "seconds": "seconds duration runtime fittime traintime timetrains fitseconds",
    "setting": "",
}
ROLES = (*_USUAL, *task_facts.ROLES)
SUMMARIES = ("mean", "avg", "average", "median", "std", "sd", "all", "total")

_SEVERAL = ("score", "fold", "setting", "family")
_YES = (*(yes for _, yes in FALSE_AND_TRUE), "1")


@dataclass(frozen=True, kw_only=True)
class RunsOptions(TableOptions):
    """How to read a table of results. Each field is the command-line option of that name."""

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by role
    metric: str | None = None
    direction: Direction | None = None
    wide: bool = False
    seconds: File | None = None
    features: File | None = None
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    skip: Mapping[str, Sequence[str]] = field(default_factory=dict)
    openml_ids: bool = False
    estimators: Sequence[str] = ()
    ignored: Sequence[str] = ()
    table_sheet: str | None = None
    table_header_rows: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    header_rows: int | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        for role, names in self.columns.items():
            if role not in ROLES:
                raise unknown_name("role of a column", role, ROLES)
            if len(names) > 1 and role not in _SEVERAL:
                raise PipeloreError(f"Only one column can be the {role}.")
        if self.table is None and (self.table_sheet, self.table_header_rows) != (None, None):
            raise PipeloreError("--table-sheet and --table-header-rows are for --table.")
        if self.table and self.features:
            raise PipeloreError("Leave out --features, since --table gives the meta-features.")
        if self.seconds and not self.wide:
            raise PipeloreError("--seconds is for a wide table. Use --column seconds=NAME.")


class ResultTable:
    def __init__(
        self,
        cells: Cells,
        options: RunsOptions,
        lone_task: str | None = None,
        *,
        is_an_export: bool = False,
    ) -> None:
        """`lone_task` names the task if no column does. An export's own reader finds its roles."""
        self.cells, self.options = cells, options
        self.notices = list(cells.notices)
        self.roles: dict[str, list[str]] = {role: [] for role in _USUAL}
        for role in ("task", "target", "fold") if options.wide else _USUAL:
            usual = () if is_an_export and role != "task" else _USUAL[role].split()
            named = options.columns.get(role) or [cells.first_of(usual) or ""]
            self.roles[role] = [cells.column(name) for name in named if name]
        self.kept = self._filled_rows()
        if options.wide and not self.roles["task"]:
            self.roles["task"] = cells.names[:1]
        if lone_task and not self.roles["task"]:
            self.roles["task"] = clean_names([*cells.names, ""])[-1:]
            cells.add(self.roles["task"][0], lone_task)
        [self.task_column] = self.required("task")

        for name, values in options.where.items():
            self.kept &= cells.rows_where(cells.column(name), values)
        for name, values in options.skip.items():
            self.kept &= ~cells.rows_where(cells.column(name), values)
        if cells.has("imputed"):
            self.leave_out("marked as imputed", cells.column("imputed"), _YES.__contains__)
        for name in (self.task_column, *self.roles["fold"]):
            self.leave_out("that sum up others", name, SUMMARIES.__contains__)
        for name in (*self.roles["fold"], *self.roles["metric"]):
            self.leave_out("with scores on training rows", name, is_on_training_rows)
        if not self.kept.any():
            raise PipeloreError(f"No row of {cells.file} is left. Check --where and --skip.")

    def required(self, role: str) -> list[str]:
        if not self.roles[role]:
            for_all = {"task": "--table", "pipeline": "--estimator"}.get(role)
            raise PipeloreError(
                f"Which column of {self.cells.file} holds the {role}? Name it with --column "
                f"{role}=NAME, or give --wide if each pipeline has a column. "
                + (f"If all rows have the same, give {for_all}. " if for_all else "")
                + f"It has {', '.join(repr(name[:30]) for name in self.cells.names[:12])}."
            )
        return self.roles[role]

    def leave_out(self, what: str, column: str, is_unwanted: Callable[[str], bool]) -> None:
        labels = self.cells.labels(column)
        found = np.array([is_unwanted(key_of(each)) for each in labels.categories])[labels.codes]
        if count := (found & self.kept).sum():
            self.notices.append(f"Left out {counted(int(count), 'row')} {what}.")
            self.kept &= ~found

    def targets(self) -> pd.Categorical | str:
        return next(map(self.cells.labels, self.roles["target"]), "")

    def frame(self) -> pd.DataFrame:
        """The columns that long and wide tables share: task, target, fold, row and fault."""
        tasks = self.cells.keys(self.task_column)
        frame = pd.DataFrame({"task": tasks, "row": np.arange(1, len(tasks) + 1), "fault": ""})
        frame["target"] = self.targets()
        frame["fold"] = self.combinations(self.roles["fold"])[0]
        for column in self.roles["fold"]:
            is_blank = pd.Series(self.cells.labels(column) == "")
            has_folds = (
                (~is_blank & self.kept).groupby(frame["task"], observed=True).transform("any")
            )
            frame.loc[is_blank & has_folds, "fault"] = f"Its {column!r} is empty, unlike others'."
        frame.loc[frame["task"] == "", "fault"] = "It names no task."
        return frame

    def combinations(
        self, columns: Sequence[str], settings: Sequence[str] = ()
    ) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        """A number for each row, and the labels for which each number stands, in their order."""
        read = [_in_one_spelling(self.cells.labels(column)) for column in columns]
        read += [pd.Categorical(self.cells.settings(column)) for column in settings]
        if not read:
            return np.zeros(len(self.kept), dtype=int), [()]
        labels = pd.DataFrame(dict(enumerate(read)))
        groups = labels.groupby(labels.columns.tolist(), observed=True)
        return groups.ngroup().to_numpy(), list(groups.size().index.to_frame().itertuples(False))

    def all_notices(self) -> list[str]:
        """The notices, and the roles that the user did not name."""
        found = [
            f"{role} {listed(names)}"
            for role, names in self.roles.items()
            if names and role not in self.options.columns and not is_unnamed(names[0])
        ]
        return [*self.notices, *([f"Took as the {'; '.join(found)}."] if found else [])]

    def _filled_rows(self) -> np.ndarray:
        filled = np.zeros(len(self.cells.frame), dtype=bool)
        for name in self.cells.names:
            filled |= self.cells.labels(name) != ""
            if filled.all():
                break
        return filled


def _in_one_spelling(labels: pd.Categorical) -> pd.Categorical:
    """Merge spellings such as `knn` and `KNN` into the first, and sort fold 2 before fold 10."""
    first: dict[str, str] = {}
    spelled = [first.setdefault(key_of(each), each) for each in labels.categories]
    order = sorted(first.values(), key=lambda label: (len(label), label))
    return pd.Categorical(spelled, categories=order)[labels.codes]
