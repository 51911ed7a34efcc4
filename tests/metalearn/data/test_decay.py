import numpy as np
import pytest

from pipelore.metalearn.data.task_results import results_of
from pipelore.tasks.protocol import Protocol
from tests.samples import PROTOCOL, outcome, task_record


def after(decays, rows=4_500):
    """The losses and blend weights of two pipelines, once their model was scored on new rows."""
    later = Protocol(scheme="given", folds=1, rows=rows, seed=0, case="new rows")
    outcomes = [outcome("t", "a", 1.0, blend_weight=0.5), outcome("t", "b", 1.1, blend_weight=0.5)]
    outcomes += [outcome("t", id, 9.0, later, decay=by) for id, by in decays.items()]
    results = results_of(task_record("t"), "t", outcomes, {e.id: e for e in (PROTOCOL, later)})
    return results.losses["rmse"], results.blend_weights


def test_a_pipeline_that_decays_more_than_its_rival_falls_behind_it():
    losses, weights = after({"a": 2.0, "b": 1.0})
    assert losses == pytest.approx([2**0.9, 1.1])
    assert weights == pytest.approx([0.5 / 2**0.9, 0.5])


def test_decay_that_all_share_lowers_their_weights_and_leaves_their_order():
    losses, weights = after({"a": 2.0, "b": 2.0})
    assert losses == pytest.approx([1.0, 1.1])
    assert (weights < 0.3).all()


def test_a_few_rows_say_little_and_a_better_score_earns_nothing():
    assert after({"a": 2.0, "b": 1.0}, rows=20)[0][0] < 1.03
    assert np.array(after({"a": 0.5, "b": 0.5})) == pytest.approx(np.array(after({})))
