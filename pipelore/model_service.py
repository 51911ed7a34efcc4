"""The steps of scoring, refitting and distilling a saved model, which all interfaces share."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelore import service
from pipelore.errors import GraphError, PipeloreError
from pipelore.executor.options import RunOptions
from pipelore.paths import atomic_write

if TYPE_CHECKING:
    from pipelore.compact.documents import Compacted
    from pipelore.kg.store import Store
    from pipelore.metalearn.graph.opening import Location
    from pipelore.monitoring.documents import ModelScore
    from pipelore.monitoring.scoring import TargetScore
    from pipelore.predictor.loading import SavedModel
    from pipelore.predictor.new_rows import RowReader, TableReading
    from pipelore.tables.table import TableSource
    from pipelore.tasks.task_set import TaskSet


def score(
    saved: "SavedModel",
    reader: "RowReader",
    metric: str | None = None,
    *,
    write: bool,
    graph: "Location" = None,
    store: "Store | None" = None,
) -> "ModelScore":
    """Score the model on the reader's rows. A server gives its open `store` in place of `graph`."""
    from pipelore.executor.results.saved_run import runs_in
    from pipelore.monitoring.scoring import as_one, score_targets
    from pipelore.predictor.model_set import ModelSet

    scored = score_targets(saved.model, runs_in(saved.artifacts), reader, metric)
    is_several = isinstance(saved.model, ModelSet)
    document = as_one(scored, reader.reading_notices(), is_several=is_several)
    if not write or any(each.rows.are_training_rows for each in scored):
        return document
    if trouble := _write(scored, graph, store):
        return replace(document, notices=[*document.notices, trouble])
    return replace(document, written=True)


def refit(
    saved: "SavedModel",
    table: "TableSource",
    reading: "TableReading",
    options: RunOptions,
    *,
    on_read: Callable[["TaskSet"], None] = lambda tasks: None,
    **setting: Any,
) -> service.FinishedRun:
    """Train the model's features and pipelines on `table`. `setting` is as for `service.run`."""
    from pipelore.executor.refitting import options_to_refit, tasks_to_refit
    from pipelore.executor.results.saved_run import runs_in

    runs = runs_in(saved.artifacts)

    def read() -> "TaskSet":
        on_read(tasks := tasks_to_refit(saved.model, runs, table, reading))
        return tasks

    return service.run(read, options_to_refit(saved.model, runs, options), **setting)


def compact(
    saved: "SavedModel",
    reader: "RowReader",
    test: "RowReader | None",
    out: Path,
    on_step: Callable[[str], None] = lambda step: None,
) -> "Compacted":
    """Distil the model on the reader's rows, and write the ONNX file `out`."""
    from pipelore.compact.distillation import distil
    from pipelore.executor.results.saved_run import runs_in

    if out.suffix.lower() != ".onnx":
        raise PipeloreError(f"--out must end in .onnx, but it is {out}.")
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        raise PipeloreError(f"Cannot write to {out}. Choose another --out.")
    content, made = distil(saved.model, runs_in(saved.artifacts), reader, test, on_step)
    try:
        with atomic_write(out) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise PipeloreError(f"Cannot write to {out}: {error.strerror}.") from error
    return replace(made, file=str(out))


def _write(scored: "list[TargetScore]", graph: "Location", store: "Store | None") -> str | None:
    """Write the scores, or say why that failed. The user gets them either way."""
    from pipelore.kg.location import open_store
    from pipelore.monitoring.recording import record_scores

    try:
        opened: AbstractContextManager[Store] = nullcontext(store) if store else open_store(graph)
        with opened as own:
            if record_scores(own, scored):
                return None
    except GraphError as error:
        return f"The score was not written. {error}"
    return (
        "The score was not written, as the graph does not hold the run that made this model. Name "
        "the right one with --graph."
    )
