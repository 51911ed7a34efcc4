import numpy as np
import pytest
from scipy.special import expit

from pipelore.errors import PipeloreError
from pipelore.tasks.criterion import Criterion, ErrorCosts
from pipelore.tasks.truth import Truth


def calibrated_rows(count, seed=0):
    random = np.random.default_rng(seed)
    confidence = expit(2 * random.normal(size=count) - 3.5)
    return Truth((random.random(count) < confidence).astype(int)), confidence


@pytest.mark.parametrize(
    "given", ["fp=1,fn=20", "FN = 20; fp=1", " fp=1 fn=2e1, ", {"fp": 1, "fn": 20}]
)
def test_costs_as_people_write_them(given):
    assert ErrorCosts.of(given) == ErrorCosts(fp=1, fn=20)


@pytest.mark.parametrize(
    "given",
    [
        "fn=20",
        "1,20",
        "fp=1,fn=x",
        "fp=1,fn=2,fx=3",
        "fp=1,fn=2,fp=3",
        "fp=0,fn=1",
        "fp=nan,fn=1",
        3,
    ],
)
def test_costs_that_make_no_sense_are_refused(given):
    with pytest.raises(PipeloreError, match="--cost"):
        ErrorCosts.of(given)


@pytest.mark.parametrize("given", [{"min_recall": 80}, {"min_precision": 0}, {"min_recall": True}])
def test_a_minimum_is_a_share(given):
    with pytest.raises(PipeloreError, match=r"at most 1, such as 0\.8"):
        Criterion.among(given)


def test_only_one_criterion_is_taken():
    assert Criterion.among({"cost": None}) is None
    with pytest.raises(PipeloreError, match="--cost and --min-recall each choose"):
        Criterion.among({"cost": "fp=1,fn=2", "min_recall": 0.5})


@pytest.mark.parametrize("given", [{"cost": "fp=1.5,fn=20,tp=-3"}, {"min_precision": 0.75}])
def test_a_criterion_is_read_back_from_a_record(given):
    criterion = Criterion.among(given)
    assert Criterion.recorded_in(criterion.as_recorded() | {"max_latency": "5"}) == criterion


@pytest.mark.parametrize(("cost", "best"), [("fp=1,fn=9", 0.1), ("fp=3,fn=5,tp=-2", 0.3)])
def test_the_cheapest_threshold_of_calibrated_probabilities_is_that_of_bayes(cost, best):
    chosen = Criterion.among({"cost": cost}).choose(*calibrated_rows(40_000))
    assert chosen.threshold == pytest.approx(best, rel=0.15)


@pytest.mark.parametrize("name", ["min_recall", "min_precision"])
def test_a_minimum_holds_on_new_rows_most_times_and_wastes_little(name):
    truth, confidence = calibrated_rows(100_000, seed=1_000)
    reached = []
    for seed in range(100):
        chosen = Criterion.among({name: 0.6}).choose(*calibrated_rows(1_500, seed))
        flags = confidence >= chosen.threshold
        reached.append(truth.y[flags].sum() / (truth.y if name == "min_recall" else flags).sum())
    assert 0.7 <= np.mean(np.array(reached) >= 0.6) <= 0.92
    assert np.median(reached) < 0.68


def test_a_precision_out_of_reach_is_said_to_be():
    truth, confidence = calibrated_rows(2_000)
    chosen = Criterion(min_precision=0.9).choose(truth, np.random.default_rng(1).random(2_000))
    assert not chosen.is_met
    assert Criterion(min_precision=0.5).choose(truth, confidence).is_met


def test_full_recall_flags_every_positive_and_no_more():
    truth, confidence = Truth(np.array([1, 0, 1, 0, 0]), positive=0), np.array([1, 5, 2, 9, 3]) / 10
    assert Criterion(min_recall=1.0).choose(truth, confidence).threshold == pytest.approx(0.25)


def test_weights_count():
    y, confidence = np.array([1, 0, 1, 0] * 50), np.array([0.9, 0.6, 0.4, 0.1] * 50)
    criterion = Criterion.among({"cost": "fp=2,fn=1"})
    heavy = Truth(y, np.array([1, 1, 5, 1] * 50))
    assert criterion.choose(Truth(y), confidence).threshold > 0.6
    assert criterion.choose(heavy, confidence).threshold < 0.4


def test_a_cost_of_zero_is_written_so_that_it_is_read_back():
    costs = ErrorCosts.of("fp=1,fn=0,tp=-20")
    assert ErrorCosts.of(str(costs)) == costs
