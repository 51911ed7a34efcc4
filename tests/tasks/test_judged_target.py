import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from tests.samples import task_of


def judged(values, metric, **options):
    y = np.resize(np.array(values, dtype=object), 60).tolist()
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60), "y": y})
    return task_of(frame, metric=metric, **options)


@pytest.mark.parametrize(
    ("values", "metric", "message"),
    [
        ([0, 1.5, 2.5], "mape", "MAPE divides by the target, but 'y' is 0 in 20 rows"),
        ([-1, 1.5, 2.5], "poisson", "Poisson deviance needs a target of 0 or more"),
        (["low", "mid", "high"], "quadratic_kappa", "needs classes in an order, but 'y' has"),
        ([1, 1.5, 2], "quadratic_kappa", "whole numbers, but 'y' has 1.5. Pass --problem multi"),
        (["a", "b", "c"], "spearman", "does not apply to a multiclass task"),
    ],
)
def test_a_target_that_the_metric_cannot_score_is_refused(values, metric, message):
    with pytest.raises(PipeloreError, match=message):
        judged(values, metric)


@pytest.mark.parametrize(
    ("values", "metric", "options", "problem"),
    [
        ([0, 1, 2], "poisson", {}, "regression"),
        ([1, 2, 3], "quadratic_kappa", {}, "multiclass"),
        (["9", "10", "11"], "quadratic_kappa", {"kinds": {"y": "categorical"}}, "multiclass"),
        ([1, 1.5, 2], "quadratic_kappa", {"problem": "multiclass"}, "multiclass"),
        (range(20), "quadratic_kappa", {}, "regression"),
        (["no", "yes"], "quadratic_kappa", {}, "binary"),
        ([-2, 1.5, 3], "mape", {}, "regression"),
    ],
)
def test_the_metric_and_the_values_decide_the_problem(values, metric, options, problem):
    assert judged(values, metric, **options).problem == problem
