"""Log a model to MLflow as a `pyfunc`. Logged models name this module, so it is never moved."""

import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from pipelore.errors import PipeloreError, listed, require_extra
from pipelore.predictor.loading import SavedModel, load_saved
from pipelore.predictor.model_set import ModelSet, models_of, reader_of
from pipelore.predictor.new_rows import RowReader, TableReading
from pipelore.predictor.outputs import Outputs
from pipelore.predictor.python_rows import as_table
from pipelore.predictor.storage import RUN_FILE, save_model
from pipelore.related.sources import KeptTables
from pipelore.related.values import needed_tables
from pipelore.tables.table import TableSource, read_cells

_MODEL, _RELATED = "model", "related"
# MLflow wants a default of the right type for each parameter. These stand for "not given".
_UNSET = {"proba": False, "threshold": -1.0, "interval": 0.0, "explain": 0}


def log_model(
    saved: SavedModel, name: str, related: Mapping[str, TableSource], **options: Any
) -> Any:
    """Log it in the active run, or in a new one, with the related tables that it needs."""
    require_extra("mlflow")
    import mlflow
    from mlflow.models import ModelSignature
    from mlflow.types import ParamSchema, ParamSpec

    record = reader_of(saved.model).record
    needed = needed_tables(record.related) if record.related else []
    if lacking := [table for table in needed if table not in related]:
        raise PipeloreError(f"The model needs {listed(lacking)} to predict. Give --related.")
    types = {bool: "boolean", float: "double", int: "long"}
    params = [ParamSpec(key, types[type(unset)], unset) for key, unset in _UNSET.items()]
    pins = {"pipelore": version("pipelore")} | record.libraries
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "pipelore", _RELATED)).mkdir(parents=True)
        for number, table in enumerate(needed):
            read_cells(related[table]).to_pickle(folder / f"{number}.pkl")
        kept = {key: each for key, each in saved.artifacts.items() if key == RUN_FILE}
        save_model(saved.model, folder.parent / _MODEL, kept)
        defaults = {
            # It has no schema of inputs, which would refuse whole numbers in a column of floats.
            "signature": ModelSignature(params=ParamSchema(params)),
            "pip_requirements": [f"{key}=={pin}" for key, pin in pins.items() if key != "python"],
            "metadata": {"run": saved.model.record.run, "scores": _scores(saved)},
        }
        return mlflow.pyfunc.log_model(
            name=name, loader_module=__name__, data_path=str(folder.parent), **defaults | options
        )


def _scores(saved: SavedModel) -> dict[str, dict[str, float | None]]:
    return {e.record.target: {e.record.metric: e.record.score} for e in models_of(saved.model)}


class _Pyfunc:
    def __init__(self, folder: Path) -> None:
        self._saved = load_saved(folder / _MODEL)
        plan = reader_of(self._saved.model).record.related
        names = enumerate(needed_tables(plan) if plan else ())
        tables = {name: pd.read_pickle(folder / _RELATED / f"{at}.pkl") for at, name in names}
        self._related = KeptTables(plan, tables)

    def predict(self, model_input: Any, params: Mapping[str, Any] | None = None) -> Any:
        """An array of predictions or, with `params`, the columns of `pipelore predict`."""
        wanted = {key: each for key, each in (params or {}).items() if each != _UNSET.get(key)}
        if isinstance(model_input, str):  # a request to MLflow's server must not name a file there
            raise PipeloreError("Give rows, and not a text.")
        outputs, model = Outputs(**wanted), self._saved.model
        reader = RowReader(model, as_table(model_input, self._saved), TableReading(), self._related)
        model = outputs.fitted_to(model)
        parts = (outputs.table(model, each.features, each.given) for each in reader.chunks())
        table = pd.concat(parts, ignore_index=True)
        is_plain = table.columns.tolist() == ["prediction"] and not isinstance(model, ModelSet)
        return table["prediction"].to_numpy() if is_plain else table


def _load_pyfunc(path: str) -> _Pyfunc:
    """MLflow calls this, under this name."""
    return _Pyfunc(Path(path))
