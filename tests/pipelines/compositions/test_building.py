import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import (
    ColumnTransformer,
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, chi2, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from pipelore.features.feature import Feature
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.pipelines.operators.libraries.entry import import_library
from pipelore.pipelines.parts.fit_arguments import keyword_for_weights
from pipelore.pipelines.spec import PipelineSpec
from tests.pipelines.compositions.samples import (
    ROWS,
    assert_runs_as_written,
    estimates,
    fitted_on,
    orders,
    spec_for,
)
from tests.samples import customers, task_of

X = orders().drop(columns="y")
NUMBERS = ["store", "price", "currency"]


def forest():
    """Its predictions change with the order of its columns, and with its seed."""
    return RandomForestClassifier(5, max_features=1, random_state=7)


def by_kind(numbers=("Age", "price"), labels=("plan", "store", "member", "is_gift", "size")):
    filled = SimpleImputer(strategy="constant", fill_value="missing")
    return ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), list(numbers)),
            ("plan", make_pipeline(filled, OneHotEncoder()), list(labels[:1])),
            ("labels", OneHotEncoder(), list(labels[1:])),
        ]
    )


def picking(columns, remainder="drop"):
    branch = make_column_transformer((StandardScaler(), columns), remainder=remainder)
    return make_pipeline(branch, forest())


AS_WRITTEN = {
    "names": (make_pipeline(by_kind(), forest()), X),
    "positions": (picking([3, 1, -3]), X),
    "slice": (picking(slice(1, 4)), X),
    "slice of names": (picking(slice("price", "store")), X),
    "mask": (picking(X.columns.isin(NUMBERS)), X),
    "index": (picking(X.columns[1:3]), X),
    "selector of floats": (picking(make_column_selector(dtype_include=float)), X),
    "selector with an id": (picking(make_column_selector("r", dtype_include=np.number)), X),
    "remainder in the frame's order": (
        picking(["price"], "passthrough"),
        X[["is_gift", "store", "price", "order_id", "Age"]],
    ),
    "remainder beside dropped columns": (
        make_pipeline(
            make_column_transformer(
                ("drop", ["plan", "region", "member", "ordered", "sku", "review"]),
                remainder=SimpleImputer(strategy="constant", fill_value=0),
            ),
            forest(),
        ),
        X,
    ),
    "text beside numbers, weighted and sparse": (
        make_pipeline(
            ColumnTransformer(
                [
                    ("words", TfidfVectorizer(ngram_range=(1, 2), min_df=2), "review"),
                    ("price", FunctionTransformer(np.log1p), ["price"]),
                ],
                transformer_weights={"words": 2, "price": 0.1},
            ),
            LogisticRegression(class_weight={"returned": 3}),
        ),
        X,
    ),
    "one series": (
        make_pipeline(CountVectorizer(), SelectKBest(chi2, k=9), MultinomialNB()),
        X["review"],
    ),
    "a union on one series": (
        make_pipeline(
            make_union(TfidfVectorizer(), TfidfVectorizer(analyzer="char", ngram_range=(2, 2))),
            TruncatedSVD(4, random_state=1),
            GaussianNB(),
        ),
        X["review"],
    ),
    "characters of an id": (
        make_pipeline(CountVectorizer(analyzer="char"), LogisticRegression()),
        X["sku"],
    ),
    "margins": (make_pipeline(TfidfVectorizer(), LinearSVC(C=0.02, random_state=0)), X["review"]),
    "positions after other steps": (
        make_pipeline(
            make_column_transformer((SimpleImputer(), [2]), remainder="passthrough"),
            make_column_transformer((OneHotEncoder(), [3]), remainder="passthrough"),
            forest(),
        ),
        X.iloc[:, :4],
    ),
    "names after other steps": (
        make_pipeline(
            SimpleImputer().set_output(transform="pandas"), *picking(["Age"], "passthrough")
        ),
        X[["price", "Age"]],
    ),
    "native categories": (
        LGBMClassifier(n_estimators=8, min_child_samples=5, min_data_per_group=5, verbose=-1),
        X[["region", "size", "Age"]],
    ),
    "dates as levels": (
        make_pipeline(
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), forest()
        ),
        X[["ordered"]],
    ),
    "gaps that the model takes": (
        make_pipeline(
            StandardScaler(), HistGradientBoostingClassifier(max_iter=9, min_samples_leaf=3)
        ),
        X[["Age", "price"]],
    ),
    "a bare model on some columns": (forest(), X[["store", "price"]]),
    "soft voting": (
        VotingClassifier(
            [
                ("a", picking(["price"])),
                ("b", make_pipeline(by_kind(), GaussianNB())),
                ("c", "drop"),
            ],
            voting="soft",
            weights=[2, 1, 1],
        ),
        X,
    ),
    "hard voting": (
        VotingClassifier([("a", forest()), ("b", GaussianNB()), ("c", LogisticRegression())]),
        X[["price", "store"]],
    ),
    "stacking": (
        StackingClassifier(
            [("a", forest()), ("b", LogisticRegression(class_weight={0: 1, 1: 5}))],
            final_estimator=GaussianNB(),
            cv=StratifiedKFold(2, shuffle=True, random_state=3),
            passthrough=True,
        ),
        X[["price", "store"]],
    ),
    "a default stack": (
        StackingClassifier([("a", forest()), ("b", GaussianNB())], cv=2),
        X[["price", "store"]],
    ),
    "gaps that a forest takes while they are dense": (
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["store"]), remainder="passthrough"), forest()
        ),
        X[["store", "Age"]],
    ),
    "bagging": (
        BaggingClassifier(make_pipeline(PCA(1), GaussianNB()), 3, random_state=2),
        X[["price", "store"]],
    ),
    "boosted trees": (
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=3, random_state=2),
        X[["price", "store"]],
    ),
    "calibration": (
        CalibratedClassifierCV(make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0)), cv=2),
        X["review"],
    ),
    "selection by models": (
        make_pipeline(
            by_kind(),
            SelectFromModel(forest(), threshold="median"),
            RFE(LogisticRegression(), n_features_to_select=3),
            GaussianNB(),
        ),
        X,
    ),
    "a target's logarithm": (
        TransformedTargetRegressor(
            make_pipeline(by_kind(), Ridge()), func=np.log1p, inverse_func=np.expm1
        ),
        X,
    ),
    "a target's quantiles": (
        TransformedTargetRegressor(
            VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]),
            transformer=QuantileTransformer(n_quantiles=20),
        ),
        X[["price", "store"]],
    ),
    "a union with a passthrough": (
        Pipeline(
            [
                ("nothing", "passthrough"),
                ("both", FeatureUnion([("same", "passthrough"), ("pca", PCA(1))])),
                ("model", Ridge()),
            ]
        ),
        X[["price", "store"]],
    ),
}


