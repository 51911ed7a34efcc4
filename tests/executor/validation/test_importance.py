import numpy as np
import pandas as pd
import pytest

from pipelore.executor.validation.importance import _scored
from pipelore.metalearn.recommend.candidates import Restrictions
from tests.samples import task_of


def test_rows_count_by_their_weights(run):
    a, b = np.random.default_rng(0).normal(size=(2, 600))
    counts = np.arange(600) % 3 == 0
    columns = {"a": a * counts, "b": b * ~counts, "w": np.where(counts, 100, 1)}
    task = task_of(pd.DataFrame(columns).eval("y = a + 3 * b"), weight="w")
    effects = run(task, trials=1, restrictions=Restrictions(only="linear")).importance.effects
    # Unweighted, b would matter 18 times as much as a.
    assert [each.column for each in effects] == ["a", "b"]


def test_every_row_of_a_rare_class_is_measured_and_counts_for_its_share():
    rows = np.arange(5_000)
    task = task_of(pd.DataFrame({"x": np.sin(rows), "y": rows % 100 == 0}))
    scored, weights = _scored(task, rows, 200, np.random.RandomState(0))
    assert task.truth.y[scored].sum() == 50
    assert np.average(task.truth.y[scored], weights=weights) == pytest.approx(0.01)
