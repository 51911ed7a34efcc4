import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold

from pipelore.pipelines.parts.encoding import TargetMeans, TextTopics
from pipelore.tables.text_dtype import TEXT_DTYPE


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_training_row_gets_the_means_that_the_library_finds_in_the_other_folds(classes):
    random = np.random.default_rng(0)
    X = random.integers(-1, 30, size=(60, 2)).astype(float)
    y = random.integers(classes, size=60) if classes else random.normal(size=60)
    means = TargetMeans(classify=bool(classes), seed=3)
    found = means.fit_transform(X, y)
    for train, rows in KFold(10, shuffle=True, random_state=3).split(X):
        expected = clone(means.encoder_).fit(X[train], y[train]).transform(X[rows])
        assert found[rows] == pytest.approx(expected)


def test_words_are_found_in_any_script():
    texts = pd.DataFrame({"text": ["добрый день", "καλή μέρα", None]}, dtype=TEXT_DTYPE)
    assert TextTopics(words=True, components=2).fit(texts).encoders_[0].analyzer == "word"
