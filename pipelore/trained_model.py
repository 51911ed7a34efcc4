"""`pipelore.load`: a trained model in Python, whichever interface made it."""

import io
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.executor.keywords import check_keywords
from pipelore.option_names import TRAINED_MODEL
from pipelore.paths import expanded
from pipelore.predictor.loading import SavedModel, load_saved
from pipelore.predictor.model import ModelRecord
from pipelore.predictor.model_set import AnyModel, ModelSet, models_of, reader_of
from pipelore.predictor.new_rows import RowReader, TableReading
from pipelore.predictor.outputs import Outputs
from pipelore.predictor.python_rows import as_table, with_targets
from pipelore.predictor.quick_rows import QuickPrediction, predict_one_row
from pipelore.predictor.storage import OUT_OF_FOLD_FILE, check_destination
from pipelore.related.sources import KeptTables, Related
from pipelore.tasks.operating_point import OperatingPoint

if TYPE_CHECKING:
    from pipelore.compact.documents import Compacted
    from pipelore.monitoring.documents import ModelScore

FileName = str | os.PathLike[str]


def load(folder: FileName, *, related: Related = ()) -> "TrainedModel":
    """Open a model folder, or the zip of one. It holds pickles, so it must be trusted.

    `related` tables are read once, and serve every later prediction.
    """
    check_keywords({"related": related})
    if not isinstance(folder, str | os.PathLike):
        raise PipeloreError(f"folder must be a path, not a {type(folder).__name__}.")
    saved = load_saved(expanded(folder))
    return TrainedModel(saved, KeptTables(reader_of(saved.model).record.related, related))


