"""Turn the checked rows of requests into answers."""

import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipelore.errors import TooLargeError
from pipelore.predictor.input_checks import examine
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, ModelSet, known_labels_of, models_of, reader_of
from pipelore.predictor.outputs import Outputs
from pipelore.predictor.quick_rows import predict_plain_rows
from pipelore.predictor.reasons import effects_of
from pipelore.related.sources import KeptTables
from pipelore.tables.columns import parse_columns, with_known_spellings
from pipelore.tables.io.folders import DiskFolder
from pipelore.tables.io.limits import TableLimits, limited_to
from pipelore.tables.picture_columns import NewPictures

Row = dict[str, Any]
Columns = dict[str, list[Any]]

_MOST_ROWS_EXPLAINED = 100
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class ModelPredictor:
    def __init__(self, model: AnyModel, related: KeptTables, limits: TableLimits) -> None:
        """This unpickles the model, so one that does not work here fails before it is served."""
        self._model, self._related, self._limits = model, related, limits
        self._record, known = reader_of(model).record, known_labels_of(model)
        self._known = {e.name: known[e.name] for e in self._record.columns if e.name in known}
        for each in models_of(model):
            each.unpickle()
        self.columns = self._record.table_columns
        self._pictures = [each.name for each in self.columns if each.kind == "image"]
        related.prepare()

    def can_share_a_batch(self, row: Row) -> bool:
        """Whether its cells read the same beside any others, as `1.234` or `3/4/21` may not."""
        return not self._pictures and not any(
            each.notation is None and (each.kind == "numeric" or not _ISO_DATE.match(cell))
            for each in self.columns
            if each.kind in ("numeric", "date") and isinstance(cell := row[each.name], str)
        )

    def single_rows(self, rows: Sequence[Row], outputs: Outputs) -> list[Row]:
        """An answer for each row of another request, with only the notices that are its own."""
        columns, model = self._record.columns, outputs.fitted_to(self._model)
        if not (outputs.interval or outputs.explain) and (quick := predict_plain_rows(model, rows)):
            pairs = zip(models_of(model), quick, strict=True)
            parts = [_predictions(own, each.estimates, each.class_numbers) for own, each in pairs]
            answers = self._as_rows(parts)
            return self._with_notices(answers, dict.fromkeys(e for q in quick for e in q.unseen))
        with self._cells(rows) as (cells, given):
            features = with_known_spellings(columns, parse_columns(columns, cells), self._known)
            answers = self._answers(features, given, outputs)
        labels = (
            (row, name, label)
            for name in self._known
            for row, label in enumerate(features[name].tolist())
            if isinstance(label, str)
        )
        return self._with_notices(answers, labels)

    def _with_notices(
        self, answers: list[Row], labels: Iterable[tuple[int, str, str]]
    ) -> list[Row]:
        """`labels` has a row, a column and a label for each cell that may be new to the model."""
        notices: list[list[str]] = [[] for _ in answers]
        for row, name, label in labels:
            if name in self._known and label not in self._known[name]:
                said = f"Training never saw {label!r} in {name!r}. It counts as unknown."
                notices[row].append(said)
        return [each | {"notices": own} for each, own in zip(answers, notices, strict=True)]

    def batch(self, rows: Sequence[Row], outputs: Outputs) -> Row:
        if outputs.explain and len(rows) > _MOST_ROWS_EXPLAINED:
            raise TooLargeError(
                f"--explain takes {_MOST_ROWS_EXPLAINED} rows at most in a request."
            )
        with self._cells(rows) as (cells, given):
            new = examine(self._model, cells)
            answers = self._answers(new.features, given, outputs)
        return {"predictions": answers, "notices": [*new.notices, *map(str, new.findings)]}

    @contextmanager
    def _cells(self, rows: Sequence[Row]) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The rows with their pictures and joined columns, and as they were given."""
        given = pd.DataFrame(list(rows), dtype=object).infer_objects()
        for name in (e.name for e in self.columns if e.kind not in ("numeric", "boolean")):
            # Beside a null, a long whole number would be rounded as a float.
            if given[name].dtype.kind == "f":
                given[name] = pd.Series([row[name] for row in rows], dtype=object)
        with limited_to(self._limits), self._with_pictures(given) as cells:
            yield self._related.added_to(cells, ()), given

    @contextmanager
    def _with_pictures(self, given: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """A request holds the pictures themselves, so that it can name no file of the server."""
        if not self._pictures:
            yield given
            return
        with tempfile.TemporaryDirectory(prefix="pipelore-") as folder:
            named = given.copy()
            for number, name in enumerate(self._pictures):
                files = [f"{number}-{row}.png" if e else None for row, e in enumerate(given[name])]
                for file, content in zip(files, given[name], strict=True):
                    if file:
                        Path(folder, file).write_bytes(content)
                named[name] = pd.Series(files, dtype=object)
            yield NewPictures(self.columns).read(named, DiskFolder(Path(folder, "rows")))

    def _answers(self, features: pd.DataFrame, given: pd.DataFrame, outputs: Outputs) -> list[Row]:
        models = models_of(outputs.fitted_to(self._model))
        return self._as_rows([_of_a_target(each, features, given, outputs) for each in models])

    def _as_rows(self, parts: Sequence[Columns]) -> list[Row]:
        """`parts` has the answers' fields for each target."""
        by_target = [
            [dict(zip(each, row, strict=True)) for row in zip(*each.values(), strict=True)]
            for each in parts
        ]
        if not isinstance(self._model, ModelSet):
            return by_target[0]
        names = self._model.targets
        rows = zip(*by_target, strict=True)
        return [{"targets": dict(zip(names, own, strict=True))} for own in rows]


def _predictions(model: Model, estimates: np.ndarray, numbers: np.ndarray) -> Columns:
    if not (classes := list(map(str, model.record.classes))):
        return {"prediction": estimates.tolist()}
    return {
        "prediction": model.labels_of(numbers).tolist(),
        "probabilities": [dict(zip(classes, row, strict=True)) for row in estimates.tolist()],
    }


def _of_a_target(
    model: Model, features: pd.DataFrame, given: pd.DataFrame, outputs: Outputs
) -> Columns:
    parts = _predictions(model, *model.finished(features, given))
    if outputs.interval is not None and not model.record.classes:
        bounds = model.interval(features, given, outputs.interval)
        for name, values in zip(("lower", "upper"), bounds, strict=True):
            parts[name] = [None if math.isnan(each) else each for each in values.tolist()]
    if outputs.explain is not None:
        effects = effects_of(model, features, given)
        parts["reasons"] = [
            [
                {"column": name, "effect": effect}
                for name, effect in sorted(zip(effects, row, strict=True), key=lambda e: -abs(e[1]))
            ][: outputs.explain]
            for row in effects.to_numpy().tolist()
        ]
    return parts
