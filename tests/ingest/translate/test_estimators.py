import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.outlines import (
    Outline,
    outline_from_log,
    outline_from_text,
    outline_of,
)
from pipelore.pipelines.build import build
from pipelore.pipelines.foreign import algorithm_named
from pipelore.pipelines.operators.plain import PLAIN
from pipelore.pipelines.registry import algorithm_of, can_run, is_registered
from pipelore.pipelines.spec import PipelineSpec, Step
from tests.samples import customers, task_of

BY_KIND = make_column_transformer(
    (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["plan"]),
    (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age"]),
)
RUNNABLE = [
    RandomForestClassifier(n_estimators=20, max_depth=np.int64(3), max_features=None, n_jobs=4),
    make_pipeline(StandardScaler(with_mean=False), PCA(2), SVC(C=3)),
    make_pipeline(BY_KIND, SelectKBest(k=2), LogisticRegression(C=0.5)),
    MLPClassifier(hidden_layer_sizes=(8, 4)),
    LGBMClassifier(num_leaves=5),
    XGBClassifier(max_depth=2),
]


def spec_of(outline):
    return PipelineSpec(translate(outline).steps)


@pytest.mark.parametrize("estimator", RUNNABLE, ids=lambda each: type(each).__name__)
def test_an_object_its_text_and_its_log_give_one_runnable_pipeline(estimator):
    spec = spec_of(outline_of(estimator))
    logged = {name: str(value) for name, value in estimator.get_params().items()}
    assert can_run(spec, "binary")
    assert spec_of(outline_from_log(type(estimator).__name__, logged)) == spec
    if "..." not in repr(estimator):
        assert spec_of(outline_from_text(repr(estimator))) == spec


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), PCA(2), SVR(C=3, epsilon=2)),
        Lasso(alpha=0.7),
        RandomForestClassifier(n_estimators=10, min_samples_leaf=4, random_state=0),
    ],
    ids=lambda each: type(each).__name__,
)
def test_on_a_table_of_numbers_it_predicts_what_the_original_does(estimator):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
    y = 50 + 9 * X["a"] - 4 * X["b"]
    y = y > 50 if hasattr(estimator, "predict_proba") else y
    task = task_of(X.assign(y=y))
    ours = build(spec_of(outline_of(estimator)), task.columns, task.problem, seed=0).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), clone(estimator).fit(X, y).predict(X), rtol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PLAIN)
def test_every_plain_operator_fits_a_table_with_gaps_labels_and_dates(name):
    plain, few = PLAIN[name], {"n_estimators": 5} if name.startswith("CatBoost") else {}
    if name == "QuadraticDiscriminantAnalysis":
        few = {"reg_param": 0.1}
    parts = Outline(name, few), Outline("DecisionTreeClassifier")
    if plain.stage == "model":
        parts = Outline("StandardScaler"), parts[0]
    outline = Outline("Pipeline", parts=parts)
    frame = customers(plain.problems[0], rows=120)
    task = task_of(frame)
    fitted = build(spec_of(outline), task.columns, task.problem, 0).fit(frame, frame["y"])
    estimate = fitted.predict_proba(frame) if task.classes else fitted.predict(frame)
    assert np.isfinite(estimate).all()
    assert np.ptp(estimate) > 0


@pytest.mark.parametrize(
    ("estimator", "algorithm"),
    [
        (make_pipeline(FunctionTransformer(np.log), SVC()), "kernel"),
        (make_pipeline(SelectKBest(chi2), LogisticRegression()), "linear"),
        (AdaBoostClassifier(DecisionTreeClassifier(max_depth=3)), "adaboost"),
        (RandomForestClassifier(class_weight={"a secret label": 3}), "random_forest"),
        (make_pipeline(SimpleImputer(strategy="constant", fill_value="secret"), SVC()), "kernel"),
        (type("SVC", (SVC,), {})(), "kernel"),
        (LGBMClassifier(machines="elsewhere:1"), "lightgbm"),
    ],
)
def test_what_cannot_be_rebuilt_is_foreign_and_holds_no_label(estimator, algorithm):
    spec = spec_of(outline_of(estimator))
    assert (is_registered(spec), algorithm_of(spec)) == (False, algorithm)
    assert "secret" not in repr(spec)


def test_foreign_pipelines_that_differ_have_different_ids():
    deep, shallow = (AdaBoostClassifier(DecisionTreeClassifier(max_depth=n)) for n in (3, 1))
    assert translate(outline_of(deep)).id != translate(outline_of(shallow)).id


def test_settings_of_older_versions_are_understood():
    logged = {"C": "1", "penalty": "l2", "multi_class": "auto", "l1_ratio": "None", "n_jobs": "8"}
    assert spec_of(outline_from_log("LogisticRegression", logged)).steps[-1].parameters == {}