@pytest.mark.parametrize("name", AS_WRITTEN)
def test_it_predicts_what_the_users_own_estimator_does(name):
    assert_runs_as_written(*AS_WRITTEN[name])


@pytest.mark.parametrize(
    "name", ["text beside numbers, weighted and sparse", "one series", "a target's logarithm"]
)
def test_it_does_so_where_only_the_table_is_known(name):
    assert_runs_as_written(*AS_WRITTEN[name], tells_the_frame=False)


def test_several_classes_keep_their_weights_and_their_order():
    inner = LogisticRegression(class_weight={5: 1, 10: 2, 20: 9})
    assert_runs_as_written(make_pipeline(by_kind(), inner), X, "multiclass")
    assert_runs_as_written(OneVsRestClassifier(picking(["price", "Age"])), X, "multiclass")


def test_a_resampler_runs_on_the_training_rows_alone():
    pipeline = pytest.importorskip("imblearn.pipeline")
    smote = pytest.importorskip("imblearn.over_sampling").SMOTE(random_state=4)
    assert_runs_as_written(pipeline.make_pipeline(by_kind(), smote, forest()), X)


def test_a_missing_text_is_an_empty_one():
    table = orders()
    table.loc[::9, "review"] = None
    task, estimator = task_of(table), make_pipeline(TfidfVectorizer(), LogisticRegression())
    ours, frame = fitted_on(spec_for(estimator, task), task)
    texts = table["review"].fillna("")
    theirs = estimator.fit(texts, table["y"])
    np.testing.assert_allclose(ours.predict_proba(frame), theirs.predict_proba(texts))


def beside_words(model):
    words = TfidfVectorizer(), "review"
    return make_pipeline(
        make_column_transformer(words, remainder="passthrough", sparse_threshold=1), model
    )


