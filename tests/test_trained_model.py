import pickle
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import pipelore
from pipelore import PipeloreClassifier, PipeloreError, PipeloreRegressor
from tests.samples import customers

QUICK = {"trials": 2, "only": "linear,lightgbm", "features": False, "starter": False}


@pytest.fixture(scope="module", autouse=True)
def _warm_workers(pool):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda *_: nullcontext(pool))
        yield


def split(problem, rows=300, seed=0):
    table = customers(problem, rows, seed).set_axis(range(1_000, 1_000 + rows))
    return table.drop(columns="y"), table["y"]


@pytest.fixture(scope="module")
def classifier():
    return PipeloreClassifier(**QUICK, time="none", cost={"fp": 1, "fn": 5}).fit(*split("binary"))


@pytest.fixture(scope="module")
def regressor():
    return PipeloreRegressor(**QUICK, time="none").fit(*split("regression"))


def test_a_loaded_model_is_the_estimator_s(classifier, tmp_path):
    classifier.save(tmp_path / "model")
    model, (X, y) = pipelore.load(tmp_path / "model"), split("binary", seed=1)
    assert (model.predict(X) == classifier.predict(X)).all()
    assert model.predict_proba(X) == pytest.approx(classifier.predict_proba(X))
    assert (model.predict(X, threshold=0.9) == classifier.predict(X, threshold=0.9)).all()
    assert (model.predict(X, threshold=0.9) != model.predict(X)).any()
    assert model.classes_.tolist() == classifier.classes_.tolist()
    assert (model.score_, model.interval_) == (classifier.score_, classifier.interval_)
    assert model.threshold_ == pytest.approx(classifier.operating_point_.threshold)
    assert model.importance_.index[0] == "spend"
    assert model.explain(X).equals(classifier.explain(X))
    assert model.out_of_fold_.index.tolist() == list(range(300))
    assert float(model.score(X, y)) == model.score(X.assign(y=y)).score > 0.95
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()


def test_rows_may_come_in_any_usual_form(regressor, tmp_path):
    model, X = regressor.model_, split("regression", 3, seed=1)[0]
    expected = regressor.predict(X)
    X.to_csv(tmp_path / "rows.csv", index=False, sep=";")
    for rows in (X.to_dict("records"), X.to_dict("list"), X.to_numpy(), tmp_path / "rows.csv"):
        assert model.predict(rows) == pytest.approx(expected)
    for row in (X.iloc[0], X.iloc[0].to_dict()):
        assert model.predict(row) == pytest.approx(expected[:1])
    with pytest.raises(PipeloreError, match="X has 2 columns, but the model was trained on 5"):
        model.predict(np.zeros((4, 2)))
    with pytest.raises(PipeloreError, match="Leave out `predict_proba`"):
        model.predict_proba(X)


def test_effects_add_up_to_the_prediction_and_do_not_depend_on_the_other_rows(regressor):
    X = split("regression", 40, seed=1)[0]
    reasons = regressor.explain(X, top=99)
    baselines = regressor.predict(X) - reasons.filter(like="effect").sum(axis=1)
    assert np.ptp(baselines) < 1e-6
    assert baselines.iloc[0] == pytest.approx(split("regression")[1].mean(), abs=1.5)
    alone = regressor.explain(X.iloc[[7]], top=99)
    pd.testing.assert_frame_equal(alone, reasons.iloc[[7]], atol=1e-9)
    bounds = regressor.predict_interval(X, 0.8)
    assert bounds.index.equals(X.index)
    assert bounds.equals(regressor.model_.predict_interval(X, 0.8))


def test_an_estimator_of_the_user_s_is_explained_too():
    X, y = split("regression")
    own = make_pipeline(make_column_transformer(("passthrough", ["spend"])), LinearRegression())
    fitted = PipeloreRegressor(pipeline=own, search=False, starter=False, time="none").fit(X, y)
    reasons = fitted.explain(X.head(20), top=2)
    assert set(reasons["reason_1"]) == {"spend"}
    assert reasons["effect_2"].abs().max() < 1e-9


def test_a_refit_is_a_new_model_and_leaves_the_old_one(regressor, tmp_path):
    model, (X, y) = regressor.model_, split("regression", seed=1)
    before = model.predict(X)
    refitted = model.refit(X, y.to_numpy() + 100)
    assert (refitted.predict(X) - before).mean() == pytest.approx(100, abs=1)
    assert (model.predict(X) == before).all()
    refitted.save(tmp_path / "refitted")
    X, y = split("regression", seed=2)
    assert pipelore.load(tmp_path / "refitted").score(X, y + 100).standing == "holds"
    assert "The mean of 'y' was" in model.score(X, y + 100).verdicts[-1]


def test_new_entities_get_wider_intervals_than_known_ones():
    def visits(seed, first):
        random = np.random.default_rng(seed)
        who, x = first + np.arange(1_000) // 20, random.normal(size=1_000)
        level = 2 * np.random.default_rng(0).normal(size=200)[who]
        table = pd.DataFrame({"patient": [f"p{each}" for each in who], "x": x})
        return table, level + 2 * x + 0.3 * random.normal(size=1_000)

    fitted, widths = PipeloreRegressor(**QUICK).fit(*visits(1, 0)), []
    for X, y in (visits(2, 0), visits(3, 100)):
        with pytest.warns(UserWarning, match="patient"):
            bounds = fitted.predict_interval(X)
        assert 0.8 < ((bounds["lower"] <= y) & (y <= bounds["upper"])).mean() < 0.99
        widths.append((bounds["upper"] - bounds["lower"]).mean())
    assert widths[1] > 4 * widths[0]


@pytest.mark.slow
def test_it_logs_to_mlflow_as_a_pyfunc(classifier, tmp_path, monkeypatch):
    mlflow = pytest.importorskip("mlflow")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    X = split("binary", 20, seed=1)[0]
    with mlflow.start_run():
        logged = classifier.model_.log_to_mlflow()
    loaded = mlflow.pyfunc.load_model(logged.model_uri)
    assert (loaded.predict(X) == classifier.predict(X)).all()
    chances = loaded.predict(X, params={"proba": True})
    assert chances.to_numpy() == pytest.approx(classifier.predict_proba(X))
