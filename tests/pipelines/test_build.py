import numpy as np
import pandas as pd
import pytest
from sklearn import clone, config_context
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline

from pipelore.errors import PipeloreError
from pipelore.metalearn.profiles.profile import profile_of
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.catalog import REFERENCE, catalog
from pipelore.pipelines.operators import features, preparation
from pipelore.pipelines.operators.models import lightgbm, sparse_linear
from pipelore.pipelines.parts.linear import Ridge
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import customers, task_of

LINEAR = catalog("binary")[1]


def built(pipeline, frame):
    task = task_of(frame)
    return build(pipeline, task.columns, task.problem, seed=0)


def test_it_is_a_plain_pipeline_that_scikit_learn_can_cross_validate():
    frame = customers()
    model = built(LINEAR, frame)
    assert type(model) is Pipeline
    assert cross_val_score(model, frame, frame["y"], cv=3, scoring="roc_auc").min() > 0.9


def test_a_rows_own_target_does_not_reach_its_encoding():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": np.repeat([f"s{n}" for n in range(150)], 2)})
    frame["y"] = random.normal(size=300)
    encoder = built(PipelineSpec((preparation.target_means(), lightgbm())), frame)[:-1]
    encoded = encoder.fit_transform(frame, frame["y"]).iloc[:, 0]
    assert abs(np.corrcoef(encoded, frame["y"])[0, 1]) < 0.2
    assert np.corrcoef(encoder.transform(frame).iloc[:, 0], frame["y"])[0, 1] > 0.6


@pytest.mark.parametrize("pipeline", [REFERENCE, LINEAR])
def test_weights_decide_between_rows_that_disagree(pipeline):
    x = np.tile(np.linspace(-1, 1, 150), 2)
    frame = pd.DataFrame({"x": x, "y": x * np.repeat([1, -1], 150)})
    model = built(pipeline, frame)
    model.fit(frame, frame["y"], model__sample_weight=np.repeat([1.9, 0.1], 150))
    assert model.predict(pd.DataFrame({"x": [0.8]}))[0] == pytest.approx(0.72, abs=0.2)


@pytest.mark.parametrize("pipeline", [REFERENCE, LINEAR])
def test_text_is_learned_from(pipeline):
    random = np.random.default_rng(0)
    words = [f"word{letter}" for letter in "abcdefghijkl"]
    y = random.choice(["splendid", "dreadful"], 200)
    reviews = [" ".join([*random.choice(words, 6), mood]) for mood in y]
    frame = pd.DataFrame({"review": reviews, "y": y})
    model = built(pipeline, frame).fit(frame[:150], y[:150])
    assert model.score(frame[150:], y[150:]) > 0.9


@pytest.mark.parametrize("shape", [(60, 4), (25, 70)])
def test_ridge_agrees_with_scikit_learns(shape):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=shape), random.random(shape[0]) + 0.2
    y = 2 * X[:, 0] + random.normal(size=shape[0])
    penalties = np.logspace(-5, 5, 21) * X.var(axis=0).mean()
    theirs = RidgeCV(penalties).fit(X, y, weights)
    ours = Ridge(classify=False).fit(X, y, weights)
    np.testing.assert_allclose(ours.estimate(X + 1), theirs.predict(X + 1), atol=1e-6)
    without_first = RidgeCV([theirs.alpha_]).fit(X[1:], y[1:], weights[1:])
    assert ours.left_out_[0, 0] == pytest.approx(without_first.predict(X[:1])[0], abs=1e-6)


@pytest.mark.parametrize(
    ("column", "step"),
    [
        (pd.date_range("2020-01-01", periods=200), "date_parts"),
        ([f"the parcel number {n} came late again today" for n in range(200)], "text_topics"),
    ],
)
def test_a_pipeline_without_the_step_for_a_kind_of_column_is_refused(column, step):
    frame = customers().assign(joined=column)
    with pytest.raises(PipeloreError, match=step):
        built(PipelineSpec((lightgbm(),)), frame).fit(frame, frame["y"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "setting",
    [
        {"transform_output": "pandas"},
        {"transform_output": "polars"},
        {"enable_metadata_routing": True},
    ],
    ids=str,
)
def test_scikit_learns_global_settings_change_nothing(setting):
    frame = customers("regression", 100)
    frame["note"] = [f"the parcel number {n} came late again today" for n in range(100)]
    steps = (
        *(preparation.date_parts(), preparation.text_topics(), features.linear_scores()),
        *(preparation.target_means(), preparation.impute(), preparation.quantiles()),
        *(preparation.one_hot(), features.cluster_distances(), sparse_linear()),
    )
    model, weights = built(PipelineSpec(steps), frame), np.linspace(1, 2, 100)
    expected = fit(clone(model), frame, frame["y"], weights=weights).predict(frame)
    profile = profile_of(task_of(frame))
    name = "sample_weight" if "enable_metadata_routing" in setting else "model__sample_weight"
    with config_context(**setting):
        model.fit(frame, frame["y"], **{name: weights})
        np.testing.assert_allclose(model.predict(frame), expected)
        assert model.score(frame, frame["y"]) > 0.9
        assert profile_of(task_of(frame)) == profile
