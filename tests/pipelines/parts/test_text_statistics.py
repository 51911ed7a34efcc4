import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from pipelore.pipelines.build import build
from pipelore.pipelines.operators.models import lightgbm
from pipelore.pipelines.parts.text_statistics import TextStatistics
from pipelore.pipelines.text_catalog import on_scores
from pipelore.tables.columns import Column
from pipelore.tables.text_dtype import TEXT_DTYPE


def described(**columns):
    return TextStatistics().fit_transform(pd.DataFrame(columns, dtype=TEXT_DTYPE))


def test_one_column_gives_its_length_and_shares_of_characters():
    shouted, missing = described(note=["WIN 9!!€", None])
    assert shouted[0] == np.log1p(8)
    np.testing.assert_allclose(8 * shouted[1:] ** 2, [1, 0, 2, 0, 0, 0, 3, 1, 0, 1])
    assert not missing.any()


def test_two_columns_are_compared():
    first = ["red mug of 12 oz"] * 3
    same, near, far = described(a=first, b=["Red mug of 12 oz", "red mug of 16 oz", "teapot"])[
        :, 22:
    ]
    np.testing.assert_allclose(same, [1] * 9 + [np.log(2), 0, 0], rtol=1e-6)
    assert (near[:9] < same[:9]).all()
    assert near[0] > far[0]
    np.testing.assert_allclose(near[9:], [0, np.log(3), 0])


def test_matching_pairs_are_told_by_words_that_training_never_saw():
    random = np.random.default_rng(0)
    names = ["".join(letters) for letters in random.choice(list("abcdefgh"), (600, 7))]
    y = random.integers(0, 2, 300)
    others = np.where(y, names[:300], names[300:])
    frame = pd.DataFrame({"a": [f"a {n} mug" for n in names[:300]], "b": others})
    model = build(on_scores(lightgbm()), [Column("a", "text"), Column("b", "text")], "binary", 0)
    model.fit(frame[:200], y[:200])
    assert roc_auc_score(y[200:], model.predict_proba(frame[200:])[:, 1]) > 0.98