@pytest.mark.parametrize(
    "model",
    [
        forest(),
        VotingClassifier(
            [("a", forest()), ("b", DecisionTreeClassifier(random_state=0))], voting="soft"
        ),
    ],
    ids=["forest", "voting"],
)
def test_gaps_in_a_sparse_matrix_are_filled_for_trees(model):
    table, estimator = orders(), beside_words(model)
    task, own = task_of(table), X[["review", "Age"]]
    ours, frame = fitted_on(spec_for(estimator, task, own), task)
    filled = own.fillna({"Age": own["Age"].median()})
    theirs = estimator.fit(filled, table["y"])
    np.testing.assert_allclose(ours.predict_proba(frame), theirs.predict_proba(filled))


def test_gaps_in_a_sparse_matrix_stay_for_a_booster():
    model = LGBMClassifier(n_estimators=20, min_child_samples=3, verbose=-1)
    assert_runs_as_written(beside_words(model), X[["review", "Age"]])


def test_gaps_beside_the_columns_that_an_imputer_names_are_filled():
    imputer = pytest.importorskip("feature_engine.imputation").MeanMedianImputer(variables=["Age"])
    estimator, own = make_pipeline(imputer, LogisticRegression()), X[["Age", "price"]]
    task = task_of(orders())
    ours, frame = fitted_on(spec_for(estimator, task, own), task)
    usual = ours.predict_proba(frame.assign(price=own["price"].median()))
    np.testing.assert_allclose(ours.predict_proba(frame.assign(price=np.nan)), usual)


def test_a_missing_label_is_one_more_for_catboost():
    task, own = task_of(orders()), X[["plan", "Age"]]
    ours, frame = fitted_on(spec_for(CatBoostClassifier(3, cat_features=["plan"]), task, own), task)
    given = ours[:-1].transform(frame)
    assert (given["plan"] == "").sum() == own["plan"].isna().sum() > 0
    assert given["Age"].hasnans


def test_constraints_stay_with_their_columns_in_another_order():
    table = orders("regression")[["price", "Age", "y"]]
    model = LGBMRegressor(n_estimators=9, monotone_constraints=[-1, 0], verbose=-1)
    spec = spec_for(model, task_of(table), table[["price", "Age"]])
    ours, frame = fitted_on(spec, task_of(table.iloc[:, ::-1]))
    theirs = model.fit(table[["price", "Age"]], table["y"])
    np.testing.assert_allclose(ours.predict(frame), theirs.predict(table[["price", "Age"]]))


@pytest.mark.parametrize("name", ["mutual information", "CatEncoder"])
def test_steps_that_take_no_seed_give_the_same_in_every_fit(name):
    if name == "CatEncoder":
        steps = [make_column_transformer((import_library("skrub").CatEncoder(), "region"))]
    else:
        steps = [by_kind(), SelectKBest(mutual_info_classif, k=6)]
    task, state = task_of(orders()), np.random.get_state()[1:3]
    spec = spec_for(make_pipeline(*steps, LogisticRegression()), task, X)
    first = estimates(*fitted_on(spec, task))
    np.testing.assert_equal(np.random.get_state()[1:3], state)
    np.random.random()
    np.testing.assert_array_equal(estimates(*fitted_on(spec, task)), first)


def test_a_row_with_new_labels_and_gaps_is_predicted_alone_as_in_a_batch():
    table, steps = (
        orders(),
        [("a", StandardScaler(), ["price"]), ("b", OneHotEncoder(), ["store", "region"])],
    )
    task = task_of(table)
    estimator = make_pipeline(ColumnTransformer(steps), LogisticRegression())
    ours, _ = fitted_on(spec_for(estimator, task, X), task)
    new = table.head(3).assign(
        region=["south", None, "east"], price=[np.nan, 1, 2], store=[2, 2.5, 10]
    )
    alone = [ours.predict_proba(new.iloc[[row]])[0] for row in range(3)]
    np.testing.assert_allclose(ours.predict_proba(new), alone)


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), PCA(3), LogisticRegression()),
        make_pipeline(SimpleImputer(strategy="most_frequent"), GaussianNB()),
        make_pipeline(
            make_column_transformer((StandardScaler(), ["price"]), remainder="passthrough"),
            LogisticRegression(max_iter=5),
        ),
        make_pipeline(by_kind(), HistGradientBoostingClassifier(max_iter=3)),
        VotingClassifier([("a", forest()), ("b", GaussianNB())], voting="soft"),
        StackingClassifier([("a", DecisionTreeClassifier())], cv=2, passthrough=True),
        make_pipeline(StandardScaler(), make_union(PCA(1), SelectKBest(k=1)), forest()),
        BaggingClassifier(GaussianNB(), 2),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=2),
    ],
    ids=lambda each: type(each).__name__,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_what_it_lacks_on_a_table_with_gaps_labels_dates_and_text_is_added(estimator):
    table = customers("binary", rows=120)
    table["town"] = [f"town {row % 40}" for row in range(120)]
    fitted, frame = fitted_on(spec_for(estimator), task_of(table))
    assert np.ptp(fitted.predict_proba(frame)[:, 0]) > 0


