"""The Python interface with several targets, test rows and a description."""

import pickle
from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, get_scorer, make_scorer, median_absolute_error, r2_score

from pipelore import PipeloreClassifier, PipeloreError, PipeloreRegressor, recommend
from pipelore.estimators.inputs import columns_of
from pipelore.predictor.loading import load_model
from tests.samples import customers

QUICK = {"trials": 1, "only": "linear", "starter": False}
X = customers().drop(columns="y")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _warm_workers(pool, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))


@pytest.mark.parametrize(
    "convert",
    [np.array, list, sparse.csr_matrix, pd.DataFrame, lambda y: pl.DataFrame(y, orient="row")],
)
def test_any_matrix_has_a_target_in_each_column(convert):
    columns = columns_of(convert([[1, 0], [0, 0], [1, 1]]))
    assert [list(each) for each in columns] == [[1, 0, 1], [0, 0, 1]]


@pytest.mark.slow
def test_labels_follow_scikit_learns_conventions(tmp_path):
    y = np.c_[X["spend"] > 0, np.zeros(200), X["plan"] == "pro"].astype(int)
    model = pickle.loads(pickle.dumps(PipeloreClassifier(**QUICK).fit(X, y)))
    assert [each.tolist() for each in model.classes_] == [[0, 1]] * 3
    predicted, chances = model.predict(X), model.predict_proba(X)
    assert (predicted.shape, predicted.dtype, model.n_outputs_) == (y.shape, y.dtype, 3)
    assert [each.argmax(axis=1).tolist() for each in chances] == predicted.T.tolist()
    assert model.score(X, y) == get_scorer("accuracy")(model, X, y) > 0.9
    assert get_scorer("average_precision")(model, X, y) > 0.6
    first, never, last = model.targets_
    assert (never.score, model.score_) == (None, pytest.approx((first.score + last.score) / 2))
    assert model.leaderboard_["target"].tolist() == ["target_0", "target_2"]
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").predict(X).to_numpy().tolist() == predicted.tolist()


@pytest.mark.parametrize(
    ("metric", "name"),
    [
        ("f1_macro", "f1"),
        (make_scorer(f1_score, average="micro"), "f1_micro"),
        ("jaccard_macro", None),
    ],
)
@pytest.mark.slow
def test_an_average_is_over_the_labels(metric, name):
    noisy = X["spend"] + np.random.default_rng(1).normal(size=200)
    y = np.c_[noisy > 1, noisy < -1].astype(int)
    model = PipeloreClassifier(**QUICK, metric=metric).fit(X[["spend"]], y)
    assert name in (None, model.metric_)
    assert model.greater_is_better_
    assert model.score_ == pytest.approx(get_scorer(metric)(model, X[["spend"]], y), abs=0.1)


@pytest.mark.parametrize(
    ("y", "metric", "message"),
    [
        ([[0, 1], [1, 0]] * 100, "f1_samples", "average='samples' cannot be used"),
        ([["a"], ["a", "b"]] * 100, None, "MultiLabelBinarizer"),
        (pd.Series([["a", "b"]] * 200), None, "MultiLabelBinarizer"),
    ],
)
def test_what_cannot_be_read_as_labels_is_refused(y, metric, message):
    with pytest.raises(PipeloreError, match=message):
        PipeloreClassifier(**QUICK, metric=metric).fit(X, y)


@pytest.mark.slow
def test_each_target_keeps_its_own_labels_and_rows():
    y = pd.DataFrame({"size": customers("multiclass")["y"], "big": 7 * (X["spend"] > 0)})
    y.loc[:19, "size"] = None
    model = PipeloreClassifier(**QUICK, single=True).fit(X, y)
    assert [each.tolist() for each in model.classes_] == [["high", "low", "mid"], [0, 7]]
    assert [(each.target, each.rows) for each in model.targets_] == [("size", 180), ("big", 200)]
    assert (model.score_, model.metric_) == (None, "mixed")
    assert model.score(X, y) > 0.8
    assert [each.predict(X).tolist() for each in model.pipeline_] == model.predict(X).T.tolist()


@pytest.mark.slow
def test_a_scorer_and_an_estimator_get_one_target_at_a_time():
    numbers = X[["spend"]].to_numpy()
    y = np.c_[customers("regression")["y"], -3 * numbers[:, 0] + X["active"], np.full(200, 4)]
    scorer = make_scorer(median_absolute_error, greater_is_better=False)
    model = PipeloreRegressor(**QUICK, metric=scorer, pipeline=Ridge(), cv=3)
    predicted = model.fit(numbers, y, test=numbers[:30]).predict(numbers)
    assert (predicted.dtype, set(predicted[:, 2])) == (float, {4})
    assert model.score(numbers, y) == r2_score(y, predicted) > 0.8
    errors = median_absolute_error(y, predicted, multioutput="raw_values")[:2]
    assert [each.score for each in model.targets_[:2]] == pytest.approx(errors, rel=0.2)
    np.testing.assert_allclose(model.predictions_, predicted[:30])


def test_a_description_and_test_rows_reach_the_run():
    y, test = customers()["y"], customers(seed=1, rows=40).drop(columns=["y", "age"])
    model = PipeloreClassifier(**QUICK, describe="It is scored by log loss.")
    with pytest.warns(UserWarning, match="'age'"):
        model.fit(X, y, test=test)
    assert model.metric_ == "log_loss"
    assert model.predictions_["prediction"].tolist() == model.predict(test).tolist()
    with pytest.raises(PipeloreError, match="test has 4 features, but X has 5"):
        model.fit(X, y, test=test.to_numpy())


def test_recommendations_for_several_targets_are_merged():
    frame = customers("regression").assign(big=X["spend"] + X["age"].fillna(0) > 50)
    first, *_ = found = recommend(frame, ["big", "y"], top=3, starter=False)
    assert len({each.pipeline for each in found}) == 3
    assert first.targets == ("big", "y")
    assert first.build().fit(X, frame["big"]).score(X, frame["big"]) > 0.9
    assert recommend(frame, describe="Predict the column big.", starter=False)[0].targets == ()
