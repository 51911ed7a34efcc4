import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pipelore.errors import PipeloreError
from pipelore.ingest.sources.optuna_store import read_trials
from pipelore.tables.io.files import Upload
from pipelore.tables.io.limits import TableLimits, limited_to
from pipelore.tables.table import read_cells

optuna = pytest.importorskip("optuna")


def write_store(file, names=("churn",), direction="maximize"):
    def objective(trial):
        depth = trial.suggest_int("max_depth", 2, 9)
        trial.suggest_categorical("max_features", [None, "sqrt"])
        return 0.5 + depth / 20 + trial.suggest_float("ccp_alpha", 0, 0.01)

    for name in names:
        sampler = optuna.samplers.RandomSampler(0)
        study = optuna.create_study(
            storage=f"sqlite:///{file}", study_name=name, direction=direction, sampler=sampler
        )
        study.optimize(objective, n_trials=5)
    return study


@pytest.mark.slow
def test_a_store_is_read_as_its_trials_and_left_as_it_was(pipelore):
    study = write_store(file := Path("studies.db").resolve(), ["churn", "fraud"])
    before = file.read_bytes()
    for each in (file, Upload("studies.db", before)):
        table, directions, _ = read_trials(each)
        cells = read_cells(table).tail(5)
        assert directions == {"churn": "higher", "fraud": "higher"}
        assert cells["params_max_depth"].tolist() == [
            str(t.params["max_depth"]) for t in study.trials
        ]
        assert cells["value"].astype(float).tolist() == pytest.approx(
            [t.value for t in study.trials]
        )
    options = "--metric roc_auc --estimator DecisionTreeClassifier() --no-starter --json"
    report = pipelore(f"ingest runs studies.db {options}").json
    assert [each["name"] for each in report["task_list"]] == ["churn", "fraud"]
    assert (report["outcomes"], report["runnable"], file.read_bytes()) == (10, 5, before)


def test_another_database_and_a_cut_one_are_refused(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE runs (id)")
    with pytest.raises(PipeloreError, match="no Optuna store"):
        read_trials(file)
    with pytest.raises(PipeloreError, match="damaged"):
        read_trials(Upload("cut.db", file.read_bytes()[:150]))


@pytest.mark.slow
def test_each_study_keeps_its_own_direction(pipelore):
    write_store(file := Path("studies.db").resolve(), ["up"])
    write_store(file, ["down"], "minimize")
    both = optuna.create_study(
        storage=f"sqlite:///{file}", study_name="both", directions=["maximize", "minimize"]
    )
    both.optimize(lambda trial: (trial.suggest_int("max_depth", 2, 9), 1), n_trials=2)
    trials = read_trials(file)
    assert [trials.direction_of([name]) for name in ("up", "down")] == ["higher", "lower"]
    assert "'both' is left out" in trials.notices[0]
    command = "ingest runs studies.db --no-starter --json"
    assert "'up' maximises and 'down' minimises" in pipelore(f"{command} --direction higher").err
    report = pipelore(f"{command} --where experiment_name=down").json
    assert [each["name"] for each in report["task_list"]] == ["down"]
    with limited_to(TableLimits(rows=6)), pytest.raises(PipeloreError, match="limit of 6 rows"):
        read_trials(file)
