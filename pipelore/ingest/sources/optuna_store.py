"""Read an Optuna store in a SQLite file, as the table that `trials_dataframe` would give."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.ingest.translate.metrics import Direction
from pipelore.tables.io.files import File, Upload
from pipelore.tables.io.limits import check_bytes

_SQLITE = b"SQLite format 3\0"
_TABLES = {"studies", "study_directions", "trials", "trial_params", "trial_values"}
_TRIALS = """
    SELECT trial_id, study_name AS experiment_name, number, state, value, direction
    FROM trials JOIN studies USING (study_id) JOIN study_directions USING (study_id)
    LEFT JOIN trial_values USING (trial_id, objective) ORDER BY trial_id
"""
_PARAMETERS = "SELECT trial_id, param_name, param_value, distribution_json FROM trial_params"


class Trials(NamedTuple):
    table: Upload
    direction: Direction | None  # if all the studies have the same


def is_a_database(file: File) -> bool:
    if isinstance(file, Upload):
        return file.data.startswith(_SQLITE)
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        return opened.read(len(_SQLITE)) == _SQLITE


def read_trials(file: File) -> Trials:
    """Each study is a task of its own name."""
    try:
        with closing(_opened(file)) as store:
            listed = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            if not _TABLES.issubset(name for (name,) in listed):
                raise PipeloreError(
                    f"{file.name} is a database, but no Optuna store. If it is MLflow's, ingest it "
                    "as that."
                )
            trials = pd.read_sql(_TRIALS, store, index_col="trial_id")
            drawn: dict[str, dict[int, str]] = {}
            for trial, name, number, distribution in store.execute(_PARAMETERS):
                drawn.setdefault(f"params_{name}", {})[trial] = str(_value(number, distribution))
    except (sqlite3.Error, pd.errors.DatabaseError, ValueError, LookupError, TypeError) as error:
        raise PipeloreError(f"The Optuna store {file.name} is damaged: {error}") from error
    if trials.index.has_duplicates:
        raise PipeloreError("A study with several objectives has no one ranking to keep.")
    if not drawn:
        raise PipeloreError(f"The Optuna store {file.name} holds no trial with parameters.")
    directions = set(trials.pop("direction"))
    known: dict[frozenset[str], Direction] = {
        frozenset({"MAXIMIZE"}): "higher",
        frozenset({"MINIMIZE"}): "lower",
    }
    table = trials.join(pd.DataFrame(drawn)).to_csv(index=False).encode()
    return Trials(Upload(f"{Path(file.name).stem}.csv", table), known.get(frozenset(directions)))


def _opened(file: File) -> sqlite3.Connection:
    """A copy in memory, so that the user's file is neither locked nor changed."""
    copy = sqlite3.connect(":memory:")
    if isinstance(file, Upload):
        # Bytes 18 and 19 may ask for a write-ahead log, which a database in memory cannot have.
        copy.deserialize(file.data[:18] + b"\1\1" + file.data[20:])
        return copy
    check_bytes(file.name, file.stat().st_size)
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as stored:
        stored.backup(copy)
    return copy


def _value(number: float, distribution: str) -> Any:
    """Optuna stores every parameter as a float: for a category, its place among the choices."""
    described = json.loads(distribution)
    if "choices" in described["attributes"]:
        return described["attributes"]["choices"][int(number)]
    return int(number) if described["name"].startswith("Int") else number
