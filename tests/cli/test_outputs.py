"""No command writes over an input, or anywhere that it was not told to."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.samples import customers

RUN = "run customers.csv --target y --no-starter --only linear --trials 1"


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_an_input_is_never_written_over(pipelore, monkeypatch):
    monkeypatch.setenv("PIPELORE_GRAPH", "graph.csv")
    customers(seed=1).to_csv("held.csv", index=False)
    customers(seed=2).drop(columns="y").to_csv("new.csv", index=False)
    assert pipelore(f"{RUN} --validation held.csv --out model").status == 0
    shutil.copy("customers.csv", "copy.csv")
    for name in ("customers", "new", "graph"):
        Path(f"soft-{name}.csv").symlink_to(f"{name}.csv")
        Path(f"hard-{name}.csv").hardlink_to(f"{name}.csv")
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    linked = [
        f"{how}{name}.csv" for how in ("", "soft-", "hard-") for name in ("customers", "graph")
    ]
    parts = ["model/model.json", "model/pipeline.py", next(Path("model").glob("*/*.pkl.zst"))]
    others = ["new.csv", "soft-new.csv", "hard-new.csv", "model/../held.csv", "copy.csv"]
    for line in [
        *(f"predict model new.csv --out {out}" for out in [*linked, *parts, *others]),
        *(f"export --outcomes {out}" for out in linked),
        *(f"{RUN} --out {out}" for out in linked),
        "rerun model --out held.csv",
        "export both --outcomes both",
        f"{RUN} --graph same --out same",
    ]:
        reply = pipelore(line)
        assert reply.status == 2, line
        assert "Name another place" in reply.err, line
    assert {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()} == before

    everything = " ".join(f"--keep {name}" for name in customers().columns[:-1])
    for options in (everything, "--proba", ""):
        assert pipelore(f"predict model new.csv {options} --out model/mine.csv").status == 0


def test_a_second_run_says_where_the_first_model_went(pipelore):
    pipelore(RUN)
    second = pipelore(f"{RUN.replace('--target y', '--target spend')} --json")
    assert second.json["notices"][-1].endswith("pipelore-model-earlier-1.")
    assert second.json["notices"][-1] in second.err
    assert "yes" in pipelore("predict pipelore-model-earlier-1 customers.csv").out


def test_a_tilde_is_the_home_folder_in_every_path(pipelore, monkeypatch, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("PIPELORE_GRAPH", "~/graph.db")
    shutil.move("customers.csv", home)
    for line in [
        f"{RUN.replace('customers', '~/customers')} --out=~/model",
        "predict ~/model ~/customers.csv --out ~/new.csv",
        "runs ~/model",
        "rerun ~/model --table ~/customers.csv --out ~/again",
        "export ~/all.jsonl.gz --outcomes ~/outcomes.csv",
        "ingest snapshot ~/all.jsonl.gz --no-starter --graph ~/other.db",
    ]:
        assert pipelore(line).status == 0, line
    assert not list(Path().iterdir())
    assert (home / "again" / "report.html").exists()


def test_a_dry_run_writes_nothing(pipelore, monkeypatch, tmp_path):
    Path("results.csv").write_text("task,model,auc\na,LogisticRegression(),0.8\na,keras,0.7\n")
    Path("tasks.csv").write_text("table,target\ncustomers.csv,y\n")
    pipelore("ingest runs results.csv --no-starter")
    pipelore("export all.jsonl.gz")
    for name in ("PIPELORE_GRAPH", "PIPELORE_CACHE", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name / "new"))
    before = set(tmp_path.rglob("*"))
    for source in ("runs results.csv", "tasks tasks.csv", "snapshot all.jsonl.gz"):
        assert pipelore(f"ingest {source} --dry-run").out.startswith("Would add")
        assert set(tmp_path.rglob("*")) == before, source


@pytest.mark.slow
def test_a_model_that_is_too_slow_is_saved_but_replaces_none(pipelore):
    assert pipelore(f"{RUN} --max-latency 60000 --json").json["status"] == "complete"
    reply = pipelore(f"{RUN} --max-latency 0.001 --json")
    result = json.loads(reply.out)
    assert (reply.status, result["status"]) == (3, "too_slow")
    assert result["latency"] > 0.001
    assert "TOO SLOW" in pipelore(f"{RUN} --max-latency 0.001 --out other").out
    for folder in ("pipelore-model", "pipelore-model-earlier-1"):
        assert pipelore(f"predict {folder} customers.csv").status == 0
