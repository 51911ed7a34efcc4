from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pipelore.checks.labels import doubts_of, label_errors
from pipelore.tasks.truth import Truth
from tests.samples import task_of

ROWS = np.arange(2_000)
X = np.random.default_rng(0).normal(size=len(ROWS))


def found(y, prediction):
    task = task_of(pd.DataFrame({"x": X, "y": y}))
    assert np.count_nonzero(doubts_of(y, prediction)) > 10
    return label_errors(replace(task, truth=Truth(y)), ROWS, prediction)


@pytest.mark.parametrize("strength", [2, 3, 5])
def test_a_noisy_task_has_no_label_errors(strength):
    chances = expit(strength * X)
    y = (np.random.default_rng(1).random(len(X)) < chances).astype(int)
    assert found(y, np.c_[1 - chances, chances]) is None


@pytest.mark.parametrize("every", [10, 25])
def test_flipped_labels_are_found_though_the_model_has_learned_to_expect_them(every):
    chances = expit(10 * X)
    y = (np.random.default_rng(1).random(len(X)) < chances) ^ (ROWS % every == 0)
    expected = chances + (1 - 2 * chances) / every
    finding = found(y.astype(int), np.c_[1 - expected, expected])
    assert np.mean(np.array(finding.rows) % every == 1) > 0.7


def test_a_long_tail_is_no_label_error_but_a_slipped_decimal_point_is():
    random, expected = np.random.default_rng(1), 20 + 3 * X
    assert found(expected + random.standard_t(2, len(X)), expected) is None
    y = (expected + random.normal(size=len(X))) * np.where(ROWS % 100 == 0, 10, 1)
    assert sorted(found(y, expected).rows) == list(range(1, 2_000, 100))


def test_gross_errors_are_found_though_they_have_ruined_the_model():
    y = (20 + X) * np.where(ROWS % 50 == 0, 100, 1)
    task, ruined = task_of(pd.DataFrame({"x": X, "y": y})), 60 + 5 * np.sin(ROWS)
    assert sorted(label_errors(task, ROWS, ruined).rows) == list(range(1, 2_000, 50))
