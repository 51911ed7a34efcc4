"""A user's scorer, splitter and estimators in whole runs."""

import pickle
import threading
import time
from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer, mean_pinball_loss, mean_tweedie_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from pipelore import PipeloreClassifier, PipeloreError, PipeloreRegressor, recommend
from pipelore.executor.rerun import rerun
from pipelore.executor.results.saved_run import load_run
from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.registry import is_registered
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.loading import load_model
from pipelore.predictor.predictions import predict_file
from tests.samples import customers

QUICK = {"only": "linear", "starter": False, "features": False}
F2 = make_scorer(fbeta_score, beta=2, pos_label="yes")


@pytest.fixture(autouse=True)
def _warm_workers(pool, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))


def parts(problem="binary", **options):
    frame = customers(problem, **options)
    return frame.drop(columns="y"), frame["y"]


def on_two_columns(model):
    return make_pipeline(
        make_column_transformer((StandardScaler(), ["spend"]), (OneHotEncoder(), ["plan"])), model
    )


class Formula(RegressorMixin, BaseEstimator):
    """Knows what no pipeline can: the target is in the digits of an identifier."""

    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y):
        self.dtypes_ = X.dtypes
        X["spend"] = 0.0
        return self

    def predict(self, X):
        assert X.dtypes.equals(self.dtypes_)
        return X.pop("Order ID").str[::-1].str[:3].astype(float) + self.shift


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise KeyError("no such thing")

    def predict(self, X):
        return X


def orders(seed=0):
    X, _ = parts(seed=seed)
    codes = np.random.default_rng(seed).choice(900_000, 200, replace=False) + 100_000
    X = X.assign(**{"Order ID": [f"A{code}" for code in codes]}).astype({"plan": "category"})
    return X, pd.Series([float(str(code)[::-1][:3]) for code in codes], name="y")


@pytest.mark.filterwarnings("ignore:.*names rows")
def test_an_estimator_gets_the_frame_as_given_and_joins_the_model(tmp_path, pool):
    (X, y), (new, expected), mine = orders(), orders(1), Formula(0.5)
    before = X.copy()
    model = PipeloreRegressor(pipeline=[mine], trials=2, **QUICK).fit(X, y)
    board = model.leaderboard_
    assert board["description"][0] == "Formula(shift=0.5)"
    assert (len(board), board["weight"][0]) == (2, 1)
    assert model.score_ == pytest.approx(0.5)
    assert vars(mine) == {"shift": 0.5}

    np.testing.assert_allclose(model.predict(new[new.columns[::-1]]), expected + 0.5)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(new), expected + 0.5)
    pd.testing.assert_frame_equal(X, before)
    with pytest.raises(PipeloreError, match="Your estimator in this model, Formula, fails on"):
        model.predict(new.assign(**{"Order ID": "none of these"}))

    model.save(folder := tmp_path / "model")
    new.to_csv(tmp_path / "new.csv", index=False)
    made = predict_file(load_model(folder), tmp_path / "new.csv")
    np.testing.assert_allclose(made.table["prediction"], expected + 0.5)
    report = (folder / "report.html").read_text()
    assert not (folder / "pipeline.py").exists()
    assert "the best pipeline is your own estimator" in report
    assert "could not be measured" not in report
    with pytest.raises(PipeloreError, match="an estimator that was given in Python"):
        rerun(load_run(folder), pool)


@pytest.mark.parametrize(
    ("problem", "last", "metric"),
    [
        ("binary", LinearSVC(), "roc_auc"),
        ("multiclass", SVC(decision_function_shape="ovo"), "accuracy"),
        ("multiclass", LogisticRegression(), "neg_log_loss"),
    ],
)
def test_an_estimator_alone_scores_as_in_scikit_learn(problem, last, metric):
    (X, y), mine = parts(problem), on_two_columns(last)
    cv = sk.StratifiedKFold(3, shuffle=True, random_state=1)
    model = PipeloreClassifier(
        pipeline=mine, search=False, single=True, cv=cv, metric=metric, trials=5, starter=False
    ).fit(X, y)
    expected = abs(sk.cross_val_score(mine, X, y, cv=cv, scoring=metric).mean())
    assert model.leaderboard_["score"].tolist() == pytest.approx([expected], rel=1e-4)
    theirs = clone(mine).fit(X, y).predict(X).tolist()
    assert model.predict(X).tolist() == model.pipeline_.predict(X).tolist() == theirs


