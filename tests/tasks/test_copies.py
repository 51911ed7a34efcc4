import numpy as np
import pandas as pd
import pytest

from pipelore.checks.contents import duplicates
from pipelore.checks.sample import Sample
from pipelore.tasks.splits import split
from tests.samples import task_of

RANDOM = np.random.default_rng(0)
ORIGINALS = pd.DataFrame(RANDOM.normal(size=(100, 3)), columns=["a", "b", "c"])
ORIGINALS["y"] = RANDOM.integers(2, size=100)
COPIED = pd.concat([ORIGINALS] * 3).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "serial",
    [
        1_001 + np.arange(300),
        RANDOM.permutation(90_000)[:300],
        pd.date_range("2024-01-01", periods=300, freq="min"),
        [f"0{number}" for number in range(1_000, 1_300)],
    ],
)
def test_a_serial_number_does_not_hide_copies(serial):
    task = task_of(COPIED.assign(entry=serial))
    for fold in split(task, folds=5, seed=0).folds:
        assert not set(COPIED.index[fold.train]) & set(COPIED.index[fold.validation])
    assert next(duplicates(Sample.of(task))).evidence == {"copies": 200, "conflicts": 0}


def test_rows_that_differ_in_their_target_too_are_no_copies():
    observed = COPIED.assign(entry=1_001 + np.arange(300), y=RANDOM.integers(2, size=300))
    assert task_of(observed).copies is None