class TrainedModel:
    """Predicts, explains, is scored on new rows and is refitted. `pipelore.load` gives one.

    Rows are a frame, a file's path, a dict for one row, a list of dicts, or an array whose columns
    are in the order of training. With several targets each attribute is a dict by target, and each
    prediction a frame with the columns that `pipelore predict` gives.
    """

    def __init__(self, saved: SavedModel, related: KeptTables) -> None:
        self._saved, self._related = saved, related

    def __repr__(self) -> str:
        return f"<TrainedModel of {', '.join(map(repr, self.targets))}, run {self.run}>"

    @property
    def run(self) -> str:
        """The id of the run that made it."""
        return self._model.record.run

    @property
    def targets(self) -> list[str]:
        return [each.record.target for each in models_of(self._model)]

    @property
    def columns(self) -> dict[str, str]:
        """The kind of each column that new rows must have."""
        return {each.name: each.kind for each in reader_of(self._model).record.table_columns}

    @property
    def classes_(self) -> Any:
        """The labels, sorted, or None for a regression."""
        return self._by_target(lambda e: np.sort(np.array(e.classes)) if e.classes else None)

    @property
    def metric_(self) -> Any:
        return self._by_target(lambda each: each.scorer.label if each.scorer else each.metric)

    @property
    def score_(self) -> Any:
        """The score that its run said to expect on new rows."""
        return self._by_target(lambda each: each.score)

    @property
    def interval_(self) -> Any:
        return self._by_target(lambda each: each.interval)

    @property
    def threshold_(self) -> Any:
        """The probability from which a row is called positive. None unless it is binary."""
        return self._by_target(lambda each: each.threshold)

    @property
    def operating_point_(self) -> OperatingPoint | dict[str, OperatingPoint | None] | None:
        """What to expect at that threshold, and the trade-off with others."""
        return self._by_target(lambda each: each.operating_point)

    @property
    def importance_(self) -> Any:
        """A frame by column, the most important first: the `rise` of the loss, and its `margin`."""
        names = ["column", "rise", "margin"]
        return self._by_target(
            lambda each: pd.DataFrame(map(vars, each.importance), columns=names).set_index("column")
        )

    @cached_property
    def out_of_fold_(self) -> pd.DataFrame | None:
        """The predictions that gave `score_`. The index has the rows' positions in training."""
        if not isinstance(content := self._saved.artifacts.get(OUT_OF_FOLD_FILE), bytes):
            return None
        table = pd.read_parquet(io.BytesIO(content))
        return table.set_axis(table.pop("row").to_numpy() - 1)

    def predict(self, X: Any, *, threshold: float | None = None, related: Related = ()) -> Any:
        """A label or a value for each row. A `threshold` overrules the model's own."""
        if threshold is None and (quick := self._one_row(X, related)):
            model = models_of(self._model)[0]
            return model.labels_of(quick.class_numbers) if model.record.classes else quick.estimates
        table = self._table(X, related, threshold=threshold)
        return table if isinstance(self._model, ModelSet) else table["prediction"].to_numpy()

    def predict_proba(self, X: Any, *, related: Related = ()) -> Any:
        """The probability of each class, in the order of `classes_`."""
        if isinstance(self._model, ModelSet):
            return self._table(X, related, proba=True)
        classes = self._model.record.classes
        quick = self._one_row(X, related) if classes else None
        estimates = quick.estimates if quick else self._table(X, related, proba=True).to_numpy()
        return estimates[:, np.argsort(np.array(classes))]

    def predict_interval(
        self, X: Any, level: float = 0.9, *, related: Related = ()
    ) -> pd.DataFrame:
        """`lower` and `upper`, between which the share `level` of the true values should lie."""
        return self._table(X, related, are_extras=True, interval=level)

    def explain(self, X: Any, top: int = 3, *, related: Related = ()) -> pd.DataFrame:
        """Each row's `top` reasons: a column in `reason_1`, its effect in `effect_1`, and so on."""
        return self._table(X, related, are_extras=True, explain=top)

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        metric: str | None = None,
        related: Related = (),
        remember: bool = False,
        graph: FileName | None = None,
    ) -> "ModelScore":
        """Score it on new rows, as `pipelore score` does. Without `y`, `X` has the target too.

        With `remember`, the result is written to the graph.
        """
        from pipelore import model_service

        check_keywords({"graph": graph})
        with TRAINED_MODEL.in_errors():
            reader = self._reader(self._labelled(X, y), related)
            scored = model_service.score(self._saved, reader, metric, graph=graph, write=remember)
        return TRAINED_MODEL.reword(scored)

    def refit(
        self,
        X: Any,
        y: Any = None,
        *,
        budget: float | None = None,
        related: Related = (),
        remember: bool = False,
        graph: FileName | None = None,
        n_jobs: int | None = None,
    ) -> "TrainedModel":
        """A new model with the same features and pipelines, trained on these rows alone."""
        from pipelore import model_service
        from pipelore.autologging import without_autologging
        from pipelore.executor.options import RunOptions

        check_keywords({"graph": graph, "n_jobs": n_jobs, "related": related})
        with TRAINED_MODEL.in_errors(), without_autologging():
            related = self._related.updated(related)
            finished = model_service.refit(
                self._saved,
                self._labelled(X, y),
                TableReading(related=related),
                RunOptions(budget=budget, write=remember),
                started=time.monotonic(),
                graph=graph,
                workers=n_jobs,
                signals=[signal.SIGINT],
            )
        _warn(finished.results.notices)
        model = finished.results.model
        kept = KeptTables(reader_of(model).record.related, related)
        return TrainedModel(SavedModel(model, finished.artifacts), kept)

    def compact(
        self, X: Any, out: FileName, *, test: Any = None, related: Related = ()
    ) -> "Compacted":
        """Distil it into the ONNX file `out`, on rows like `X`. `test` has new labelled rows."""
        from pipelore import model_service

        with TRAINED_MODEL.in_errors():
            reader = self._reader(as_table(X, self._saved), related)
            checked = None if test is None else self._reader(as_table(test, self._saved), related)
            made = model_service.compact(self._saved, reader, checked, expanded(out))
        _warn(made.not_exported)
        return TRAINED_MODEL.reword(made)

    def save(self, folder: FileName) -> None:
        """Write a model folder. An earlier model there is treated as `pipelore run` treats it."""
        with TRAINED_MODEL.in_errors():
            moved = check_destination(Path(folder)).save(*self._saved)
        _warn(filter(None, [moved]))

    def log_to_mlflow(self, name: str = "model", **options: Any) -> Any:
        """Log it as an MLflow `pyfunc` model. `options` go to `mlflow.pyfunc.log_model`."""
        from pipelore.mlflow_flavor import log_model

        return log_model(self._saved, name, self._related.updated(()), **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return TrainedModel, (self._saved, self._related)

    @property
    def _model(self) -> AnyModel:
        return self._saved.model

    def _by_target(self, value_of: Callable[[ModelRecord], Any]) -> Any:
        records = [each.record for each in models_of(self._model)]
        values = {each.target: value_of(each) for each in records}
        return values if isinstance(self._model, ModelSet) else values[records[0].target]

    def _labelled(self, X: Any, y: Any) -> Any:
        table = as_table(X, self._saved)
        return table if y is None else with_targets(table, y, self.targets)

    def _reader(self, table: Any, related: Related) -> RowReader:
        check_keywords({"related": related})
        return RowReader(self._model, table, TableReading(related=related), self._related)

    def _one_row(self, X: Any, related: Related) -> QuickPrediction | None:
        if (
            related
            or isinstance(self._model, ModelSet)
            or not (found := predict_one_row(self._model, X))
        ):
            return None
        _warn(found[0].notices, stacklevel=4)
        return found[0]

    def _table(
        self, X: Any, related: Related, *, are_extras: bool = False, **wanted: Any
    ) -> pd.DataFrame:
        with TRAINED_MODEL.in_errors():
            outputs, reader = Outputs(**wanted), self._reader(as_table(X, self._saved), related)
            model, made = (
                outputs.fitted_to(self._model),
                outputs.extras if are_extras else outputs.table,
            )
            parts = [made(model, chunk.features, chunk.given) for chunk in reader.chunks()]
        notices, findings = reader.remarks()
        _warn([*notices, *map(str, findings)], stacklevel=4)
        table = pd.concat(parts, ignore_index=True)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table


def _warn(notices: Iterable[str], stacklevel: int = 3) -> None:
    for notice in notices:
        warnings.warn(TRAINED_MODEL.reword(notice), stacklevel=stacklevel)
