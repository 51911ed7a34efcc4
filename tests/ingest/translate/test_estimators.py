from random import Random

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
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
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.ingest.translate.from_text import (
    log_from_text,
    log_with,
    outline_from_log,
    outline_from_text,
)
from pipelore.ingest.translate.outlines import Outline, Unknown
from pipelore.pipelines.build import build
from pipelore.pipelines.foreign import algorithm_named
from pipelore.pipelines.registry import algorithm_of, can_run, is_registered, operators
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
    make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), SelectKBest(chi2), SVC(random_state=3)),
    make_pipeline(FunctionTransformer(np.log1p), OneHotEncoder(dtype=np.float32), SVC()),
    VotingClassifier([("a", SVC(C=2)), ("b", "drop"), ("c", make_pipeline(PCA(), SVC()))]),
    AdaBoostClassifier(DecisionTreeClassifier(max_depth=3, class_weight={0: 1, 1: 5})),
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


@pytest.mark.parametrize(
    ("text", "id"),
    [
        ("RandomForestClassifier(max_depth=3, random_state=1)", "5fdcfdfe8d661e53"),
        ("Pipeline(steps=[('model', SVC(C=3, probability=True))])", "9f78cbce2d84b856"),
        ("MLPRegressor(hidden_layer_sizes=(8, 4))", "19be72b3dc2997a8"),
        ("LGBMClassifier(num_leaves=5)", "e2b41cca9595187b"),
        ("Tuned(depth=3, name='a b')", "36ebf4bafa4cd8eb"),
    ],
)
def test_a_bare_model_keeps_the_id_that_the_first_release_gave_it(text, id):
    assert translate(outline_from_text(text)).id == id
    assert translate(outline_from_text(text), task_of(customers("binary"))).id == id


def square(values):
    return values + 1


@pytest.mark.parametrize(
    ("estimator", "algorithm", "reason"),
    [
        (
            make_pipeline(FunctionTransformer(square), SVC()),
            "kernel",
            "func of FunctionTransformer",
        ),
        (
            RandomForestClassifier(class_weight={"a secret": 3}),
            "random_forest",
            "class_weight of R",
        ),
        (
            make_pipeline(SimpleImputer(strategy="constant", fill_value="secret"), SVC()),
            "kernel",
            "fill_value of SimpleImputer",
        ),
        (make_pipeline(OneHotEncoder(categories=[["secret"]]), SVC()), "kernel", "categories of"),
        (make_pipeline(TfidfVectorizer(vocabulary=["secret"]), SVC()), "kernel", "vocabulary of"),
        (make_pipeline(TfidfVectorizer(input="filename"), SVC()), "kernel", "input of"),
        (make_pipeline(KMeans(2, init=np.eye(2)), SVC()), "kernel", "init of KMeans"),
        (
            make_pipeline(make_column_transformer((PCA(), lambda X: ["secret"])), SVC()),
            "kernel",
            "branch 'pca' are chosen by code",
        ),
        (
            make_pipeline(make_column_transformer((PCA(), slice(2, None))), SVC()),
            "kernel",
            "only if the table is known",
        ),
        (make_pipeline(PCA(), PCA()), "other", "ends in PCA"),
        (BaggingClassifier(SVC(), n_estimators=-1), "random_forest", "BaggingClassifier refuses"),
        (type("SVC", (SVC,), {})(), "kernel", "SVC' is not among the classes"),
        (LGBMClassifier(machines="elsewhere:1"), "lightgbm", "setting 'machines'"),
    ],
)
def test_what_cannot_be_rebuilt_is_foreign_says_why_and_holds_no_label(
    estimator, algorithm, reason
):
    record = translate(outline_of(estimator))
    spec = PipelineSpec(record.steps)
    assert (is_registered(spec), algorithm_of(spec)) == (False, algorithm)
    assert reason in record.reason
    assert "secret" not in repr(record)


def test_a_tree_that_is_too_deep_or_too_large_is_refused():
    deep = SVC()
    for _ in range(200):
        deep = BaggingClassifier(deep)
    assert "more than 12" in translate(outline_of(deep)).reason
    wide = VotingClassifier([(str(number), SVC()) for number in range(200)])
    assert "more than 200 estimators" in translate(outline_of(wide)).reason


