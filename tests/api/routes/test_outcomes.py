from tests.api.samples import column, refusal
from tests.samples import regression_pipelines

TREES, LINEAR, KERNEL, CATBOOST = regression_pipelines(4)


def test_outcomes_measured_elsewhere(filled):
    outcomes = [
        {"pipeline": CATBOOST, "scores": [2, 4]},
        {"pipeline": "Ridge(alpha=2)", "scores": [1, 1], "seconds": 3},
        {"pipeline": "my net", "status": "timeout"},
        {"pipeline": "too few", "scores": [1]},
    ]
    body = {"task": {"name": "prices", "problem": "regression", "rows": 90}, "metric": "rmse"}
    report = filled.post("/v1/outcomes", json=body | {"outcomes": outcomes}).json()
    assert (report["outcomes"], report["runnable"]) == (3, 2)
    assert [error["place"] for error in report["errors"]] == ["outcomes.3"]
    [task] = column(filled, "tasks?source=api&pattern=small", "id")
    assert report["task"] == task
    assert column(filled, f"tasks/{task}/outcomes", "score") == [1, 3, None]
    assert ",1.0,1,2," in filled.get(f"/v1/tasks/{task}/outcomes.csv").text

    again = body | {"task": task, "source": "second round", "outcomes": outcomes[:2]}
    assert filled.post("/v1/outcomes", json=again).json()["task"] == task
    assert column(filled, "tasks?q=prices", "outcomes") == [5]
    refused = body | {"source": "other", "outcomes": [{"pipeline": "no scores"}]}
    assert filled.post("/v1/outcomes", json=refused).json()["task"] is None

    unfit = filled.post("/v1/outcomes", json=body | {"outcomes": outcomes, "metric": "auc"})
    assert "does not apply to a regression task" in refusal(unfit)[1]
    known = {"task": "t00", "metric": "cost", "outcomes": outcomes[:2]}
    assert "higher or a lower 'cost'" in refusal(filled.post("/v1/outcomes", json=known))[1]
    assert filled.post("/v1/outcomes", json=known | {"direction": "higher"}).json()["outcomes"] == 2
    assert column(filled, "tasks/t00/outcomes", "rank") == [1, 2, 3, 1, 2]


def test_a_posted_profile_keeps_its_leak(filled):
    task = {"name": "prices", "problem": "regression", "profile": {"found_leak": 1}}
    outcomes = [{"pipeline": CATBOOST, "scores": [2]}]
    filled.post("/v1/outcomes", json={"task": task, "metric": "rmse", "outcomes": outcomes})
    assert column(filled, "tasks?pattern=leaky", "name") == ["prices"]
