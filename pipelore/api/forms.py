"""The fields of requests. Each is named and read as the command-line option is."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pipelore.api.uploads import LONGEST_NAME
from pipelore.errors import PipeloreError
from pipelore.ingest.code.source import CodeOptions
from pipelore.ingest.result_tables.table import RunsOptions
from pipelore.ingest.sources.mlflow.runs import MlflowOptions
from pipelore.ingest.table_options import TableOptions
from pipelore.ingest.translate.metrics import Direction
from pipelore.key_value_options import kinds_in, lists_in, one_target
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.service import restrictions_from
from pipelore.tables.io.files import Upload
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.task import TaskOptions

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Top = Annotated[int, Field(ge=1, le=100)]
Targets = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]

_LONGEST_DESCRIPTION = 200_000


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Drop empty values, which an HTML form sends for the fields that were left blank."""
        if not isinstance(given, dict):
            return given
        return {
            name: [each for each in value if each != ""] if isinstance(value, list) else value
            for name, value in given.items()
            if value != ""
        }


class Choice(Strict):
    only: list[str] = []
    """Algorithms, such as `lightgbm,linear`."""
    exclude: list[str] = []
    catalog_only: bool = False

    def restrictions(self) -> Restrictions:
        return restrictions_from(vars(self))


class ReadingFields(Strict):
    sheet: str | None = None
    encoding: str | None = None
    """Of a text file, such as `gbk`. Default: UTF-8, or else Windows-1252."""
    header_rows: int | None = None
    """How many rows name the columns: 0 for none. Default: found from the file."""

    def reading(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ReadingFields.model_fields}


class TableFiles(ReadingFields):
    file: UploadFile
    related: list[UploadFile] = []
    """Related tables. Each is named by its file's name without the ending."""
    pictures: UploadFile | None = None
    """A zip of the pictures that the table names, unless `file` is a zip that has them."""


class TaskFields(Choice, ReadingFields):
    target: Targets = []
    """The column to predict. Repeat it for several. It may be left out if `describe` names it."""
    describe: Annotated[str, Field(max_length=_LONGEST_DESCRIPTION)] | None = None
    """The task in words, from which the target, the metric and constraints are read."""
    problem: str | None = None
    """`binary`, `multiclass` or `regression`."""
    metric: Annotated[str | None, Field(description=f"One of {', '.join(METRICS)}.")] = None
    positive: str | None = None
    group: str | None = None
    """This and `time` take a column, or `none` for one not to be looked for."""
    time: str | None = None
    weight: str | None = None
    drop: list[str] = []
    kind: list[str] = []
    """Each is `COLUMN=KIND`."""
    family: str | None = None
    link: list[str] = []
    """This and `cutoff` are for the `related` files. Each is `CHILD.COLUMN=COLUMN`."""
    cutoff: list[str] = []
    no_features: bool = False
    """Derive no features from the columns."""
    seed: Seed = 0

    def task_options(self, related: Sequence[Upload] = ()) -> TaskOptions:
        if not (self.target or self.describe):
            raise PipeloreError("target: Field required. Only --describe can take its place.")
        given: dict[str, Any] = vars(self) | {"kinds": kinds_in(self.kind), "related": related}
        return TaskOptions(**{field.name: given[field.name] for field in fields(TaskOptions)})


class RunFields(TaskFields):
    budget: Seconds | None = None
    """Seconds on the clock, from when the job starts. Default: 60."""
    trials: Annotated[int, Field(ge=1, le=1_000)] | None = None
    pipeline: list[str] = []
    validation_sheet: str | None = None
    test_sheet: str | None = None
    whole_budget: bool = False
    goal: float | None = None
    max_latency: Annotated[float, Field(gt=0)] | None = None
    """Milliseconds to predict one row."""
    single: bool = False
    cost: str | None = None
    """Such as `fp=1,fn=20`. This or one of the next two chooses a binary model's threshold."""
    min_recall: float | None = None
    min_precision: float | None = None
    no_write: bool = False


class RefitFields(ReadingFields):
    budget: Seconds | None = None
    """Seconds on the clock. Default: as long as it takes."""
    no_write: bool = False


class IngestionFields(ReadingFields):
    format: Literal["runs", "tasks", "aslib", "code", "mlflow"]
    source: Annotated[str, Field(max_length=LONGEST_NAME)] | None = None
    dry_run: bool = False
    budget: Annotated[float, Field(ge=0, le=86_400)] | None = None
    """CPU seconds for each of the `tasks`, or for measuring on `table`: there 120 by default."""
    seed: Seed = 0
    column: list[str] = []
    """This and the rest are for `runs`. Each is `ROLE=NAME`."""
    metric: str | None = None
    direction: Direction | None = None
    wide: bool = False
    where: list[str] = []
    skip: list[str] = []
    openml_ids: bool = False
    estimator: list[str] = []
    """For results that name none. Each is `ESTIMATOR` or `NAME=ESTIMATOR`."""
    ignore: list[str] = []
    """Logged parameters that did not change the model."""
    experiment: list[str] = []
    """For `mlflow`, which also takes `metric`, `direction`, `estimator` and `ignore`."""
    target: Targets = []
    """This and the rest are about `table`. Ingestion takes one target."""
    problem: str | None = None
    positive: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: list[str] = []
    kind: list[str] = []
    family: str | None = None
    name: Annotated[str, Field(max_length=LONGEST_NAME)] | None = None
    table_sheet: str | None = None
    table_header_rows: int | None = None

    def table_options(self, table: Upload | None) -> dict[str, Any]:
        """The fields of `TableOptions`."""
        target = one_target(self.target)
        given = vars(self) | {"kinds": kinds_in(self.kind), "table": table, "target": target}
        return {field.name: given[field.name] for field in fields(TableOptions)}

    def code_options(self, table: Upload | None) -> CodeOptions:
        given = self.table_options(table) | self.reading()
        return CodeOptions(**given, source=self.source, dry_run=self.dry_run)

    def mlflow_options(self, table: Upload | None) -> MlflowOptions:
        return MlflowOptions(
            **self.table_options(table),
            **self.reading(),
            metric=self.metric,
            direction=self.direction,
            experiments=self.experiment,
            estimators=self.estimator,
            ignored=self.ignore,
            source=self.source,
        )

    def runs_options(
        self, features: Upload | None, seconds: Upload | None, table: Upload | None
    ) -> RunsOptions:
        return RunsOptions(
            **self.table_options(table),
            table_sheet=self.table_sheet,
            table_header_rows=self.table_header_rows,
            estimators=self.estimator,
            ignored=self.ignore,
            columns=lists_in(self.column, "ROLE=NAME"),
            metric=self.metric,
            direction=self.direction,
            wide=self.wide,
            seconds=seconds,
            features=features,
            where=lists_in(self.where, "COLUMN=VALUE"),
            skip=lists_in(self.skip, "COLUMN=VALUE"),
            openml_ids=self.openml_ids,
            source=self.source,
            **self.reading(),
        )


class TrainingFields(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"seed": 0}]})

    seed: Seed = 0
