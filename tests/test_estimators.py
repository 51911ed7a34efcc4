import logging
import pickle
import signal
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from pipelore import (
    PipeloreClassifier,
    PipeloreError,
    PipeloreRegressor,
    recommend,
    recommend_features,
)
from pipelore.executor.run import execute
from pipelore.kg.location import open_store
from pipelore.predictor.loading import load_model
from tests.cli.samples import shipments
from tests.samples import customers, task_of

QUICK = {"trials": 1, "only": "linear", "starter": False}


@pytest.fixture(autouse=True)
def _warm_workers(pool, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))


def parts(problem="binary", **options):
    frame = customers(problem, **options)
    return frame.drop(columns="y"), frame["y"]


@pytest.mark.slow
def test_a_recommendation_builds_into_a_pipeline():
    X, y = parts()
    [first, second] = recommend(customers(), target="y", top=2, only="linear")
    assert first.pipeline != second.pipeline
    assert first.evidence[0].weight > 0
    assert first.build().fit(X, y).score(*parts(seed=1)) > 0.85


@pytest.mark.parametrize(
    "labels", [("no", "yes"), (False, True), (7, 2), (1.0, 0.0), ("NA", "None"), ("01", "1")]
)
def test_the_same_labels_come_back(labels):
    X, y = parts()
    y = np.array(labels)[(y == "yes").astype(int)]
    model = PipeloreClassifier(**QUICK).fit(X, y)
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(X).dtype == y.dtype
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == y).mean() > 0.9


def test_a_regressor_on_arrays_with_weights(tmp_path):
    X, y = parts("regression")
    X = X[["spend", "age"]].to_numpy()
    model = PipeloreRegressor(**QUICK, random_state=np.int64(3)).fit(
        X, list(y), sample_weight=np.arange(200) % 3 + 1
    )
    assert model.score(X, y) > 0.8
    assert model.leaderboard_["score"].tolist() == pytest.approx([model.score_], rel=0.02)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(PipeloreError, match="expecting 2 features"):
        model.predict(X[:, :1])
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").record.score == model.score_


def test_only_remember_writes_and_the_task_is_the_command_lines():
    with open_store() as store:
        PipeloreClassifier(**QUICK).fit(*parts())
        assert store.tasks() == []
        PipeloreClassifier(**QUICK, remember=True).fit(*parts())
        assert [task.id for task in store.tasks()] == [task_of(customers()).id]


def test_a_frame_that_is_shuffled_or_has_a_column_named_like_the_target():
    X, y = parts("multiclass")
    X = X.rename(columns={"spend": "y"}).sample(frac=1, random_state=0)
    model = PipeloreClassifier(**QUICK).fit(X, y[X.index])
    assert model.score(X[X.columns[::-1]], y[X.index]) > 0.8


@pytest.mark.slow
def test_a_script_with_no_main_guard_cross_validates_in_parallel(tmp_path):
    customers().to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "script.py").write_text(
        "import pandas as pd\n"
        "from sklearn.model_selection import cross_val_score\n"
        "from pipelore import PipeloreClassifier\n"
        "X = pd.read_csv('table.csv')\n"
        "y = X.pop('y')\n"
        f"model = PipeloreClassifier(n_jobs=1, **{QUICK})\n"
        "print(cross_val_score(model, X, y, cv=2, n_jobs=2, error_score='raise').min())\n"
    )
    assert float(subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path)) > 0.85


@pytest.mark.slow
def test_an_identifier_is_not_left_out_in_silence():
    with pytest.warns(UserWarning, match="'row_id' names rows"):
        recommend(customers().assign(row_id=range(200)), "y")


@pytest.mark.slow
def test_a_single_pipeline_predicts_the_users_labels_by_itself():
    frame = customers("multiclass")
    X, y = frame.drop(columns="y"), frame["y"]
    model = PipeloreClassifier(trials=1, single=True).fit(X, y)
    assert model.pipeline_.predict(X).tolist() == model.predict(X).tolist()


def test_labels_of_mixed_types_are_refused_before_the_run():
    with pytest.raises(PipeloreError, match="mix strings and numbers"):
        PipeloreClassifier(**QUICK).fit(parts()[0], np.array([1, "a"] * 100, dtype=object))


