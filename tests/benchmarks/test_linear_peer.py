import numpy as np
import pandas as pd

from benchmarks.entrants import TARGET
from benchmarks.linear_peer import predict, tune


def sentences(random, rows):
    return [" ".join(f"word{n}" for n in random.integers(30, size=5)) for _ in range(rows)]


def test_it_learns_from_the_text_and_from_the_other_columns():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"note": sentences(random, 300), "size": random.normal(size=300)})
    rows["shop"] = random.choice(["a", "b", None], 300)
    rows["day"] = pd.date_range("2020-01-01", periods=300)
    y = rows.note.str.contains("word7") + rows["size"] + (rows.shop == "a")
    train = rows[:250].assign(**{TARGET: y})
    predicted, _ = predict(train, rows[250:], "regression", "tfidf")
    assert np.abs(predicted - y[250:]).mean() < 0.15


def test_it_compares_two_texts():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"a": sentences(random, 200), "b": sentences(random, 200)})
    is_same = random.random(200) < 0.5
    rows["b"] = rows.b.mask(is_same, rows.a)
    train = rows[:150].assign(**{TARGET: is_same[:150].astype(int)})
    predicted, _ = predict(train, rows[150:], "binary", "tfidf")
    assert predicted[is_same[150:], 1].min() > predicted[~is_same[150:], 1].max()


def test_noise_gets_a_stronger_penalty_than_a_clear_signal():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 10))
    noise, signal = random.integers(3, size=200), X[:, :3].argmax(axis=1)
    assert tune(X, noise, "multiclass").power < -4 < 1 < tune(X, signal, "multiclass").power
