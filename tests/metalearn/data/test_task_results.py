import numpy as np
import pytest
from msgspec import structs

from pipelore.metalearn.data.performance_matrix import regrets_of
from pipelore.metalearn.data.task_results import losses_of, results_of
from pipelore.pipelines.catalog import REFERENCE
from tests.samples import PROTOCOL, outcome, task_record

OTHER = structs.replace(PROTOCOL, folds=5)


def losses(*outcomes, **options):
    protocols = {protocol.id: protocol for protocol in (PROTOCOL, OTHER)}
    task_results = results_of(task_record("t"), "family", outcomes, protocols, **options)
    return dict(zip(task_results.pipelines, task_results.losses_by("rmse").tolist(), strict=True))


def test_only_a_complete_trial_has_a_loss_and_a_failure_is_the_worst():
    found = losses(
        outcome("t", "a", [1, 2, 3]),
        outcome("t", "b", 0.5, status="timeout"),
        outcome("t", "c", 0.5, status="failed"),
    )
    assert found == pytest.approx({"a": 2, "b": np.nan, "c": np.inf}, nan_ok=True)


def test_folds_can_be_left_out():
    assert losses(outcome("t", "a", [1, 2, 4]), folds=slice(1, None)) == {"a": 3}


def test_protocols_are_joined_only_by_ratios_to_a_shared_pipeline():
    first = [outcome("t", id, loss) for id, loss in {"a": 2, "b": 3, "c": 4}.items()]
    joined = losses(*first, outcome("t", "a", 20, OTHER), outcome("t", "d", 10, OTHER))
    assert joined == {"a": 2, "b": 3, "c": 4, "d": 1}
    assert np.isnan(losses(*first, outcome("t", "d", 10, OTHER))["d"])


def test_regret_runs_from_the_best_to_the_median():
    regrets = regrets_of(np.array([1, 2, 3, 4, 9, np.nan, np.inf]), list("abcdefg"))
    np.testing.assert_array_equal(regrets, [0, 0.5, 1, 1, 1, np.nan, 1])


def test_a_runs_few_picks_are_anchored_on_the_reference():
    regrets = regrets_of(np.array([1.0, 1.5, 2.0, 5.0]), ["a", "b", "c", REFERENCE.id])
    np.testing.assert_array_equal(regrets, [0, 0.125, 0.25, 1])


def test_ties_and_single_losses():
    np.testing.assert_array_equal(
        regrets_of(np.array([0.0, 0, 0, 0.1]), list("abcd")), [0, 0, 0, 1]
    )
    assert np.isnan(regrets_of(np.array([0.3]), ["a"])).all()


def test_a_dropped_trial_counts_by_the_fold_that_it_shares_with_the_others():
    dropped = outcome("t", "dropped", 0, status="partial", scores={"rmse": (2.0, None, None)})
    losses = losses_of([outcome("t", "whole", [1.0, 4.0, 4.0]), dropped], PROTOCOL, "rmse")
    assert losses == pytest.approx({"whole": 3.0, "dropped": 6.0}, rel=0.1)
    assert losses_of([dropped], PROTOCOL, "rmse") == {}


def test_an_enriched_trial_counts_for_its_plain_pipeline_on_the_plain_scale():
    found = losses(
        outcome("t", "a", 4),
        outcome("t", "a+", 2, enriches="a"),
        outcome("t", "b+", 1, enriches="b"),
        outcome("t", "c+", 1, enriches="c", status="failed"),
    )
    assert found == {"a": 4, "b": 2}
