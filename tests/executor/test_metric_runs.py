"""Whole runs by the metrics that have an objective or post-processing of their own."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from pipelore import PipeloreClassifier, PipeloreRegressor
from pipelore.executor.results.run_record import python_only_part
from pipelore.explaining.code import code_of
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.predictor.loading import load_model
from pipelore.predictor.storage import save_model
from pipelore.tasks.metrics import METRICS, metrics_for
from pipelore.tasks.splits import split
from tests.explaining.test_code import loaded
from tests.samples import customers, task_of

pytestmark = pytest.mark.filterwarnings("ignore")


def table(kind, rows=300, seed=0):
    frame = customers("regression", rows, seed).drop(columns="joined")
    signal = (frame["y"] - 50) / 10 + np.random.default_rng(seed + 9).normal(size=rows)
    targets = {
        "rare": np.where(signal > 2, "yes", "no"),
        "stars": np.array([1, 2, 3, 5, 10])[np.digitize(signal, [-1.5, -0.5, 1, 2])],
        "grades": np.array(["low", "medium", "high"])[np.digitize(signal, [-0.5, 1])],
        "counts": np.exp(signal).round(),
        "amounts": np.exp(signal),
    }
    return frame.assign(y=targets[kind])


def test_no_metric_takes_the_outcomes_that_lack_its_score_or_had_another_objective():
    for kind, problem in (("rare", "binary"), ("stars", "regression")):
        names = [each.name for each in metrics_for(problem)]
        names += ["pinball:0.9"] * (problem == "regression")
        tasks = (task_of(table(kind), metric=name, problem=problem) for name in names)
        ids = dict(zip(names, (split(t, folds=3, seed=0).protocol.id for t in tasks), strict=True))
        sharing = {name for name in names if list(ids.values()).count(ids[name]) > 1}
        assert all(METRICS[n].is_always_scored and not METRICS[n].objective for n in sharing)
        assert (
            ids[names[0]]
            == split(task_of(table(kind), problem=problem), folds=3, seed=0).protocol.id
        )


@pytest.mark.parametrize(
    ("metric", "kind", "problem", "verdict"),
    [
        ("recall", "rare", None, "favours recall without giving up precision"),
        ("quadratic_kappa", "stars", None, "cut points on the expected rank"),
        ("quadratic_kappa", "stars", "regression", "cut points on the predicted value"),
        ("quadratic_kappa", "grades", None, "cut points on the expected rank"),
        ("pinball:0.9", "amounts", None, "then shifted by"),
        ("mape", "amounts", None, "predictions are multiplied by 0."),
        ("poisson", "counts", None, "predictions are kept at"),
    ],
)
@pytest.mark.slow
def test_the_saved_model_and_the_script_predict_alike_and_as_well_as_reported(
    run, tmp_path, metric, kind, problem, verdict
):
    old, new = table(kind), table(kind, 2_000, seed=1)
    task = task_of(old, metric=metric, problem=problem)
    result = run(task, trials=1, single=True, restrictions=Restrictions(only="linear"))
    record = result.record
    assert "clearly beats" in record.verdicts[0]
    assert any(verdict in each for each in record.verdicts), record.verdicts
    assert python_only_part(record) is None
    assert not (record.recipe.adjustment and record.recipe.adjustment.levels)

    save_model(result.model, tmp_path / "model", {})
    predicted, script = load_model(tmp_path / "model").predict(new), loaded(code_of(record, task))
    exported = script.predict(script.fit(old), new)
    if kind in ("rare", "stars", "grades"):
        assert set(predicted) == set(old["y"])
        assert exported.tolist() == predicted.tolist()
    else:
        assert exported == pytest.approx(predicted, rel=1e-4)  # a short script rounds its constants

    if task.classes:
        predicted = np.array(task.classes) == predicted[:, None]
    score = task.metric.compute(task_of(new, problem=task.problem, metric=metric).truth, predicted)
    assert record.interval[0] <= score <= record.interval[1]


@pytest.mark.parametrize(
    ("estimator", "metric", "name", "kind"),
    [
        (PipeloreClassifier, "qwk", "quadratic_kappa", "stars"),
        (PipeloreRegressor, "neg_mean_absolute_percentage_error", "mape", "amounts"),
    ],
)
@pytest.mark.slow
def test_an_estimators_one_pipeline_is_adjusted_too(estimator, metric, name, kind):
    X = table(kind)
    y = X.pop("y").astype(str if kind == "stars" else float)  # "10" sorts before "2"
    options = {"single": True, "trials": 1, "only": "linear", "starter": False, "n_jobs": 1}
    model = estimator(metric=metric, **options).fit(X, y)
    assert model.metric_ == name
    assert model.pipeline_.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.slow
def test_an_estimator_follows_the_order_of_a_categorical():
    X, medals = table("stars"), {1: "none", 2: "tin", 3: "bronze", 5: "silver", 10: "gold"}
    y = X.pop("y").map(medals).astype(pd.CategoricalDtype([*medals.values()], ordered=True))
    options = {"single": True, "trials": 1, "only": "linear", "starter": False, "n_jobs": 1}
    with pytest.warns(UserWarning, match="in the order 'none', 'tin', 'bronze'"):
        model = PipeloreClassifier(metric="qwk", **options).fit(X, y)
    kappa = cohen_kappa_score(y, model.predict(X), labels=y.cat.categories, weights="quadratic")
    assert model.score_ == pytest.approx(kappa, abs=0.06)
    assert model.pipeline_.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.slow
def test_the_score_on_one_period_counts_its_drift(run, monkeypatch):
    monkeypatch.setattr(
        "pipelore.executor.plan.splits_for", lambda t, *_: split(t, folds=1, seed=0)
    )
    x, noise = np.random.default_rng(0).uniform(1, 2, (2, 300))
    frame = pd.DataFrame({"x": x, "t": np.arange(300) // 3, "y": 9 * x + noise / 9})
    frame.loc[240:, "y"] *= 2
    task = task_of(frame, metric="mape", time="t", drop=["t"])
    record = run(task, trials=1, restrictions=Restrictions(only="linear")).record
    assert record.score == pytest.approx(0.5, abs=0.02)
    assert record.recipe.adjustment.factor == pytest.approx(1, abs=0.02)