def test_an_estimator_that_scikit_learn_cannot_clone_still_runs():
    from catboost import CatBoostClassifier

    X, y = parts()
    mine = CatBoostClassifier(20, cat_features=["plan"], verbose=0, allow_writing_files=False)
    model = PipeloreClassifier(pipeline=mine, search=False, cv=2, starter=False)
    assert model.fit(X[["spend", "plan"]], y).score_ > 0.9
    assert not mine.is_fitted()


def test_predictions_stay_where_the_scorer_takes_them():
    X, _ = parts()
    y = np.random.default_rng(0).poisson(np.exp(X["spend"]))
    scoring = make_scorer(mean_tweedie_deviance, power=1.5, greater_is_better=False)
    options = {"metric": scoring, "single": True, "trials": 1}
    model = PipeloreRegressor(**options, **QUICK).fit(X, y)
    assert model.score_ > 0
    assert 0 < model.predict(X).min() == model.pipeline_.predict(X).min() < 0.01


def test_one_that_fails_is_named_and_the_run_goes_on():
    with pytest.warns(UserWarning, match=r"Your Broken \[\w+\] failed.*KeyError: 'no such thing'"):
        model = PipeloreClassifier(pipeline=[Broken()], trials=2, **QUICK).fit(*parts())
    assert model.score_ > 0.9
    with pytest.raises(PipeloreError, match="1 failed with KeyError: 'no such thing'"):
        PipeloreClassifier(pipeline=[Broken()], search=False, starter=False).fit(*parts())


def test_ids_alone_are_all_that_is_tried_unless_the_search_is_asked_for():
    def reasons(**options):
        model = PipeloreRegressor(trials=3, **QUICK, **options).fit(*parts("regression"))
        return model.leaderboard_["reason"].tolist()

    asked, own = "It was asked for by name.", "It is your own estimator."
    assert reasons(pipeline=REFERENCE.id) == [asked]
    assert len(found := reasons(pipeline=REFERENCE.id, search=True)) == 3
    assert found.count(asked) == 1
    assert len(found := reasons(pipeline=[REFERENCE.id, on_two_columns(Ridge())])) == 3
    assert {asked, own} < set(found)


@pytest.mark.filterwarnings("ignore:.*by its name alone")
def test_the_graph_holds_data_or_a_name_and_never_one_id_for_two():
    def with_a_lambda(power):
        return make_pipeline(FunctionTransformer(lambda X: X[["spend"]] ** power), Ridge())

    given = [
        on_two_columns(Ridge(3.0)),
        with_a_lambda(1),
        with_a_lambda(3),
        with_a_lambda(3),
        Ridge(),
    ]
    model = PipeloreRegressor(pipeline=given, search=False, remember=True, starter=False)
    with pytest.warns(UserWarning, match="Your Ridge .* failed"):
        model.fit(*parts("regression"))
    with open_store() as store:
        tried = {outcome.pipeline for outcome in store.outcomes()}
        stored = [each for each in store.pipelines() if each.id in tried]
    named = [each.description for each in stored if not is_registered(PipelineSpec(each.steps))]
    # The bare Ridge failed on cells that its pipeline as data would have encoded.
    assert (len(stored), named) == (3, ["FunctionTransformer + Ridge"] * 2)


@pytest.mark.filterwarnings("ignore:.*not clearly better")
def test_weights_groups_settings_and_other_frames_reach_the_estimator():
    class Witness:
        def fit(self, X, y, sample_weight=None, groups=None):
            assert isinstance(X, pl.DataFrame)
            assert isinstance(StandardScaler().fit_transform(X[["spend"]]), pd.DataFrame)
            assert len(set(groups)) <= 10
            self.mean = np.mean(sample_weight)

        def predict(self, X):
            return np.full(len(X), self.mean)

    X, y = parts("regression")
    X, extra = pl.from_pandas(X), {"sample_weight": [7] * 200, "groups": np.arange(200) % 10}
    with config_context(transform_output="pandas"):
        model = PipeloreRegressor(pipeline=Witness(), search=False, starter=False).fit(
            X, y, **extra
        )
    np.testing.assert_allclose(model.predict(X), 7)