def fitted(spec, problem):
    frame = customers(problem, rows=90)
    return build(spec, task_of(frame).columns, problem, 0).fit(frame, frame["y"])


@pytest.mark.parametrize(
    ("estimator", "kept"),
    [
        (XGBClassifier(eval_metric="auc", device="cpu", eta=0.2), {"learning_rate": 0.2}),
        (XGBClassifier(scale_pos_weight=3, base_score=0.5), {"scale_pos_weight": 3}),
        (XGBClassifier(tree_method="gpu_hist", gpu_id=0), {"tree_method": "hist"}),
        (LGBMClassifier(metric="auc", device="gpu", is_unbalance=True), {"is_unbalance": True}),
        (LGBMClassifier(scale_pos_weight=2.5, force_col_wise=True), {"scale_pos_weight": 2.5}),
        (
            CatBoostClassifier(
                5, loss_function="Logloss", eval_metric="AUC", task_type="CPU", scale_pos_weight=2
            ),
            {"iterations": 5},
        ),
    ],
    ids=lambda each: type(each).__name__,
)
@pytest.mark.filterwarnings("ignore")
def test_harmless_settings_leave_a_booster_runnable(estimator, kept):
    spec = spec_of(outline_of(estimator))
    assert spec.steps[-1].parameters == kept
    assert len(fitted(spec, "multiclass").classes_) == 3


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (
            "GradientBoostingClassifier(loss='deviance', max_features='auto')",
            {"max_features": "sqrt"},
        ),
        ("GradientBoostingRegressor(loss='lad', max_features='auto')", {"loss": "absolute_error"}),
        ("RandomForestRegressor(criterion='mse', max_features='auto')", {}),
        ("DecisionTreeRegressor(criterion='mae')", {"criterion": "absolute_error"}),
        ("HistGradientBoostingClassifier(loss='auto', max_iter=5)", {"max_iter": 5}),
        ("SGDClassifier(loss='log', penalty='none')", {"loss": "log_loss", "penalty": None}),
        (
            "DecisionTreeClassifier(max_depth=4.0, max_features=1.0)",
            {"max_depth": 4, "max_features": 1.0},
        ),
        ("SGDRegressor(loss='squared_loss')", {}),
        ("SVC(gamma='auto_deprecated')", {"gamma": "auto"}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_renamed_value_runs_under_its_new_name(text, kept):
    spec = spec_of(outline_from_text(text))
    assert spec.steps[-1].parameters == kept
    assert fitted(spec, "regression" if "Regressor" in text else "binary")[-1]


def test_a_step_that_was_stored_with_an_old_value_fits():
    steps = spec_of(Outline("GradientBoostingClassifier")).steps
    old = Step("GradientBoostingClassifier", 1, {"loss": "deviance", "n_estimators": 3})
    assert len(fitted(PipelineSpec((*steps[:-1], old)), "binary").classes_) == 2


@pytest.mark.parametrize(
    "text",
    [
        "RandomForestClassifier(criterion='twoing')",
        "SVC(C=-1)",
        "MLPClassifier(hidden_layer_sizes='wide')",
        "XGBClassifier(max_depth='deep')",
        "XGBRegressor(objective='count:poisson')",
        "XGBClassifier(n_estimators=5000, early_stopping_rounds=10)",
        "CatBoostRegressor(loss_function='MAE')",
    ],
)
def test_what_would_not_fit_or_would_fit_otherwise_is_foreign(text):
    assert not is_registered(spec_of(outline_from_text(text)))


@pytest.mark.parametrize("setting", ["n_jobs", "train_dir", "thread_count"])
def test_a_stored_step_cannot_set_files_or_threads(setting):
    assert not can_run(PipelineSpec((Step("CatBoostClassifier", 1, {setting: "x"}),)), "binary")


def test_text_is_never_evaluated(tmp_path):
    text = f"SVC(C=open({str(tmp_path / 'made')!r}, 'w'))"
    assert not is_registered(spec_of(outline_from_text(text)))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        ("2904_weka.AdaBoostM1_J48", "adaboost"),
        ("weka.MultilayerPerceptron", "mlp"),
        ("CAT (tuned + ensemble)", "catboost"),
        ("LR [Rerun] (default)", "linear"),
        ("mlr.classif.ranger", "random_forest"),
        ("SMOTE+RF", "random_forest"),
        ("1-NN", "neighbours"),
        ("Stacking(rf,xgb)", "other"),
        ("BayesianRidge", "linear"),
        ("category model, lr 0.1", "other"),
    ],
)
def test_an_algorithm_is_recognised_by_name(name, algorithm):
    assert algorithm_named(name) == algorithm
