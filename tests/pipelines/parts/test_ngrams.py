import pickle

import numpy as np
import pandas as pd
import pytest

from pipelore.pipelines.parts import ngrams
from pipelore.pipelines.parts.ngrams import Ngrams, TfIdf
from pipelore.tables.text_dtype import TEXT_DTYPE
from tests.reviews import PRAISE, reviews

TEXTS = reviews()["review"].tolist()


def test_batches_do_not_change_the_matrix(monkeypatch):
    whole = TfIdf(False, range(2, 5)).fit_transform(TEXTS)
    monkeypatch.setattr(ngrams, "_CHARACTERS_AT_ONCE", 70)
    encoder = TfIdf(False, range(2, 5)).fit(TEXTS)
    np.testing.assert_array_equal(encoder.transform(TEXTS).toarray(), whole.toarray())


def test_long_texts_are_cut_when_a_column_has_too_much(monkeypatch):
    monkeypatch.setattr(ngrams, "_MOST_NGRAMS_READ", 20_000)
    texts = [" ".join(TEXTS[row : row + 100]) for row in range(20)]
    encoder = TfIdf(False, range(3, 4)).fit(texts)
    assert 700 < encoder.cut_ <= 1_000
    first, longer = encoder.transform([texts[0], texts[0] + " more"]).toarray()
    np.testing.assert_array_equal(first, longer)


def test_it_keeps_hashes_and_no_word():
    assert PRAISE[0].encode() not in pickle.dumps(TfIdf(True, range(1, 3)).fit(TEXTS))


@pytest.mark.parametrize("cells", [[None, None, None], ["a", "b", "c"], ["", " ", "\n"]])
def test_the_other_columns_follow_whatever_the_texts_are(cells):
    frame = pd.DataFrame(
        {
            "note": pd.array(cells, dtype=TEXT_DTYPE),
            "shop": pd.Categorical(["north", None, "web"]),
            "price": [-1.0, 0.0, 1.0],
        }
    )
    matrix = Ngrams(2, 5).fit_transform(frame).toarray()
    assert np.isfinite(matrix).all()
    np.testing.assert_array_equal(
        np.sign(matrix[:, -4:]), [[0, 1, 0, -1], [1, 0, 0, 0], [0, 0, 1, 1]]
    )