def test_an_estimator_is_kept_out_of_the_score_without_a_leak():
    X, y = parts("regression")
    mine = make_pipeline(make_column_transformer(("passthrough", ["paid"])), Ridge(1e-6))
    with pytest.warns(UserWarning, match="paid"):
        model = PipeloreRegressor(pipeline=mine, trials=2, **QUICK).fit(X.assign(paid=2 * y), y)
    scores = {each.case: each.score for each in model.scores_}
    assert scores["usual"] < 0.1 < 1 < scores["without_leak"]


def test_an_id_that_gives_the_target_away_reaches_no_estimator():
    frame = customers("binary").sort_values("y")
    X, y = frame[["spend", "plan"]].assign(id=range(len(frame))), frame["y"]
    reading = make_pipeline(make_column_transformer(("passthrough", ["id"])), LogisticRegression())
    for mine in (reading, Broken()):
        with pytest.raises(
            PipeloreError, match=r"gives the target away.*X.drop\(columns=\['id'\]\)"
        ):
            PipeloreClassifier(pipeline=mine, **QUICK).fit(X, y)
    model = PipeloreClassifier(pipeline=on_two_columns(LogisticRegression()), search=False, **QUICK)
    with pytest.warns(UserWarning, match="It is left out"):
        model.fit(X, y)


def test_a_scorer_on_labels_moves_the_threshold_and_its_score_holds():
    def cost(y, predicted):
        return np.mean(20 * ((y == "yes") & (predicted == "no")) + (y != predicted))

    (X, y), (new, truth) = parts(rows=600), parts(rows=4_000, seed=1)
    scoring = make_scorer(cost, greater_is_better=False)
    model = PipeloreClassifier(metric=scoring, trials=2, **QUICK).fit(X.drop(columns="plan"), y)
    at_a_half = cost(truth, model.classes_[model.predict_proba(new).argmax(axis=1)])
    assert (model.metric_, model.greater_is_better_) == ("cost", False)
    assert cost(truth, model.predict(new)) < 0.6 * at_a_half
    assert model.interval_[0] < cost(truth, model.predict(new)) < model.interval_[1]
    assert clone(pickle.loads(pickle.dumps(model))).metric(model, X, y) < 0


@pytest.mark.filterwarnings("ignore:.*not clearly better")
def test_given_groups_keep_every_fit_from_the_rows_that_score_it():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 8)
    X = pd.DataFrame(random.normal(size=(40, 4))[groups] + 0.01 * random.normal(size=(320, 4)))
    y = random.normal(size=40)[groups]
    for given, extra in (
        (sk.GroupKFold(4), {"groups": groups}),
        (4, {"groups": groups}),
        (sk.GroupKFold(4).split(X, groups=groups), {}),
    ):
        model = PipeloreRegressor(cv=given, trials=1, pipeline=REFERENCE.id, starter=False)
        assert model.fit(X, y, **extra).score_ > 0.8 * y.std()
        assert model.scores_ == []
    assert len(clone(model).cv) == 4


