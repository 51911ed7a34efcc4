"""Gather rows of results, each of one pipeline on one fold by one metric, into outcomes."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.ingest.source import (
    ExternalResult,
    ExternalTask,
    Item,
    Measured,
    Rejected,
    SourcePart,
    external_protocol,
)
from pipelore.ingest.translate.metrics import MetricScale, check_scale, problem_implied_by
from pipelore.ingest.translate.qualities import Qualities
from pipelore.kg.matching.aliases import bare
from pipelore.kg.records import PipelineRecord, Status
from pipelore.tasks.metrics import DEFAULT_METRICS
from pipelore.tasks.task import Task

_WORDS: dict[Status, str] = {
    "complete": "ok complete completed success succeeded successful finished done",
    "timeout": "timeout timedout timelimit",
    "out_of_memory": "memout outofmemory oom memoryerror",
    "failed": "failed fail failure error crash crashed other notapplicable",
    "partial": "partial pruned running killed cancelled canceled aborted",
}
STATUSES = {word: status for status, words in _WORDS.items() for word in words.split()}
STATUSES[""] = "complete"
_COLUMNS = ("pipeline", "fold", "metric", "value", "status", "seconds", "row", "fault")


@dataclass(frozen=True)
class ResultRows:
    """A table of results in long form, with one score a row.

    `frame` has a column for the task's key, one for its target, and those of `_COLUMNS`. Pipelines
    and metrics are numbers, a status is a word and a fault is a message.
    """

    file: str
    frame: pd.DataFrame
    pipeline: Callable[[int], PipelineRecord]
    scales: Sequence[MetricScale]
    columns: Sequence[str]  # of a wide table, by pipeline

    @classmethod
    def of(
        cls,
        file: str,
        frame: pd.DataFrame,
        pipeline: Callable[[int], PipelineRecord],
        scales: Sequence[MetricScale],
        columns: Sequence[str] = (),
    ) -> Self:
        frame = frame.reset_index(drop=True).astype({"status": "category", "fault": "category"})
        for place, scale in enumerate(scales):
            check_scale(scale, frame["value"][frame["metric"] == place].to_numpy())
        return cls(file, frame, pipeline, scales, columns)

    def parts(
        self,
        task_of: Callable[[str, str], tuple[Task | ExternalTask, str]],
        statuses: Mapping[str, Status],
    ) -> list[SourcePart]:
        """`task_of` gives the task of a key and a target, with the origin of its protocol."""
        arrays = [self.frame[name].to_numpy() for name in _COLUMNS]

        def read(key: Any, rows: np.ndarray) -> Iterator[Item]:
            columns = [array[rows].tolist() for array in arrays]
            return self._read(partial(task_of, *key), statuses, columns)

        groups = self.frame.groupby(["task", "target"], sort=False, observed=True).indices
        return [
            SourcePart(f"{self.file}, task {key[0]!r}", partial(read, key, rows))
            for key, rows in groups.items()
        ]

    def _read(
        self,
        describe: Callable[[], tuple[Task | ExternalTask, str]],
        statuses: Mapping[str, Status],
        columns: Sequence[list[Any]],
    ) -> Iterator[Item]:
        by_pipeline: dict[int, _FoldScores] = {}
        for pipeline, fold, metric, value, word, seconds, row, fault in zip(*columns, strict=True):
            try:
                if fault:
                    raise PipeloreError(fault)
                status = statuses.get(word) or _status(word, statuses)
                found = by_pipeline.get(pipeline) or _FoldScores()
                found.add(fold, self.scales[metric], value, status, seconds, row)
                by_pipeline[pipeline] = found
            except PipeloreError as error:
                column = f", column {self.columns[pipeline]!r}" if self.columns else ""
                yield Rejected(f"{self.file}, row {row}{column}", str(error))
        if not by_pipeline:
            return
        by_pipeline = self._joined(by_pipeline)
        task, origin = describe()
        scales = [self.scales[metric] for metric in sorted(set(columns[2]) - {-1})]
        measured = {metric for found in by_pipeline.values() for metric, _ in found.scores}
        scale = _leading([each for each in scales if each.metric in measured] or scales, task)
        if isinstance(task, ExternalTask) and task.problem == "unknown":
            task = replace(task, problem=problem_implied_by(scale.metric))
        # Folds are counted and not matched, as seeds may differ from one pipeline to the next.
        folds = max(len(found.seconds) for found in by_pipeline.values())
        results = [
            found.result(self.pipeline(pipeline), folds, scale.metric)
            for pipeline, found in by_pipeline.items()
        ]
        yield Measured(task, external_protocol(origin, scale, folds), results)

    def _joined(self, by_number: Mapping[int, "_FoldScores"]) -> dict[int, "_FoldScores"]:
        """Join the folds of one pipeline whose rows differ only in such things as a seed."""
        joined: dict[int, _FoldScores] = {}
        repeats: dict[str, list[_FoldScores]] = {}
        for number, found in by_number.items():
            own = repeats.setdefault(self.pipeline(number).id, [])
            lacking = next((e for e in own if e.seconds.keys().isdisjoint(found.seconds)), None)
            if lacking:
                lacking.include(found)
            else:
                joined[number] = found
                own.append(found)
        return joined


def _status(word: str, statuses: Mapping[str, Status]) -> Status:
    if bare(word) not in statuses or not bare(word):
        raise PipeloreError(
            f"{word!r} is neither a number nor a status such as ok, failed, timeout or memout."
        )
    return statuses[bare(word)]


def _leading(scales: Sequence[MetricScale], task: Task | ExternalTask) -> MetricScale:
    qualities = task.qualities if isinstance(task, ExternalTask) else {}
    default = DEFAULT_METRICS.get(Qualities(qualities, task.problem).problem)
    return next((each for each in scales if default and each.metric == default.name), scales[0])


@dataclass(slots=True)
class _FoldScores:
    """The scores and seconds of one pipeline on one task, by fold."""

    scores: dict[tuple[str, int], tuple[float, int]] = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=dict)  # by fold
    unfinished_status: Status | None = None

    def add(
        self, fold: int, scale: MetricScale, value: float, status: Status, seconds: float, row: int
    ) -> None:
        if status != "complete":
            self.unfinished_status = status
        elif math.isfinite(value):
            score = scale.score(value)
            earlier, earlier_row = self.scores.setdefault((scale.metric, fold), (score, row))
            if earlier != score:
                raise PipeloreError(
                    f"It has another score for the same task and pipeline as row {earlier_row}. "
                    "Name the column that tells them apart: --column fold=NAME or setting=NAME."
                )
        self.seconds[fold] = seconds

    def include(self, other: Self) -> None:
        self.scores |= other.scores
        self.seconds |= other.seconds
        self.unfinished_status = self.unfinished_status or other.unfinished_status

    def result(self, pipeline: PipelineRecord, count: int, leading: str) -> ExternalResult:
        folds = [*sorted(self.seconds), *[-1] * (count - len(self.seconds))]
        scores = {
            metric: tuple(self.scores.get((metric, fold), (None,))[0] for fold in folds)
            for metric in dict.fromkeys(metric for metric, _ in self.scores)
        }
        seconds = float(sum(self.seconds.values()))
        if None not in scores.get(leading, (None,)):
            return ExternalResult(pipeline, "complete", scores, seconds)
        # Losing some folds, as to a machine that died, says little against the pipeline.
        status: Status = "partial" if scores else self.unfinished_status or "failed"
        return ExternalResult(
            pipeline, status, scores, seconds, "Reported" if status == "failed" else None
        )
