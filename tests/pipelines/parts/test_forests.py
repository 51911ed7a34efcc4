import numpy as np
import pytest

from pipelore.pipelines.parts.forests import Forest


@pytest.mark.parametrize("classify", [False, True])
def test_a_forest_estimates_as_the_library_would(classify):
    X = np.random.default_rng(0).normal(size=(80, 4))
    y = (X[:, 0] > 0).astype(int) if classify else X[:, 0].copy()
    X[::7, 1] = np.nan
    settings = {"random_cuts": False, "bootstrap": False, "trees": 9, "leaf": 2, "columns": 0.5}
    forest = Forest(classify=classify, **settings).fit(X[:50], y[:50])
    expected = (forest.forest_.predict_proba if classify else forest.forest_.predict)(X[50:])
    assert forest.estimate(X[50:]).tolist() == expected.tolist()