def test_outcomes_under_other_folds_or_scorers_do_not_settle_a_run():
    def tried(**options):
        model = PipeloreClassifier(trials=2, remember=True, **QUICK, **options).fit(*parts())
        return " ".join(model.leaderboard_["reason"])

    earlier = "in an earlier run"
    assert earlier not in tried()
    for options in ({"cv": sk.KFold(5)}, {"metric": F2}):
        assert earlier not in tried(**options)
        assert earlier in tried(**options)
    with open_store() as store:
        assert len({outcome.protocol for outcome in store.outcomes()}) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "cv",
    [sk.TimeSeriesSplit(3), sk.ShuffleSplit(4, random_state=0), [(range(300), range(300, 400))]],
)
def test_all_three_in_one_search(cv, tmp_path):
    scoring = make_scorer(lambda y, p: mean_pinball_loss(y, p, alpha=0.9), greater_is_better=False)
    mine = make_pipeline(FunctionTransformer(lambda X: X[["spend"]]), Ridge())
    model = PipeloreRegressor(metric=scoring, cv=cv, pipeline=[mine], trials=4, remember=True)
    with pytest.warns(UserWarning, match="remembered by its name alone. The func of"):
        model.fit(*parts("regression", rows=400)).save(tmp_path / "model")
    assert model.leaderboard_["status"].tolist() == ["complete"] * 4
    assert model.score_ == pytest.approx(-scoring(model, *parts("regression", seed=1)), rel=0.35)
    with open_store() as store:
        run = load_run(tmp_path / "model")
        assert {outcome.protocol for outcome in store.outcomes([run.task])} == {run.protocol}
    assert "Fit it again in Python" in (tmp_path / "model" / "report.html").read_text()


@pytest.mark.slow
def test_under_a_budget_an_estimator_starts_first_and_one_that_hangs_is_given_up():
    hangs = make_pipeline(FunctionTransformer(lambda X: time.sleep(600)), Ridge())
    model = PipeloreRegressor(pipeline=[on_two_columns(Ridge()), hangs], budget=8, **QUICK)
    with pytest.warns(UserWarning, match=r"Your FunctionTransformer \+ Ridge .* did not finish"):
        model.fit(*parts("regression"))
    first = model.leaderboard_.sort_values("elapsed").iloc[0]
    assert (first["reason"], first["status"]) == ("It is your own estimator.", "complete")


@pytest.mark.filterwarnings("ignore:Only")
def test_recommend_takes_a_scorer():
    options = {"target": "y", "starter": False, "top": 1}
    assert len(recommend(customers(), metric=F2, **options)) == 1
    with pytest.raises(PipeloreError, match=r"make_scorer\(fbeta_score"):
        recommend(customers(), metric=fbeta_score, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": lambda y, predicted: 0}, "make_scorer"),
        ({"metric": lambda y, predicted, sample_weight=None: 0}, "make_scorer"),
        ({"metric": ["f1", "accuracy"]}, "metric must be one metric's name"),
        ({"metric": make_scorer(fbeta_score, beta=2)}, "given as `metric` fails on this task"),
        ({"cv": 1}, "cv must be from 2 to 200"),
        ({"cv": 0.2}, "cv must be a number of folds"),
        ({"cv": "kfold"}, "cv must be a number of folds"),
        ({"cv": sk.KFold}, r"Call it to make one: KFold\(\)"),
        ({"pipeline": [LogisticRegression]}, "Call it to make one"),
        ({"pipeline": StandardScaler()}, "which has no predict"),
        ({"pipeline": [("name", LogisticRegression())]}, "pipeline must be"),
        ({"pipeline": {"name": LogisticRegression()}}, "pipeline must be"),
        ({"pipeline": 3}, "pipeline must be"),
        ({"pipeline": Ridge()}, "is a regressor, but this task needs a classifier"),
        ({"pipeline": ["0123", LinearSVC()]}, "no binary pipeline '0123'"),
        ({"search": False}, "needs an estimator or an id"),
        ({"search": "no"}, "search must be True or False"),
    ],
)
def test_anything_else_is_refused_before_a_trial(options, message, monkeypatch):
    monkeypatch.delattr("pipelore.executor.trials.runner.TrialRunner.start")
    with pytest.raises(PipeloreError, match=message):
        PipeloreClassifier(starter=False, **options).fit(*parts())


def test_an_estimator_that_cannot_reach_a_worker_is_refused():
    lock = threading.Lock()
    mine = make_pipeline(FunctionTransformer(lambda X: lock and X), Ridge())
    with pytest.raises(PipeloreError, match="cannot be sent to a worker process"):
        PipeloreRegressor(pipeline=mine).fit(*parts("regression"))
