from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from pipelore.encoders.encoder import Encoder
from pipelore.encoders.registry import MINILM
from pipelore.pipelines.parts.embeddings import BlockScaler, Embeddings, EmbeddingScores
from pipelore.pipelines.parts.kernel import KernelRidge
from pipelore.pipelines.parts.linear import Ridge
from pipelore.tables.text_dtype import TEXT_DTYPE

WIDTH = 12


@dataclass(frozen=True, kw_only=True)
class Seeded(Encoder):
    """A text is the seed of its vector, so that a target can be made from the vectors."""

    kind, values_at_once = "text", 1_000

    def content(self, value):
        return value

    def seconds(self, values):
        return 0.0

    def compute(self, values):
        return np.array([np.random.default_rng(int(v)).normal(size=self.width) for v in values])


ENCODER = Seeded(name="seeded", weights=MINILM, width=WIDTH)


def texts(seeds):
    return pd.Series(list(map(str, seeds)), dtype=TEXT_DTYPE)


def embeddings(classify=False, **options):
    return Embeddings((ENCODER,), "text", classify, **options)


@pytest.mark.parametrize("telling", ["text", "number"])
def test_the_block_that_explains_the_target_gets_the_variance(telling):
    X = pd.DataFrame({"text": texts(range(300)), "number": np.sin(np.arange(300.0))})
    y = ENCODER.encode(X["text"])[:, 0] if telling == "text" else X["number"].to_numpy()
    variances = embeddings().fit_transform(X, y).var().to_numpy()
    assert variances[0] / variances.sum() == pytest.approx(float(telling == "number"), abs=0.02)


def test_a_missing_text_is_the_mean_and_is_marked():
    X = pd.DataFrame({"text": texts(range(40)).mask(np.arange(40) < 5)})
    made = embeddings(classify=True).fit_transform(X, np.arange(40) < 5).to_numpy()
    assert ((made[:, 0] > 0) == (np.arange(40) < 5)).all()
    assert not made[:5, 1:].any()
    np.testing.assert_allclose(made.mean(axis=0), 0, atol=1e-5)


@pytest.mark.parametrize("cells", [[None] * 6, ["1"] * 6])
def test_a_column_in_which_nothing_varies_gives_a_constant(cells):
    X = pd.DataFrame({"text": pd.Series(cells, dtype=TEXT_DTYPE)})
    fitted = embeddings().fit(X, np.arange(6.0))
    assert fitted.transform(pd.DataFrame({"text": texts([2])})).to_numpy().tolist() == [[0.0]]


def test_it_keeps_categories_and_on_request_the_text():
    X = pd.DataFrame({"text": texts(range(9)), "shop": pd.Categorical(list("abc") * 3)})
    made = embeddings(keep=True).fit_transform(X, np.arange(9.0))
    assert made.dtypes[:2].tolist() == X.dtypes.tolist()
    assert made.shape == (9, 2 + WIDTH)


@pytest.mark.parametrize("relation", ["cosine", "difference", "none"])
def test_two_texts_are_compared_in_detail_only_if_the_target_is_about_that(relation):
    X = pd.DataFrame({"a": texts(range(600)), "b": texts(range(600, 1_200))})
    a, b = map(ENCODER.encode, (X["a"], X["b"]))
    targets = {"cosine": (a * b).sum(axis=1), "difference": abs(a - b)[:, 0], "none": a[:, 0]}
    y, step = targets[relation].astype(float), embeddings()
    ridge = Ridge(classify=False).fit(step.fit_transform(X[:400], y[:400]).to_numpy(float), y[:400])
    made = step.transform(X[400:].reset_index(drop=True)).to_numpy(float)
    assert r2_score(y[400:], ridge.predict(made)) > 0.9
    assert made.shape[1] == 1 + WIDTH * (2 if relation == "none" else 4)


def test_a_unit_that_was_nearly_silent_cannot_shout():
    scaler = BlockScaler(standardises=True)
    scaler.fit_transform(np.array([[0, 5], [0.001, 5]], np.float32))
    assert scaler.transform(np.array([[3, 9]], np.float32)).tolist() == [[8, 0]]


@pytest.mark.parametrize("related", ["groups", "times"])
def test_scores_do_not_give_away_the_targets_of_a_texts_repeats(related):
    authors = np.repeat(np.arange(100), 4)
    X, y = pd.DataFrame({"text": texts(authors)}), np.sin(authors**2.0)
    learner = KernelRidge(classify=False, kernel="gaussian", landmarks=200)

    def explained(**given):
        scores = EmbeddingScores(embeddings(), learner).fit_transform(X, y, **given)
        return r2_score(y, scores[:, 0])

    assert explained(**{related: authors}) < 0.1 < 0.9 < explained()


@pytest.mark.parametrize("classify", [False, True])
def test_scores_that_say_nothing_are_a_constant(classify):
    X, y = pd.DataFrame({"text": texts([1] * 30)}), np.arange(30) % 2
    learner = KernelRidge(classify=classify, kernel="gaussian", landmarks=200)
    fitted = EmbeddingScores(embeddings(classify), learner).fit(X, y)
    assert fitted.transform(pd.DataFrame({"text": texts([2, 3])})).tolist() == [[0.0], [0.0]]
