import os
import sys
from pathlib import Path

import pytest

from tests.samples import customers

RUN = "run customers.csv --target y --no-starter --only linear --trials 1 --json"


@pytest.mark.slow
def test_runs_are_listed_compared_and_repeated(pipelore):
    assert pipelore("runs --no-starter").out == "No runs yet.\n"
    first = pipelore(f"{RUN} --out first").json
    second = pipelore(f"{RUN} --seed 1 --drop age --no-write --out second").json
    [listed] = pipelore("runs --json").json["runs"]
    assert (listed["id"], listed["interval"]) == (first["run"], first["interval"])
    assert first["verdicts"][0] in " ".join(pipelore(f"runs {first['run'][:5]}").out.split())

    listed = pipelore(f"runs {first['run']} second --json").json["differences"]
    differences = {each["fact"]: [each["first"], each["second"]] for each in listed}
    assert (differences["seed"], differences["drop"]) == (["0", "1"], [None, "age"])
    assert "fingerprint" not in differences

    assert pipelore(f"rerun {first['run']}").out.startswith("Confirmed: all 6 scores")
    predictions = [pipelore(f"predict {f} customers.csv").out for f in ("first", "pipelore-rerun")]
    assert predictions[0] == predictions[1]
    customers(seed=1).to_csv("other.csv", index=False)
    reply = pipelore("rerun second --table other.csv")
    assert reply.status == 1
    assert "The cells of 'spend' have changed" in reply.out
    assert pipelore(f"rerun {second['run']}").status == 2


def test_a_leak_is_told_at_once_and_its_task_is_no_evidence(pipelore):
    customers("regression").assign(invoice=lambda rows: 2 * rows["y"]).to_csv("a.csv", index=False)
    leaky = "run a.csv --target y --no-starter --only linear --trials 2"
    reply = pipelore(leaky)
    assert reply.err.splitlines()[0].startswith("LEAK")
    assert "--drop invoice" in " ".join(reply.out.split())
    recommend = "recommend customers.csv --target spend --only linear --json"
    assert pipelore(recommend).json["past_tasks"] == 0
    pipelore(f"{leaky} --drop invoice")
    assert pipelore(recommend).json["past_tasks"] == 1


def test_predict_names_the_columns_that_have_drifted(pipelore):
    pipelore(RUN)
    assert pipelore("predict pipelore-model customers.csv --json").json["findings"] == []
    customers(seed=1).assign(age=lambda rows: 12 * rows["age"]).to_csv("new.csv", index=False)
    assert "'age' differs from the training table" in pipelore("predict pipelore-model new.csv").err


@pytest.mark.slow
def test_a_rerun_in_place_keeps_the_report(pipelore):
    pipelore(RUN)
    report = Path("pipelore-model/report.html").read_bytes()
    assert pipelore("rerun pipelore-model --out pipelore-model").status == 0
    assert Path("pipelore-model/report.html").read_bytes() == report


def test_a_fault_in_the_report_does_not_cost_the_model(pipelore, monkeypatch):
    monkeypatch.setattr("pipelore.explaining.artifacts.report_of", lambda *_, **__: 1 / 0)
    with pytest.warns(RuntimeWarning, match="goes on without report.html"):
        assert pipelore(RUN).status == 0
    assert pipelore("predict pipelore-model customers.csv").status == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_path_that_is_no_unicode(pipelore):
    Path("customers.csv").rename(name := os.fsdecode(b"caf\xe9.csv"))
    assert pipelore(RUN.replace("customers.csv", name)).json["task"]["name"] == "caf\ufffd:y"
