from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

from pipelore.metalearn.data.meta_dataset import read_meta_dataset
from pipelore.metalearn.evaluation.measures import Averages, estimate, score_order
from tests.samples import regression_pipelines, solved

A, B, C, D, E = regression_pipelines(5)


def test_an_order_is_scored_on_the_folds_that_the_probes_did_not_see(store):
    by_fold = [[0, 3, 3], [9, 1, 1], [9, 1.01, 1.01], [9, 0.9, 1.5], [9, 2, 2]]
    store.write(solved({"task": by_fold}))
    [meta_task] = read_meta_dataset(store).meta_tasks
    assert (meta_task.close, meta_task.near_best) == ({B, C}, {B, C, D})

    scores = score_order(meta_task, [A, E, D, C, B], overhead=0.5)
    assert [scores[f"regret at {k}"] for k in (1, 3, 4, 5, 10)] == pytest.approx(
        [1, 1, 0.05, 0, 0], abs=1e-5
    )
    assert scores["seconds"] == 0.5 + 3 * 3
    assert (scores["regret at 10 s"], scores["regret at 20 s"]) == (1, 0)


def test_a_family_counts_once_and_ratios_are_paired():
    rows = [("big", 1.0)] * 8 + [("small", 0.2), ("other", 0.3)]
    ours = pd.DataFrame(rows, columns=["family", "regret"]).assign(method="ours")
    mean = Averages(pd.concat([ours, ours.assign(method="theirs", regret=2 * ours["regret"])])).of
    assert estimate(mean("ours", "regret")) == pytest.approx((0.5, 0.2, 1.0), abs=0.01)
    assert estimate(mean("ours", "regret") / mean("theirs", "regret")) == (0.5, 0.5, 0.5)
    assert estimate(np.array([np.nan, 1.0])) is None


@pytest.mark.parametrize(
    ("changes", "is_evaluable"), [({}, True), ({"folds": 5}, False), ({"seed": 1}, False)]
)
def test_a_task_is_evaluable_only_on_folds_that_the_probes_did_not_see(
    store, changes, is_evaluable
):
    store.write(solved({"task": list(range(1, 13))}))
    [meta_task] = read_meta_dataset(store).meta_tasks
    assert (
        replace(meta_task, protocol=structs.replace(meta_task.protocol, **changes)).is_evaluable
        == is_evaluable
    )
