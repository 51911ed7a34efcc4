"""Write back outcomes that were measured elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, cast

from fastapi import APIRouter, HTTPException
from pydantic import ConfigDict, Field

from pipelore.api.forms import Strict
from pipelore.api.services import Served
from pipelore.api.wording import reword
from pipelore.errors import PipeloreError
from pipelore.ingest.intake import ingest
from pipelore.ingest.report import Report
from pipelore.ingest.source import (
    ExternalResult,
    ExternalTask,
    Item,
    Measured,
    Rejected,
    Source,
    SourcePart,
    external_protocol,
    source_name,
)
from pipelore.ingest.translate.logged import LogReader
from pipelore.ingest.translate.metrics import Direction, MetricScale, scale_of
from pipelore.kg.matching.aliases import aliases_in
from pipelore.kg.records import PipelineRecord, Status, TaskRecord
from pipelore.tasks.metric_spellings import choose_metric
from pipelore.tasks.metrics import DEFAULT_METRICS, METRICS, Problem

router = APIRouter(tags=["Outcomes"])

Text = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*\S[^\x00]*$")]
Number = Annotated[float, Field(ge=-1e30, le=1e30)]


_EXAMPLE: dict[str, Any] = {
    "source": "an example",
    "task": {"name": "churn", "problem": "binary"},
    "metric": "roc_auc",
    "outcomes": [{"pipeline": "LogisticRegression(C=2)", "scores": [0.81, 0.79]}],
}


class NewTask(Strict):
    name: Text
    problem: Problem
    target: Text | None = None
    family: Text | None = None
    rows: Annotated[int, Field(ge=1, le=10**12)] | None = None
    profile: dict[Text, Annotated[float, Field(ge=-25, le=25)]] = {}
    """As `pipelore profile` prints it."""


class MeasuredOutcome(Strict):
    pipeline: Annotated[str, Field(min_length=1, max_length=5_000, pattern=r"^[^\x00]+$")]
    """An id, an estimator as scikit-learn prints it, or any name."""
    scores: Annotated[list[Number], Field(max_length=100)] = []
    """One for each fold of validation rows."""
    status: Status = "complete"
    seconds: Annotated[float, Field(ge=0, le=1e9)] = 0.0


class MeasuredOutcomes(Strict):
    """Outcomes compare within one task, source, metric and number of folds."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    source: Text = "api"
    task: Text | NewTask
    """The id of a task in the graph, or a new task."""
    metric: Text
    direction: Direction | None = None
    outcomes: Annotated[list[MeasuredOutcome], Field(min_length=1, max_length=10_000)]


@dataclass(kw_only=True)
class WrittenOutcomes(Report):
    task: str | None  # its id, unless every outcome of a new task was refused


@router.post("/outcomes")
def write_outcomes(body: MeasuredOutcomes, served: Served) -> WrittenOutcomes:
    """Add outcomes to the graph. A bad one is listed under `errors`, and the others are written."""
    name, scale = source_name(body.source, "api"), scale_of(body.metric, body.direction)
    task: TaskRecord | ExternalTask | None
    if isinstance(body.task, NewTask):
        task = _described(body.task, name)
    elif (task := next(iter(served.store.tasks([body.task])), None)) is None:
        raise HTTPException(404, "There is no such task. Give its name and problem to add it.")
    if task.problem in DEFAULT_METRICS and scale.metric in METRICS:
        choose_metric(scale.metric, cast(Problem, task.problem))
    known, reader = served.graph_index.view().records, LogReader()
    folds = max(1, *(len(outcome.scores) for outcome in body.outcomes))

    def items() -> Iterator[Item]:
        results = []
        for place, outcome in enumerate(body.outcomes):
            try:
                pipeline = known.get(outcome.pipeline) or reader.written(outcome.pipeline, {})
                results.append(_result(outcome, pipeline, scale, folds))
            except PipeloreError as error:
                yield Rejected(f"outcomes.{place}", str(error))
        if results:
            yield Measured(task, external_protocol(name, scale, folds), results)

    report = reword(ingest(Source(name, [SourcePart("outcomes", items)]), served.store))
    return WrittenOutcomes(**vars(report), task=task.id if served.store.tasks([task.id]) else None)


def _described(task: NewTask, source: str) -> ExternalTask:
    return ExternalTask(
        key=f"{source}/{task.name}/{task.problem}",
        name=task.name,
        problem=task.problem,
        target=task.target or "",
        qualities=task.profile | ({"rows": task.rows} if task.rows else {}),
        aliases=[*aliases_in(task.family or ""), *aliases_in(task.name)],
        family=task.family,
    )


def _result(
    outcome: MeasuredOutcome, pipeline: PipelineRecord, scale: MetricScale, folds: int
) -> ExternalResult:
    if outcome.status == "complete" and len(outcome.scores) < folds:
        raise PipeloreError(f"A complete outcome needs a score for each of the {folds} folds.")
    by_fold = (*map(scale.score, outcome.scores), *[None] * (folds - len(outcome.scores)))
    scores = {scale.metric: by_fold} if outcome.scores else {}
    error = "Reported" if outcome.status == "failed" else None
    return ExternalResult(pipeline, outcome.status, scores, outcome.seconds, error)