@pytest.mark.parametrize("model", [Ridge(), KNeighborsRegressor(20)], ids=["takes", "repeats"])
def test_row_weights_count_whether_the_model_takes_them_or_not(model):
    table = pd.DataFrame({"x": np.arange(ROWS) // 2 / 7, "y": np.arange(ROWS) % 2 * 9.5})
    task = task_of(table, problem="regression")
    spec = spec_for(make_pipeline(StandardScaler(), model))
    fitted, frame = fitted_on(spec, task, weights=1 + table["y"].to_numpy())
    assert estimates(fitted, frame).mean() > 6.5


@pytest.mark.parametrize(
    "model",
    [
        VotingRegressor([("a", Ridge()), ("b", Ridge(9))]),
        TransformedTargetRegressor(make_pipeline(StandardScaler(), Ridge())),
    ],
    ids=["sample_weight", "ridge__sample_weight"],
)
def test_weights_reach_the_members_that_take_them(model, request):
    table, weights = orders("regression")[["price", "store", "y"]], np.linspace(0.1, 1.9, ROWS)
    task, own = task_of(table), table[["price", "store"]]
    ours, frame = fitted_on(spec_for(model, task), task, weights=weights)
    theirs = model.fit(own, table["y"], **{request.node.callspec.id: weights})
    np.testing.assert_allclose(ours.predict(frame), theirs.predict(own))


def test_a_stack_whose_final_model_takes_no_weights_is_not_given_them():
    assert keyword_for_weights(StackingRegressor([("a", Ridge())])) == "sample_weight"
    assert not keyword_for_weights(StackingRegressor([("a", Ridge())], KNeighborsRegressor()))


def test_a_derived_column_is_made_from_the_tables_own():
    table = orders("regression")
    task, estimator = task_of(table), make_pipeline(*picking(["unit", "store"])[:1], Ridge())
    derived = {"unit": Feature("ratio", ("price", "store"))}
    spec = PipelineSpec(translate(outline_of(estimator), task, derived=derived).steps)
    ours, frame = fitted_on(spec, task)
    own = table.assign(unit=table["price"] / table["store"])
    np.testing.assert_allclose(ours.predict(frame), estimator.fit(own, table["y"]).predict(own))


def random_composition(random):
    """Branches over random columns, in a frame of a random order."""
    numbers = ["price", "Age", "store", "is_gift", "shipped", "order_id", "currency"]
    labels = ["plan", "region", "member", "size", "store", "is_gift"]
    unseen = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    offered = [
        (StandardScaler(), numbers),
        (SimpleImputer(strategy="median", add_indicator=True), numbers[:3]),
        ("passthrough", numbers),
        (OneHotEncoder(drop="first", sparse_output=False), labels),
        (OrdinalEncoder(**unseen), labels),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), labels[:3]),
    ]
    frame = X[random.permutation(sorted({*numbers, *labels}))]
    branches = []
    for number in random.choice(len(offered), 3):
        step, names = offered[number]
        names = random.permutation(names)[: random.integers(1, 4)].tolist()
        ways = names, [*map(frame.columns.get_loc, names)], frame.columns.isin(names)
        branches.append((step, ways[random.integers(3)]))
    columns = make_column_transformer(*branches, sparse_threshold=0)
    return make_pipeline(columns, forest()), frame


@pytest.mark.parametrize("seed", range(12))
def test_random_branches_run_as_written(seed):
    assert_runs_as_written(*random_composition(np.random.default_rng(seed)))