def test_an_abbreviated_text_cannot_run_but_its_log_can():
    branches = [
        (str(n), StandardScaler(with_mean=False), [f"column number {n}"]) for n in range(20)
    ]
    estimator = make_pipeline(ColumnTransformer(branches), SVC())
    assert "..." in repr(estimator)
    assert translate(outline_from_text(repr(estimator))).reason
    logged = {name: str(value) for name, value in estimator.get_params().items()}
    assert spec_of(outline_from_log("Pipeline", logged)) == spec_of(outline_of(estimator))
    logged["columntransformer__transformers"] = logged["columntransformer__transformers"][:250]
    assert translate(outline_from_log("Pipeline", logged)).reason


def test_a_text_may_use_the_makers_and_a_search_may_set_its_steps():
    name, logged = log_from_text("make_pipeline(StandardScaler(), PCA(2), SVC(gamma=0.5))")
    changed = log_with(logged, "{'svc': SVC(kernel='poly'), 'svc__C': np.float64(3.0)}")
    expected = make_pipeline(StandardScaler(), PCA(2), SVC(C=3, kernel="poly"))
    assert spec_of(outline_from_log(name, changed)) == spec_of(outline_of(expected))


def test_foreign_pipelines_that_differ_have_different_ids():
    functions = (lambda X: X + 1), (lambda X: X + 2), square
    estimators = [
        make_pipeline(make_column_transformer((FunctionTransformer(each), columns)), SVC())
        for each in functions
        for columns in (["a"], ["b"])
    ]
    assert len({translate(outline_of(each)).id for each in estimators}) == len(estimators)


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
            CatBoostClassifier(5, loss_function="Logloss", eval_metric="AUC", task_type="CPU"),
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


def test_a_pipeline_that_the_first_release_flattened_still_runs():
    names = "date_parts", "text_topics", "SimpleImputer", "OrdinalEncoder", "SelectKBest", "SVC"
    settings = {"SimpleImputer": {"strategy": "median"}, "SelectKBest": {"k": 2}}
    spec = PipelineSpec(tuple(operators()[name](**settings.get(name, {})) for name in names))
    assert len(fitted(spec, "binary").classes_) == 2


def test_any_outline_gives_a_pipeline_or_a_reason():
    random, task = Random(0), task_of(customers("binary"))
    names = ["Pipeline", "ColumnTransformer", "FeatureUnion", "VotingClassifier", "SVC", "RFE"]
    names += ["make_pipeline", "make_column_transformer", "make_column_selector", "TfidfVectorizer"]
    settings = ["steps", "transformers", "estimator", "remainder", "class_weight", "set_output"]
    settings += ["pattern", "dtype_include", "estimators", "random_state"]
    plain = [
        None,
        0,
        -3,
        1.5,
        True,
        "age",
        "drop",
        "(",
        [],
        {},
        {1: 2},
        slice(1, "x"),
        Unknown("x"),
    ]

    def value(depth):
        sort = random.randrange(4) if depth else 0
        if sort < 2:
            return outline(depth - 1) if sort else random.choice(plain)
        return (list, tuple)[sort - 2](value(depth - 1) for _ in range(random.randrange(4)))

    def outline(depth):
        given = {name: value(depth) for name in random.sample(settings, random.randrange(2))}
        arguments = tuple(value(depth) for _ in range(random.randrange(3)))
        return Outline(random.choice(names), given, arguments)

    def branching():
        branch = random.choice(["passthrough", "drop", outline(0)]), value(2)
        return Outline("make_column_transformer", arguments=(branch,))

    for _ in range(300):
        for first in (outline(3), branching()):
            whole = Outline("make_pipeline", arguments=(first, Outline("SVC")))
            for record in (translate(first), translate(whole), translate(whole, task)):
                assert is_registered(PipelineSpec(record.steps)) == (record.reason is None)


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
        "XGBClassifier(n_estimators=5000, early_stopping_rounds=10)",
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
