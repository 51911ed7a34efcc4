from contextlib import nullcontext

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from pipelore import PipeloreClassifier, PipeloreRegressor
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION

QUICK = {"trials": 1, "only": "linear", "starter": False}
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": "Folds are dealt by rows, not by weight.",
    "check_classifiers_one_label_sample_weights": "Its five rows are refused as too few.",
}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [PipeloreClassifier(**QUICK), PipeloreRegressor(**QUICK)],
    expected_failed_checks=lambda _: EXCEPTIONS,
    **({"xfail_strict": True} if SKLEARN_VERSION >= (1, 8) else {}),
)
@pytest.mark.slow
def test_scikit_learns_own_checks(estimator, check, pool, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))
    check(estimator)
