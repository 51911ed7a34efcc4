import math

import numpy as np
import pytest

from pipelore.metalearn.recommend.surrogate import (
    Prior,
    Surrogate,
    features_of,
    log_regrets,
    packaged_prior,
)
from pipelore.pipelines.catalog import catalog
from pipelore.pipelines.operators.models import lightgbm, svm
from pipelore.pipelines.spec import PipelineSpec

KINDS = {"numeric"}
FLAT = Prior(
    intercept=0,
    network=0,
    effects={},
    decay=packaged_prior().decay,
    local=0.2,
    additive=0.01,
    noise=0.02,
)


def surrogate_of(*measured):
    return Surrogate(measured, lambda pipelines: np.zeros(len(pipelines)), KINDS, FLAT)


def trees(leaves):
    return PipelineSpec((lightgbm(leaves=leaves),))


def test_a_trial_says_most_of_the_pipelines_that_are_nearest_to_it():
    surrogate = surrogate_of((trees(128), -1.0), (PipelineSpec((svm(),)), 1.0))
    mean, deviation = surrogate.predict([trees(128), trees(64), trees(4)])
    assert list(mean) == sorted(mean)
    assert list(deviation) == sorted(deviation)


def test_little_is_expected_of_a_pipeline_that_was_tried():
    again, new = surrogate_of((trees(128), -1.0)).expected_improvement([trees(128), trees(4)])
    assert 0 < again < new


def test_the_variance_is_the_diagonal_of_the_covariance():
    features, prior = [features_of(each, KINDS) for each in catalog("binary")], packaged_prior()
    covariance = prior.covariance(features, features)
    assert prior.variance(features) == pytest.approx(covariance.diagonal())
    assert np.linalg.eigvalsh(covariance).min() > -1e-9


@pytest.mark.parametrize("losses", [[0.0, 0.0], [math.inf], [-3.0, -1.0, math.inf], [1e-9, 1e9]])
def test_any_losses_give_finite_logarithms_in_their_order(losses):
    logs = log_regrets(np.array(losses))
    assert np.isfinite(logs).all()
    assert list(logs) == sorted(logs)
