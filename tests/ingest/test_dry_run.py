"""A dry run counts what the real one adds, and creates and changes no file."""

import os
from pathlib import Path

import optuna
import pytest

from pipelore import record_study
from pipelore.pipelines.catalog import catalog
from tests.ingest.samples import write_scenario
from tests.samples import customers

SNAPSHOT = Path(__file__).parents[1] / "released" / "format-1" / "snapshot.jsonl.gz"


def files():
    folders = Path.cwd(), Path(os.environ["PIPELORE_GRAPH"]).parent
    return {p: p.is_file() and p.read_bytes() for folder in folders for p in folder.rglob("*")}


@pytest.mark.parametrize(
    "source", ["runs results.csv", "aslib .", "tasks tasks.csv", f"snapshot {SNAPSHOT}"]
)
def test_a_dry_run_of_each_command_writes_nothing(pipelore, source, monkeypatch):
    monkeypatch.setattr(
        "pipelore.ingest.solver.catalog", lambda problem, kinds: catalog(problem)[:1]
    )
    Path("results.csv").write_text("dataset,method,auc\nchurn,forest,0.8\n")
    Path("tasks.csv").write_text("table,target\ncustomers.csv,y\n")
    write_scenario(Path())
    command = f"ingest {source} --no-starter --json"

    def dry_run():
        before = files()
        outcomes = pipelore(f"{command} --dry-run").json["outcomes"]
        assert files() == before
        return outcomes

    assert dry_run() == pipelore(command).json["outcomes"] > 0
    assert dry_run() == 0


def test_a_stored_optuna_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = optuna.create_study(storage="sqlite:///optuna.db", direction="maximize")
    study.optimize(lambda trial: trial.suggest_float("share", 0.5, 1), n_trials=2)
    before, options = files(), {"metric": "roc_auc", "starter": False, "budget": 0}
    assert record_study(study, customers(), "y", dry_run=True, **options).outcomes == 2
    assert files() == before
    assert record_study(study, customers(), "y", **options).outcomes == 2
    assert files()[tmp_path / "optuna.db"] == before[tmp_path / "optuna.db"]
