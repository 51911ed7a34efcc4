"""Results that come with their table are measured on it, beside the reference."""

from pathlib import Path

import pytest

from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import REFERENCE
from tests.samples import customers

RESULTS = """model,auc
KNeighborsClassifier(n_neighbors=1),0.99
LogisticRegression(),0.98
TabPFN,0.97
"""
TABLE = "--table customers.csv --target y"


@pytest.fixture
def ingest(pipelore):
    def command(content=RESULTS, options=TABLE):
        Path("results.csv").write_text(content)
        return pipelore(f"ingest runs results.csv --no-starter {options}")

    return command


def test_claims_are_kept_apart_and_the_best_are_measured_on_the_folds_of_a_run(ingest, pipelore):
    report = ingest(options=f"{TABLE} --json").json
    [comparison] = report["comparisons"]
    linear, neighbours = comparison["pipelines"]
    assert (report["outcomes"], report["measured"], report["pipelines"]) == (7, 4, 3)
    assert (linear["claimed"], neighbours["claimed"]) == (0.98, 0.99)
    assert linear["score"] > 0.95 > 0.8 > neighbours["score"]
    assert 0.9 < comparison["reference"] < 1
    assert 0.9 < comparison["recommended"]["score"] < 1
    [doubt] = [notice for notice in report["notices"] if "but here it scores" in notice]
    assert "KNeighborsClassifier" in doubt
    assert "other pipeline" not in doubt
    assert [each["pipelines"] for each in report["cannot_run"]] == [["TabPFN"]]

    with open_store() as store:
        [task], protocols = store.tasks(), {each.id: each for each in store.protocols()}
        own = [each for each in store.outcomes() if protocols[each.protocol].origin is None]
    assert (task.name, "probe_linear" in task.profile, len(own)) == ("customers:y", True, 4)
    command = f"run customers.csv --target y --pipeline {REFERENCE.id} --trials 1 --json"
    run = pipelore(command).json
    assert run["task"]["id"] == task.id
    assert run["trials"][0]["score"] == pytest.approx(comparison["reference"], abs=1e-4)


def test_it_is_idempotent_and_can_be_counted_first_and_removed(ingest, pipelore):
    counted = ingest(options=f"{TABLE} --dry-run --json").json
    first = ingest(options=f"{TABLE} --source old --json").json
    assert (counted["outcomes"], counted["measured"]) == (first["outcomes"], first["measured"])
    with open_store() as store:
        revision = store.revision()
        again = ingest(options=f"{TABLE} --source old")
        assert store.revision() == revision
    assert first["comparisons"][0]["verdict"] in again.out
    assert "Cannot run 'TabPFN'. Its name is" in again.out
    pipelore("forget --source old")
    with open_store() as store:
        assert (store.tasks(), store.pipelines(), store.sources()) == ([], [], {})


def test_no_budget_measures_nothing_and_a_later_one_goes_on(ingest):
    first = ingest(options=f"{TABLE} --budget 0 --json").json
    assert (first["outcomes"], first["comparisons"]) == (3, [])
    assert ingest(options=f"{TABLE} --json").json["measured"] == 4


def test_a_slow_pipeline_is_stopped_and_tried_again_only_with_more_time(ingest):
    slow = "model,auc\nRandomForestClassifier(n_estimators=50000),0.9\n"
    report = ingest(slow, f"{TABLE} --budget 1.5 --json").json
    assert [each["status"] for each in report["comparisons"][0]["pipelines"]] == ["timeout"]
    assert "a larger --budget" in " ".join(report["notices"])
    assert ingest(slow, f"{TABLE} --budget 1.5 --json").json["measured"] == 0
    assert ingest(slow, f"{TABLE} --budget 3 --json").json["unfinished"] >= 1


def test_the_options_of_a_task(ingest):
    customers().assign(shop=lambda frame: frame.index % 20).to_csv("shops.csv", index=False)
    options = "--table shops.csv --target y --group shop --drop age --kind active=categorical"
    assert ingest(options=f"{options} --name 'Churn 2025' --budget 0").status == 0
    with open_store() as store:
        [task] = store.tasks()
    assert (task.name, task.group) == ("Churn 2025", "shop")
    assert ("age" in task.features, task.features["active"]) == (False, "categorical")


TWO_TASKS = "dataset,model,auc\nchurn,SVC(),0.8\nfraud,SVC(C=2),0.7\n"


def test_where_picks_one_of_several_tasks(ingest):
    options = f"{TABLE} --budget 0 --json --where dataset=churn"
    assert ingest(TWO_TASKS, options).json["outcomes"] == 1


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TWO_TASKS, TABLE, "Pick the one of --table with --where, as in 'dataset=churn'"),
        ("target,model,auc\nplan,SVC(),0.8\n", TABLE, "The results are for 'plan'"),
        ("model,rmse\nSVC(),3\n", TABLE, "RMSE does not score a binary task"),
        ("model,auc\nRidge(),0.8\n", TABLE, "Ridge does not solve a binary task"),
        (TWO_TASKS, "--table customers.csv", "--table and --target together"),
        (TWO_TASKS, "--group plan", "--group is for --table"),
        (RESULTS, f"{TABLE} --budget -1", "0 or more"),
        (RESULTS, f"{TABLE} --estimator Forrest", "--estimator cannot be 'Forrest'"),
    ],
)
def test_results_that_do_not_belong_to_the_table_are_refused(ingest, content, options, message):
    reply = ingest(content, options)
    assert (reply.status, message in reply.err) == (2, True), reply.err
    with open_store() as store:
        assert store.tasks() == []


@pytest.mark.parametrize("later", [RESULTS, "model,auc\nGaussianNB(),0.9\n"])
def test_forgetting_a_batch_leaves_what_a_later_one_was_compared_with(ingest, pipelore, later):
    ingest(options=f"{TABLE} --source first")
    compared = ingest(later, f"{TABLE} --source later --json").json["comparisons"]
    with open_store() as store:
        before = store.stats().outcomes
        gone = pipelore("forget --source first --json").json["outcomes"]
        assert store.sources() == {"later": before - gone}
    again = ingest(later, f"{TABLE} --source later --json").json
    assert (again["outcomes"], again["comparisons"]) == (0, compared)
    pipelore("forget --source later")
    with open_store() as store:
        assert (store.tasks(), store.pipelines(), store.sources()) == ([], [], {})