@pytest.mark.slow
def test_a_column_that_has_drifted_is_warned_of_at_prediction():
    X, y = parts()
    model = PipeloreClassifier(**QUICK).fit(X, y)
    with pytest.warns(UserWarning, match="'spend' differs from the training table"):
        model.predict(X.assign(spend=X["spend"] + 5))


def test_a_single_pipeline_has_the_models_threshold_and_order_of_classes():
    X, y = parts(rows=400)
    y = y.where(np.arange(400) % 3 == 0, "no").replace({"yes": "Yes"})
    model = PipeloreClassifier(**QUICK, single=True, metric="f1").fit(X, y)
    pipeline = model.pipeline_
    assert pipeline.classes_.tolist() == model.classes_.tolist() == ["Yes", "no"]
    np.testing.assert_allclose(pipeline.predict_proba(X), model.predict_proba(X))
    assert pipeline.predict(X).tolist() == model.predict(X).tolist()
    assert (model.predict(X) == "Yes").sum() > (model.predict_proba(X)[:, 0] > 0.5).sum()


def test_rmsle_gives_the_predictions_that_it_scored():
    X, y = parts("regression")
    model = PipeloreRegressor(**QUICK, single=True, metric="rmsle").fit(X, (y - 50).clip(lower=0))
    far = X.head(20).assign(spend=np.linspace(-9, 2, 20))
    assert model.predict(far).min() == 0
    np.testing.assert_allclose(model.pipeline_.predict(far), model.predict(far))


@pytest.mark.parametrize(
    ("estimator", "metric"),
    [
        (PipeloreClassifier, "quadratic_kappa"),
        (PipeloreRegressor, "quadratic_kappa"),
        (PipeloreRegressor, "pinball:0.9"),
    ],
)
def test_a_single_pipeline_is_adjusted_for_the_metric_as_the_model_is(estimator, metric):
    X, y = parts("regression")
    y = 5 * np.digitize(y + 8 * np.random.default_rng(1).normal(size=200), [35, 50, 60, 75])
    model = estimator(**QUICK, single=True, metric=metric).fit(X, y)
    np.testing.assert_allclose(model.pipeline_.predict(X), model.predict(X))


def test_columns_named_by_numbers_are_found_by_name():
    X, y = parts("regression")
    X = X[["spend", "age", "plan"]].set_axis(range(3), axis=1)
    model = PipeloreRegressor(**QUICK).fit(X, y)
    np.testing.assert_array_equal(model.predict(X[[2, 1, 0]]), model.predict(X))
    with pytest.warns(UserWarning, match="never saw in 1 of 1 rows, such as 'gold'"):
        model.predict([[0.5, 30, "gold"]])


@pytest.mark.parametrize("twins", [("a", "a "), ("1", "1.0"), ("Churn", "churn")])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_labels_that_read_as_one_are_one_class(twins):
    X, y = parts()
    y = np.where(y == "no", "stay", np.where(np.arange(200) % 4, *twins))
    model = PipeloreClassifier(**QUICK).fit(X, y)
    assert model.classes_.tolist() == [twins[0], "stay"]
    assert model.predict_proba(X).shape == (200, 2)
    assert ((model.predict(X) == "stay") == (y == "stay")).mean() > 0.9


def test_groups_are_named_and_not_given():
    with pytest.raises(PipeloreError, match="group takes the name of a column"):
        PipeloreClassifier(**QUICK, group=np.arange(200)).fit(*parts())


def test_ctrl_c_leaves_the_estimator_fitted_with_the_best_model_so_far(monkeypatch):
    def interrupted(*arguments, **options):
        options["on_trial"] = lambda *_: signal.raise_signal(signal.SIGINT)
        return execute(*arguments, **options)

    monkeypatch.setattr("pipelore.executor.run.execute", interrupted)
    monkeypatch.setattr("pipelore.executor.stopping._ECHO_SECONDS", 1e9)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.warns(UserWarning, match="interrupted"):
            model = PipeloreClassifier(trials=1_000, starter=False).fit(*parts())
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert model.status_ == "stopped"
    assert model.score(*parts(seed=1)) > 0.8


def test_an_unmet_latency_gives_the_fastest_model():
    with pytest.warns(UserWarning, match="over max_latency"):
        model = PipeloreClassifier(**QUICK, max_latency=0.001).fit(*parts())
    assert (model.status_, model.latency_ > 0.001) == ("too_slow", True)
    assert model.score(*parts(seed=1)) > 0.8


