import numpy as np
import pandas as pd
import pytest

from pipelore.encoders.registry import ENCODERS
from pipelore.encoders.sentences import SentenceEncoder
from pipelore.paths import cache_folder
from tests.encoders.hub import run_elsewhere
from tests.reviews import reviews

MINILM = ENCODERS["minilm"]


@pytest.fixture
def computed(monkeypatch):
    """The texts that reach the network."""
    seen, compute = [], SentenceEncoder.compute
    monkeypatch.setattr(SentenceEncoder, "compute", lambda e, v: seen.extend(v) or compute(e, v))
    return seen


def test_texts_of_one_meaning_lie_close_though_they_share_no_word():
    texts = ["The film was wonderful", "A really great movie", "The invoice was late"]
    film, movie, invoice = MINILM.compute(texts)
    assert film @ movie > 0.6 > 0.3 > film @ invoice
    assert film @ film == pytest.approx(1, abs=1e-5)


def test_a_text_alone_gets_the_vector_that_it_gets_in_a_batch():
    texts = [*reviews(rows=12)["review"], "", " ", "好吃", "\0 \N{PILE OF POO}", "long " * 5_000]
    alone = np.vstack([MINILM.compute([text]) for text in texts])
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(MINILM.compute(texts), alone, atol=1e-6)


def test_each_distinct_text_is_encoded_once_and_a_missing_one_never(computed):
    first = MINILM.encode(pd.Series(["tea", None, "coffee", "tea"]))
    second = MINILM.encode(pd.Series(["milk", "coffee", "tea"]))
    assert computed == ["tea", "coffee", "milk"]
    assert np.isnan(first).all(axis=1).tolist() == [False, True, False, False]
    np.testing.assert_array_equal(second[1:], first[2:])


def test_a_filled_cache_serves_another_process_and_holds_no_text(tmp_path):
    assert MINILM.uncached(["secret plan", None, "secret plan"]) == ["secret plan"]
    MINILM.fill_cache(["secret plan", None])
    assert MINILM.uncached(["secret plan", "tea"]) == ["tea"]
    assert b"secret" not in (cache_folder() / "vectors.sqlite").read_bytes()
    script = """
import sys, pandas
from pipelore.encoders.registry import ENCODERS
print(ENCODERS["minilm"].encode(pandas.Series(["secret plan"]))[0, 0], "onnxruntime" in sys.modules)
"""
    said = run_elsewhere(tmp_path, "-c", script, PIPELORE_CACHE=str(cache_folder())).split()
    assert said == [str(MINILM.encode(pd.Series(["secret plan"]))[0, 0]), "False"]


def test_the_guessed_time_grows_with_a_text_until_it_is_cut():
    none, short, long, longer = (MINILM.seconds(["word " * n] * bool(n)) for n in (0, 5, 200, 900))
    assert 0 == none < short < long == longer
