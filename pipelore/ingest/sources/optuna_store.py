"""Read an Optuna store in a SQLite file, as the table that `trials_dataframe` would give."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.ingest.translate.metrics import Direction
from pipelore.tables.io.files import File, Upload
from pipelore.tables.io.limits import check_bytes, check_shape, limits_in_force

_SQLITE = b"SQLite format 3\0"
_TABLES = {"studies", "study_directions", "trials", "trial_params", "trial_values"}
_TRIALS = """
    SELECT trial_id, study_name AS experiment_name, number, state, value, direction, objective
    FROM trials JOIN studies USING (study_id) JOIN study_directions USING (study_id)
    LEFT JOIN trial_values USING (trial_id, objective) LIMIT ?
"""
_DIRECTIONS: dict[str, Direction] = {"MAXIMIZE": "higher", "MINIMIZE": "lower"}
_PARAMETERS = "SELECT trial_id, param_name, param_value, distribution_json FROM trial_params"


class Trials(NamedTuple):
    table: Upload
    directions: dict[str, Direction]  # by study
    notices: list[str]

    def direction_of(self, studies: Iterable[str]) -> Direction | None:
        """One `value` column has one meaning, so studies that disagree must come in apart."""
        found = {self.directions[name]: name for name in studies if name in self.directions}
        if len(found) > 1:
            raise PipeloreError(
                f"The study {found['higher']!r} maximises and {found['lower']!r} minimises, so "
                "their values measure different things. Take one kind at a time with --where, as "
                f"in {'experiment_name=' + found['higher']!r}."
            )
        return next(iter(found), None)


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
            if not names_in(store, "table") >= _TABLES:
                raise PipeloreError(
                    f"{file.name} is a database, but no Optuna store. If it is MLflow's, ingest it "
                    "as that."
                )
            most = limits_in_force().rows + 1
            trials = pd.read_sql(_TRIALS, store, "trial_id", params=(most,)).sort_index()
            drawn: dict[str, dict[int, str]] = {}
            for trial, name, number, distribution in store.execute(_PARAMETERS):
                drawn.setdefault(f"params_{name}", {})[trial] = str(_value(number, distribution))
    except (sqlite3.Error, pd.errors.DatabaseError, ValueError, LookupError, TypeError) as error:
        raise PipeloreError(f"The Optuna store {file.name} is damaged: {error}") from error
    check_shape(file.name, max(len(trials), len(set().union(*drawn.values()))), len(drawn))
    studies = trials["experiment_name"]
    several = studies[trials.pop("objective") != 0].unique().tolist()
    notices = [
        f"The study {name!r} is left out: with several objectives it has no one ranking."
        for name in several
    ]
    trials = trials[~studies.isin(several)]
    if trials.empty or not drawn:
        lack = f"The Optuna store {file.name} holds no trial with parameters and one objective."
        raise PipeloreError(lack)
    told = zip(trials["experiment_name"], trials.pop("direction"), strict=True)
    directions = {study: _DIRECTIONS[word] for study, word in told if word in _DIRECTIONS}
    table = trials.join(pd.DataFrame(drawn)).to_csv(index=False).encode()
    return Trials(Upload(f"{Path(file.name).stem}.csv", table), directions, notices)


def names_in(database: sqlite3.Connection, kind: str) -> set[str]:
    """The names of its tables or of its views."""
    listed = database.execute("SELECT lower(name) FROM sqlite_master WHERE type = ?", [kind])
    return {name for (name,) in listed}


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
