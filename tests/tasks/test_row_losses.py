import numpy as np
import pytest

from pipelore.tasks.metrics import METRICS
from pipelore.tasks.row_losses import LOG_LOSS
from pipelore.tasks.truth import Truth

RANDOM = np.random.RandomState(0)
WEIGHTS = RANDOM.rand(50) + 0.1
AMOUNTS, VALUES = RANDOM.exponential(size=(2, 50))


@pytest.mark.parametrize("name", ["rmse", "mae", "rmsle"])
def test_an_error_metric_is_the_mean_of_its_row_losses_or_the_root_of_that(name):
    metric, truth = METRICS[name], Truth(AMOUNTS, WEIGHTS)
    mean = truth.mean(metric.row_loss.per_row(truth, VALUES))
    assert metric.score(truth, VALUES) == pytest.approx(mean**0.5 if metric.is_root else mean)


@pytest.mark.parametrize("name", ["rmse", "mae", "rmsle", "r2", "mape", "poisson", "pinball:0.9"])
def test_no_constant_beats_the_best_constant(name):
    metric, truth = METRICS[name], Truth(AMOUNTS, WEIGHTS)
    constants = [metric.row_loss.best_constant(truth, 0), *AMOUNTS]
    losses = [metric.loss(metric.compute(truth, np.full(50, each))) for each in constants]
    assert losses[0] == min(losses)


def test_the_best_constant_for_classes_is_their_weighted_shares():
    truth = Truth(np.array([0, 0, 1]), np.array([1.0, 2.0, 1.0]))
    assert LOG_LOSS.best_constant(truth, 3).tolist() == [0.75, 0.25, 0]
