"""What a recommendation calls a model is compared with what a built pipeline really fits."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_text import outline_from_text
from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import EXTRAPOLATING, QUICKEST, REFERENCE, shipped
from pipelore.pipelines.library_calls import OWN, estimator_of
from pipelore.pipelines.operators.models import lightgbm, linear
from pipelore.pipelines.operators.operator import Context
from pipelore.pipelines.operators.preparation import cap_rounds
from pipelore.pipelines.registry import built_in, can_run
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.columns import Column

BOOSTERS = "lightgbm", "xgboost", "catboost"
MECHANICS = {
    "random_state",
    "warm_start",
    "oob_score",
    "n_iter_no_change",
    "decision_function_shape",
}
EVERY_MODEL = [PipelineSpec((each(),)) for each in built_in().values() if each.stage == "model"]
# Each distinct model once, without the steps before it, which its name does not speak of.
MODELS = {
    alone.id: alone
    for each in (*shipped().values(), *EXTRAPOLATING, QUICKEST, *EVERY_MODEL)
    for alone in [PipelineSpec(each.steps[-1:])]
}


def cases(keep):
    return [
        pytest.param(model, problem, id=f"{problem}-{model.steps[0].operator}-{model.id[:4]}")
        for model in MODELS.values()
        for problem in ("binary", "regression")
        if can_run(model, problem) and keep(estimator_of(model, problem).module)
    ]


def fitted(model, problem):
    """The fitted learner, with the matrix and the target that it was given."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(600, 5)), columns=list("abcde"))
    y = X["a"] * X["b"] + X["c"] + random.normal(size=len(X))
    y = (y > 0).astype(int) if problem == "binary" else (y - y.mean()) / y.std(ddof=0)
    quick = PipelineSpec((cap_rounds(rounds=10), *model.steps))
    pipeline = build(quick, [Column(name, "numeric") for name in X], problem, seed=0).fit(X, y)
    adapter = pipeline[-1]
    return adapter.learner_, adapter._matrix(pipeline[:-1].transform(X)), y.to_numpy()


def as_called(estimator):
    names = {}
    exec("\n".join(estimator.imports), names)
    return eval(estimator.call, names)


@pytest.mark.parametrize(("model", "problem"), cases(lambda module: module in BOOSTERS))
def test_a_boosters_call_fits_the_same_trees(model, problem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # CatBoost logs to files
    estimator = estimator_of(model, problem)
    learner, X, y = fitted(model, problem)
    quiet = {
        "lightgbm": {"verbosity": -1, "n_jobs": 1},
        "catboost": {"verbose": 0, "thread_count": 1},
    }
    named = as_called(estimator).set_params(
        random_state=0,
        **{estimator.tuned[0]: learner.best_iteration_},
        **quiet.get(estimator.module, {}),
    )
    named.fit(X, y)
    theirs = named.predict_proba(X) if problem == "binary" else named.predict(X)
    assert np.ptp(theirs) > 0.01
    assert theirs == pytest.approx(learner.estimate(X), abs=1e-5)


@pytest.mark.parametrize(("model", "problem"), cases(lambda module: module.startswith("sklearn")))
def test_a_scikit_learn_call_has_the_settings_of_the_fitted_estimator(model, problem):
    estimator = estimator_of(model, problem)
    named, (learner, X, _) = as_called(estimator), fitted(model, problem)
    held = [each[0] if isinstance(each, list) else each for each in vars(learner).values()]
    [real] = [each for each in (learner, *held) if type(each) is type(named)]
    if "max_features" in estimator.parameters:
        share = named.max_features
        named.max_features = round(X.shape[1] ** 0.5 if share == "sqrt" else share * X.shape[1])
    differing = {n for n, value in named.get_params().items() if real.get_params()[n] != value}
    assert differing - MECHANICS == set(estimator.tuned)


@pytest.mark.parametrize(("model", "problem"), cases(lambda module: module == OWN))
def test_a_model_of_our_own_is_named_as_it_is_built_and_says_what_it_is_built_on(model, problem):
    estimator, [step] = estimator_of(model, problem), model.steps
    made = built_in()[step.operator].make(Context(problem == "binary", 0), **step.parameters)
    settings = made.get_params() | {"p": getattr(made, "power", None)}
    assert type(made).__name__ == estimator.name
    assert estimator.parameters.items() <= settings.items()
    assert any(library in estimator.note for library in ("NumPy", "SciPy", "scikit-learn"))


def test_our_ridge_is_like_the_class_that_its_note_names():
    model = PipelineSpec((linear(),))
    learner, X, y = fitted(model, "regression")
    assert "RidgeCV" in estimator_of(model, "regression").note
    theirs = RidgeCV(np.logspace(-5, 5, 21) * X.var(axis=0).mean()).fit(X, y)
    assert theirs.predict(X) == pytest.approx(learner.estimate(X), abs=1e-5)


def test_the_brief_form_has_what_sets_a_model_apart():
    model = PipelineSpec((lightgbm(leaves=6, random_cuts=True),))
    brief = "LGBMClassifier(num_leaves=6, extra_trees=True, ...)"
    assert estimator_of(model, "multiclass").brief == brief
    logistic = estimator_of(PipelineSpec((linear(),)), "binary")
    assert logistic.brief == "LogisticRegression(C=<tuned>, ...)"


def test_the_note_tells_of_a_cap_and_of_training_on_the_metric():
    capped = PipelineSpec((cap_rounds(rounds=1_200), *REFERENCE.steps))
    assert "up to 1,200" in estimator_of(capped, "regression").note
    assert "absolute error" in estimator_of(REFERENCE, "regression", "mae").note
    assert "absolute error" not in estimator_of(REFERENCE, "regression").note


@pytest.mark.parametrize(
    ("written", "name", "parameters"),
    [
        ("SVC(C=2.5)", "SVC", {"C": 2.5}),
        (
            "Pipeline(steps=[('scale', StandardScaler(with_mean=False)), ('reduce', "
            "PCA(n_components=3)), ('model', KNeighborsClassifier(n_neighbors=7))])",
            "KNeighborsClassifier",
            {"n_neighbors": 7},
        ),
    ],
)
def test_a_users_pipeline_is_named_as_it_was_written(written, name, parameters):
    brief = re.findall(rf"{name}\(.*?\)", written)[-1]
    estimator = estimator_of(PipelineSpec(translate(outline_from_text(written)).steps), "binary")
    assert (estimator.name, estimator.parameters, estimator.brief) == (name, parameters, brief)
    assert "".join(repr(as_called(estimator)).split()) == "".join(written.split())


def test_naming_imports_no_booster():
    program = (
        "import sys; from pipelore.pipelines import catalog, library_calls; "
        "[library_calls.estimator_of(each, 'binary') for each in catalog.general('binary')]; "
        f"sys.exit(any(name in sys.modules for name in {BOOSTERS}))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