def test_saving_expands_a_tilde_and_keeps_another_tasks_model(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    PipeloreClassifier(**QUICK).fit(*parts()).save("~/model")
    with pytest.warns(UserWarning, match="model-earlier-1"):
        PipeloreRegressor(**QUICK).fit(*parts("regression")).save("~/model")
    saved = [load_model(tmp_path / name).record.problem for name in ("model", "model-earlier-1")]
    assert saved == ["regression", "binary"]


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda X: pl.from_pandas(X).lazy()])
def test_any_frame_is_matched_by_its_column_names(convert):
    X, y = parts()
    model = PipeloreClassifier(**QUICK).fit(convert(X), pl.from_pandas(y))
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    shuffled = convert(X[X.columns[::-1]].assign(extra=1))
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    from_pandas, from_other = (
        recommend(each, target="y", starter=False) for each in (customers(), convert(customers()))
    )
    assert [each.pipeline for each in from_other] == [each.pipeline for each in from_pandas]


def test_progress_is_logged_and_printed_only_on_request(capsys, caplog):
    PipeloreClassifier(**QUICK).fit(*parts())
    assert (*capsys.readouterr(), caplog.messages) == ("", "", [])

    with caplog.at_level(logging.INFO, "pipelore"):
        model = PipeloreClassifier(**QUICK, verbose=1).fit(*parts())
    first, trial, *_, last = printed = capsys.readouterr().out.splitlines()
    assert printed == caplog.messages
    assert first.startswith("Predicting 'y': binary, 200 rows")
    assert model.leaderboard_["description"][0] in trial
    assert f"{model.score_:.5g}" in last


def test_errors_name_the_python_argument():
    with pytest.raises(PipeloreError, match=r"^`random_state` must be from 0"):
        PipeloreClassifier(**QUICK, random_state=-1).fit(*parts())
    with pytest.raises(PipeloreError, match=r"^`sample_weight` needs 0 or more"):
        PipeloreClassifier(**QUICK).fit(*parts(), sample_weight=np.arange(200) - 1)
    with pytest.raises(PipeloreError, match=r"^`time` needs dates or numbers, but '--time' is"):
        recommend(customers().rename(columns={"plan": "--time"}), "y", time="--time")


def test_warnings_and_findings_name_the_python_argument():
    frame = customers("regression").assign(invoice=lambda rows: 2 * rows["y"])
    with pytest.warns(UserWarning, match=r"drop=\['invoice'\]"):
        recommend(frame, "y", starter=False)
    with pytest.warns(UserWarning, match=r"X\.drop\(columns=\['invoice'\]\)"):
        model = PipeloreRegressor(**QUICK).fit(frame.drop(columns="y"), frame["y"])
    [leak] = [each for each in model.findings_ if each.kind == "leak"]
    assert "X.drop(columns=['invoice'])" in leak.action


def test_an_estimator_as_the_first_release_pickled_it(tmp_path):
    X, y = parts()
    model = PipeloreClassifier(**QUICK).fit(X, y)
    vars(model)["_papers"] = vars(model).pop("_artifacts")
    del model.verbose
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert clone(loaded).verbose == 0
    loaded.save(tmp_path / "model")
    assert (tmp_path / "model" / "report.html").exists()


def test_derived_features_are_listed_remembered_and_can_be_turned_off():
    X, y = shipments().drop(columns="y"), shipments()["y"]
    options = {"trials": 3, "only": "lightgbm", "starter": False, "time": "none"}
    plain = PipeloreRegressor(features=False, **options).fit(X, y)
    assert (plain.features_, recommend_features(shipments(1), "y")) == ([], [])
    model = PipeloreRegressor(remember=True, **options).fit(X, y)
    assert model.score_ < 0.8 * plain.score_
    assert "days from" in pickle.loads(pickle.dumps(model)).features_[0].name
    [recommended] = recommend_features(shipments(1), "y", top=1)
    assert recommended.evidence[0].name.startswith("y from sent")


def test_features_is_a_switch_that_old_pickles_lack():
    with pytest.raises(PipeloreError, match=r"features must be True or False, not \['age'\]"):
        PipeloreClassifier(features=["age"]).fit(*parts())
    old = PipeloreClassifier()
    del old.features
    assert clone(pickle.loads(pickle.dumps(old))).features is True
