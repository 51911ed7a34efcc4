"""ASlib scenarios, and the four published collections with their check values."""

import pytest

from pipelore.kg.location import open_store
from tests.ingest.samples import published, stored_outcomes, write_scenario


def single_and_virtual_best():
    losses = stored_outcomes().pivot(index="task", columns="pipeline", values="loss")
    return round(losses.mean().min(), 4), round(losses.min(axis=1).mean(), 4)


def test_a_scenario_brings_results_features_and_folds(pipelore, tmp_path):
    report = pipelore(f"ingest aslib {write_scenario(tmp_path)} --no-starter --json").json
    assert (report["source"], report["tasks"], report["outcomes"]) == ("aslib:TOY", 6, 30)
    assert single_and_virtual_best() == (0.2, 0.1)
    with open_store() as store:
        task = next(task for task in store.tasks() if task.name == "2")
    assert (task.rows, task.provenance) == (502, {"fold": "2"})
    assert task.profile.keys() == {"log_rows", "is_regression", "outside_Hardness"}


@pytest.mark.parametrize(("sort", "status"), [("runtime", "failed"), ("quality", "timeout")])
def test_a_time_out_is_the_worst_result_only_where_speed_is_the_score(
    pipelore, tmp_path, sort, status
):
    runs = write_scenario(tmp_path, sort=sort) / "algorithm_runs.arff"
    runs.write_text(runs.read_text().replace("0.9,ok", "0.9,timeout", 1))
    pipelore("ingest aslib . --no-starter")
    assert stored_outcomes()["status"].value_counts().to_dict() == {"complete": 29, status: 1}


def test_a_scenario_must_say_which_way_is_better(pipelore, tmp_path):
    assert "Name the folder of an ASlib scenario" in pipelore("ingest aslib .").err
    write_scenario(tmp_path, maximize="")
    assert "true or false for it under maximize" in pipelore("ingest aslib .").err


def test_aslibs_check_values(pipelore):
    pipelore(f"ingest aslib {published('runs/aslib-openml-weka-2017')} --no-starter")
    assert single_and_virtual_best() == pytest.approx((1 - 0.8557, 1 - 0.8757))


def test_oboes_check_values(pipelore):
    errors = published("runs/oboe/error_matrix.csv")
    pipelore(f"ingest runs {errors} --wide --metric error --direction lower --no-starter")
    assert single_and_virtual_best() == (0.1897, 0.1523)


def test_the_two_long_collections_need_no_option(pipelore):
    for file in ("amlb-2019/all_results.csv", "tabarena-lite/results_per_split.csv"):
        assert pipelore(f"ingest runs {published(f'runs/{file}')} --no-starter").status == 0
    outcomes = stored_outcomes()
    assert outcomes["status"].value_counts().to_dict() == {
        "complete": 238 + 3_552,
        "partial": 5,
        "failed": 2,
    }
    assert set(outcomes["metric"]) == {"roc_auc", "roc_auc_error", "log_loss", "rmse"}
