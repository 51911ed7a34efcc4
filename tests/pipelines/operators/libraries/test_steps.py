import numpy as np
import pytest

from pipelore.pipelines.build import build
from pipelore.pipelines.operators.libraries.lookup import find
from pipelore.pipelines.operators.libraries.settings import settings_of, stored_settings
from pipelore.pipelines.operators.libraries.steps import flat_step
from pipelore.pipelines.registry import can_run, operators
from pipelore.pipelines.spec import PipelineSpec, Step
from tests.pipelines.operators.libraries.samples import (
    OPERATORS,
    data_for,
    instance_of,
    without,
)
from tests.samples import task_of


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name, each in OPERATORS.items() if each.is_step])
def test_it_fits_as_a_step_among_our_own(name):
    entry = OPERATORS[name]
    X, y = data_for(entry)
    step = flat_step(entry, stored_settings(entry, settings_of(instance_of(entry))))
    after = () if entry.role == "model" else (operators()["DecisionTreeClassifier"](),)
    task = task_of(X.assign(y=y), kinds=dict.fromkeys(X.select_dtypes("number"), "numeric"))
    fitted = build(PipelineSpec((step, *after)), task.columns, task.problem, 0).fit(X, y)
    estimate = fitted.predict_proba(X)[:, 1] if task.classes else fitted.predict(X)
    assert np.isfinite(estimate).all()
    assert (np.ptp(estimate) > 0) == (entry.algorithm != "constant")


@pytest.mark.parametrize(
    ("name", "stored", "parameters"),
    [
        ("MLPClassifier", {"hidden_layer_sizes": [100, 50]}, {"hidden_layer_sizes": "100x50"}),
        ("SVC", {"C": 2.0, "probability": True}, {"C": 2.0}),
        ("SelectKBest", {"score_func": "f_regression"}, {}),
        ("CatBoostClassifier", {"cat_features": ["town"]}, {}),
    ],
)
def test_a_step_is_spelt_as_stored_graphs_have_it(name, stored, parameters):
    assert flat_step(find(name), stored) == Step(name, 1, parameters)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("RidgeCV", {"alphas": [1, 2]}),
        ("TfidfVectorizer", {}),
        ("SMOTE", {}),
        ("RFE", {}),
        ("CatBoostClassifier", {"scale_pos_weight": 2}),
    ],
)
def test_some_need_a_composition(name, stored):
    assert flat_step(find(name), stored) is None


def test_a_step_of_a_missing_library_cannot_run():
    pipeline = PipelineSpec((Step("imblearn.RUSBoostClassifier", 1, {}),))
    assert can_run(pipeline, "binary")
    with without("imblearn"):
        assert not can_run(pipeline, "binary")
