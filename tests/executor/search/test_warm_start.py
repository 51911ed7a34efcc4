import pytest
from msgspec import structs

from pipelore.executor.search.warm_start import WarmStart
from pipelore.tasks.metrics import METRICS
from tests.samples import PROTOCOL, outcome, regression_pipelines, solved

RMSE = METRICS["rmse"]


def test_other_folds_of_the_same_rows_count_and_a_sample_does_not(store):
    store.write(solved({"task": [5, 1, 3, 2, 4]}))
    ids = list(regression_pipelines(5))
    refolded = WarmStart.read(store, "task", structs.replace(PROTOCOL, folds=5), RMSE)
    assert (refolded.own, refolded.winners(ids)) == ({}, [ids[1], ids[3], ids[2]])
    assert WarmStart.read(store, "task", structs.replace(PROTOCOL, rows=99), RMSE).settled == {}


def test_an_accident_is_tried_again():
    errors = {"a": "ValueError", "b": "Crash", "c": "ImportError"}
    outcomes = [outcome("t", id, 1, status="failed", error=error) for id, error in errors.items()]
    assert list(WarmStart(outcomes, PROTOCOL, RMSE).settled) == ["a"]


@pytest.mark.parametrize(("winner", "optimism"), [([1, 5, 5], 2 / 3), ([1, 1, 1], 0)])
def test_a_winner_that_was_only_lucky_is_marked_down(winner, optimism):
    outcomes = [outcome("t", "winner", winner), outcome("t", "steady", [3, 4.5, 4.5])]
    assert WarmStart(outcomes, PROTOCOL, RMSE).optimism(["winner"]) == pytest.approx(optimism)
