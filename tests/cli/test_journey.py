"""The main path from a CSV file, on each store."""

import io
import os
from pathlib import Path

import pandas as pd
import pytest

from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import catalog
from tests.samples import customers

EXAMPLE = Path(__file__).parents[2] / "data" / "lending_club.csv"


def test_from_a_table_to_a_model_and_a_memory_of_it(pipelore, graph_location, monkeypatch):
    monkeypatch.setenv("PIPELORE_GRAPH", graph_location)
    before = pipelore("stats --json").json
    recommended = pipelore("recommend customers.csv --target y --top 3 --json").json
    assert recommended["task"]["columns"] == {
        "spend": "numeric",
        "age": "numeric",
        "plan": "categorical",
        "active": "boolean",
        "joined": "date",
        "y": "boolean",
    }
    assert len({each["pipeline"] for each in recommended["recommendations"]}) == 3
    for each in recommended["recommendations"]:
        assert each["expected_seconds"] > 0
        assert 0 < sum(evidence["weight"] for evidence in each["evidence"]) <= 1.01
    assert pipelore("stats --json").json == before

    run = pipelore("run customers.csv --target y --trials 4 --out model --json").json
    assert run["task"] == recommended["task"]
    assert run["score"] > 0.9
    assert [trial["status"] for trial in run["trials"]] == ["complete"] * 4
    assert recommended["recommendations"][0]["pipeline"] in {t["pipeline"] for t in run["trials"]}
    after = pipelore("stats --json").json
    assert (after["tasks"] - before["tasks"], after["outcomes"] - before["outcomes"]) == (1, 4)

    customers(seed=1).to_csv("new.csv", index=False)
    predicted = pd.read_csv(io.StringIO(pipelore("predict model new.csv --keep y").out))
    assert (predicted["prediction"] == predicted["y"]).mean() > 0.85
    assert pipelore("predict model new.csv --proba --out p.csv").out == ""
    assert pd.read_csv("p.csv")[["no", "yes"]].sum(axis=1).round(6).tolist() == [1] * 200

    customers().sample(frac=0.7, random_state=0).to_csv("sample.csv", index=False)
    [first] = pipelore("recommend sample.csv --target y --top 1 --json").json["recommendations"]
    assert first["evidence"][0]["task"] == run["task"]["id"]


@pytest.mark.neo4j
def test_both_stores_recommend_alike(pipelore, neo4j_location):
    on_each = [
        pipelore(f"recommend '{EXAMPLE}' --target Class --top 10 --json --graph {graph}").json
        for graph in ("graph.db", neo4j_location)
    ]
    assert on_each[0] == on_each[1]
    assert on_each[0]["past_tasks"] >= 100


def test_an_empty_graph_gives_the_default_order_and_says_so(pipelore):
    reply = pipelore("recommend customers.csv --target y --no-starter --json")
    recommended = [each["pipeline"] for each in reply.json["recommendations"]]
    assert recommended == [pipeline.id for pipeline in catalog("binary")[:5]]
    assert "default order" in reply.err
    assert pipelore("stats --json").json["tasks"] == 0


@pytest.mark.slow
def test_people_are_shown_what_was_decided(pipelore):
    frame = customers().assign(customer_id=range(500, 700))
    frame.rename(columns={"plan": "[bold]plan\x1b[2J"}).to_csv("customers.csv", index=False)
    shown = pipelore("run customers.csv --target y --drop age --trials 2 --no-starter").out
    for line in (
        "customers:y: binary, positive class 'yes', 200 rows, judged by ROC AUC",
        "categorical: [bold]plan\\x1b[2J",
        "dropped: age",
        "identifier, left out: customer_id",
        "Model     pipelore-model",
    ):
        assert line in shown
    shown = pipelore("recommend customers.csv --target y --top 1").out
    words = " ".join(shown.split())
    assert "1st of 2 100% your customers:y (an earlier version; measured in a run)" in words


@pytest.mark.slow
def test_a_manifest_is_solved_exported_and_moved(pipelore, graph_location):
    Path("tasks.csv").write_text("table,target,task\ncustomers.csv,y,=Mine()\ngone.csv,y,\n")
    reply = pipelore("ingest tasks tasks.csv --budget 2 --no-starter")
    assert reply.status == 2
    assert "tasks.csv, row 2" in reply.err
    assert f"on 1 task, as manifest:{Path.cwd().name}/tasks.csv" in reply.out

    assert pipelore("export all.jsonl.gz --outcomes outcomes.csv").status == 0
    outcomes = pd.read_csv("outcomes.csv")
    assert (
        " ".join(outcomes.columns)
        == "task name problem pipeline protocol status metric loss seconds"
    )
    assert set(outcomes["name"]) == {"'=Mine()"}
    assert outcomes["loss"].min() < 0.1

    moved = pipelore(f"ingest snapshot all.jsonl.gz --no-starter --json --graph '{graph_location}'")
    assert moved.json == {"tasks": 1, "outcomes": len(outcomes), "dry_run": False}
    with open_store(os.environ["PIPELORE_GRAPH"]) as source, open_store(graph_location) as copy:
        assert copy.outcomes() == source.outcomes()


def test_a_manifest_drops_columns_and_points_out_those_it_does_not_use(pipelore):
    Path("tasks.csv").write_text(
        'table,target,drop,kind,groups\ncustomers.csv,y,"spend, plan",age=categorical,plan\n'
    )
    report = pipelore("ingest tasks tasks.csv --budget 0.3 --no-starter --json").json
    assert "'groups' will not be used" in report["notices"][0]
    with open_store() as store:
        [task] = store.tasks()
    assert task.features["age"] == "categorical"
    assert task.features.keys().isdisjoint(["spend", "plan"])


def test_a_validation_table_needs_no_folds_and_may_be_a_sheet(pipelore):
    with pd.ExcelWriter("book.xlsx") as book:
        for month in (1, 2):
            frame = customers(seed=month).assign(month=month)
            frame.to_excel(book, sheet_name=f"m{month}", index=False)
    run = "run book.xlsx --sheet m1 --target y --time month --trials 1 --budget 9 --no-starter"
    run += " --validation book.xlsx --json"
    assert "Choose one with --validation-sheet" in pipelore(run).err
    result = pipelore(f"{run} --validation-sheet m2").json
    assert result["score"] > 0.9
    assert "A number of trials was given, so the budget is ignored." in result["notices"]
    assert pipelore("rerun pipelore-model --json").json["differences"] == []
