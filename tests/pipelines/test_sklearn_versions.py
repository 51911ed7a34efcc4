"""Settings that differ between versions of scikit-learn. `make test-floors` has the oldest."""

import numpy as np
import pytest

from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.operators.libraries.settings import takes
from pipelore.pipelines.operators.operator import Context
from pipelore.pipelines.parts.linear import Logistic
from pipelore.pipelines.parts.network import Network
from pipelore.pipelines.registry import operators

X = np.random.default_rng(0).normal(size=(200, 30))
Y = (X[:, 0] + np.random.default_rng(1).normal(size=200) > 0).astype(int)


def test_a_sparse_logistic_model_drops_columns():
    coefficients = Logistic(classify=True, sparse=True).fit(X, Y).model_.coef_[0]
    assert coefficients[0] > 0
    assert (coefficients == 0).sum() > 10


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
def test_an_ingested_logistic_model_keeps_its_kind_of_penalty(l1_ratio):
    make = operators()["LogisticRegression"].make
    model = make(Context(classify=True, seed=0), l1_ratio=l1_ratio, solver="saga", C=0.1)
    assert (model.fit(X, Y).coef_ == 0).any() == (l1_ratio > 0)


def test_a_network_follows_the_weights():
    network = Network(classify=True, width=8, depth=1, penalty=1.0, rate=0.05, steps=300)
    y = np.arange(200) % 2
    network.fit(np.zeros((200, 1)), y, np.where(y, 1.5, 0.5))
    assert network.estimate(np.zeros((1, 1)))[0, 1] == pytest.approx(0.75, abs=0.06)


def test_a_search_offers_only_settings_that_the_installed_version_has():
    for entry in library_classes().values():
        assert all(takes(entry, setting) for setting in entry.ranges), entry.name
