import numpy as np

from pipelore.metalearn.data.performance_matrix import PerformanceMatrix
from pipelore.metalearn.gnn.neighbourhood import neighbourhood


def performance(losses):
    losses, count = np.array(losses, np.float32), len(losses)
    names, zeros = np.array(["a\ny\nregression"] * count), np.zeros_like(losses)
    profiles = np.zeros((count, 1), np.float32)
    return PerformanceMatrix(
        names, names, np.zeros(count, int), profiles, profiles, losses, *[zeros] * 3
    )


def links(unit):
    past = performance(unit * np.array([[1.0, 1.1, 2.0], [2.0, 1.1, 1.0]]))
    new = performance(unit * np.array([[3.0, 3.2, 5.0]]))
    return neighbourhood(past, new, np.ones((1, 3), bool), np.ones(1))["links"]


def test_the_targets_unit_does_not_change_which_past_task_agrees():
    agrees, disagrees = links(1e-6)[:, 0, 1]
    assert agrees < disagrees / 2
    np.testing.assert_allclose(links(1e-6), links(1e3), atol=1e-4)
