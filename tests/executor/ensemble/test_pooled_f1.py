import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from pipelore.executor.ensemble.pooled_f1 import Label, pooled_f1
from pipelore.tasks.splits import split
from tests.samples import task_of


@pytest.mark.parametrize("options", [{}, {"time": "x"}, {"group": "shop"}])
def test_one_threshold_serves_all_labels_and_gives_their_micro_f1(options):
    random = np.random.default_rng(0)
    chances = expit(random.normal([-3, -2, -1], 1.5, (1_500, 3)))
    hits = random.random(chances.shape) < chances
    frame = pd.DataFrame({"x": random.normal(size=1_500), "shop": random.integers(90, size=1_500)})
    tasks = [task_of(frame.assign(y=each), **options) for each in hits.T]
    splits = split(tasks[0], folds=5, seed=0)
    rows = splits.validated
    pooled = pooled_f1(
        [
            Label(task, splits, np.c_[1 - chance, chance][rows])
            for task, chance in zip(tasks, chances.T, strict=True)
        ]
    )

    def micro_f1(threshold):
        return f1_score(hits[rows], chances[rows] > threshold, average="micro")

    assert micro_f1(pooled.threshold) >= max(map(micro_f1, np.linspace(0.1, 0.6, 11)))
    assert micro_f1(0.5) + 0.02 < pooled.score <= micro_f1(pooled.threshold) + 0.002
    low, high = pooled.interval
    assert pooled.score - 0.2 < low < pooled.score < high < pooled.score + 0.2
