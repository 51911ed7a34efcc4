"""The pipelines that code gives, compared with those of the same estimators as objects."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from pipelore.ingest.source import ToMeasure
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.io.files import Upload
from tests.ingest.code.samples import IMPORTS, items_of, loans, notebook, read, reason


def in_a_row(*steps):
    return Pipeline([(f"step{number}", step) for number, step in enumerate(steps, 1)])


def branches(*parts, remainder="passthrough"):
    named = [(f"part{number}", *part) for number, part in enumerate(parts, 1)]
    return ColumnTransformer(named, remainder=remainder)


NUMBERS = make_column_selector(dtype_include="number")
LABELS = make_column_selector(dtype_exclude="number")


@pytest.mark.parametrize(
    ("code", "estimator"),
    [
        (
            "m = make_pipeline(StandardScaler(), SVC())\nm.set_params(svc__C=3)\nm.fit(X, y)",
            make_pipeline(StandardScaler(), SVC(C=3)),
        ),
        (
            "VotingClassifier([('a', SVC()), ('b', LogisticRegression(C=2))], weights=[1, 2])",
            VotingClassifier([("a", SVC()), ("b", LogisticRegression(C=2))], weights=[1, 2]),
        ),
        (
            "m = VotingClassifier([('a', SVC()), ('b', SVC())])\nm.named_estimators['a'].C = 2",
            VotingClassifier([("a", SVC(C=2)), ("b", SVC())]),
        ),
        (
            """
            numbers = X.select_dtypes(include=["int64", "float64"]).columns.tolist()
            labels = [c for c in X.columns if X[c].dtype == "object"]
            parts = [("part1", StandardScaler(), numbers), ("part2", OneHotEncoder(), labels)]
            Pipeline([("step1", ColumnTransformer(parts)), ("step2", SVC())]).fit(X, y)
            """,
            in_a_row(
                branches((StandardScaler(), NUMBERS), (OneHotEncoder(), LABELS), remainder="drop"),
                SVC(),
            ),
        ),
        (
            """
            from sklearn.preprocessing import Imputer
            A, B, a, b = train_test_split(Imputer(strategy="median", axis=0).fit_transform(X), y)
            scaler = StandardScaler().fit(A)
            SVC().fit(pd.DataFrame(scaler.transform(A)), a)
            """,
            in_a_row(SimpleImputer(strategy="median"), StandardScaler(), SVC()),
        ),
        ("StandardScaler().fit_transform(X)\nSVC().fit(X, y)", SVC()),
        (
            "X[['a', 'b']] = StandardScaler().fit_transform(X[['a', 'b']])\nSVC().fit(X, y)",
            in_a_row(branches((StandardScaler(), ["a", "b"])), SVC()),
        ),
        (
            """
            from scipy.sparse import hstack
            words = TfidfVectorizer(min_df=2).fit_transform(df["note"].fillna("").str.lower())
            SVC().fit(hstack([words, df[["a"]].values]), y)
            """,
            in_a_row(
                branches(
                    (TfidfVectorizer(min_df=2), "note"), ("passthrough", ["a"]), remainder="drop"
                ),
                SVC(),
            ),
        ),
        (
            "Ridge().fit(X, np.log1p(df.price))",
            TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1),
        ),
        (
            "from sklearn.grid_search import GridSearchCV\n"
            "GridSearchCV(RandomForestClassifier(50), {'max_features': ['auto']}).fit(X, y)",
            RandomForestClassifier(50),
        ),
        (
            "import lightgbm as l\np = {'objective': 'binary', 'metric': 'auc', 'eta': 0.05}\n"
            "l.train(p, l.Dataset(X, label=y), 300)",
            lightgbm.LGBMClassifier(learning_rate=0.05, n_estimators=300),
        ),
        (
            "import xgboost as x\nx.train({'max_depth': 3, 'n_estimators': 99}, x.DMatrix(X, y))",
            xgboost.XGBRegressor(max_depth=3, n_estimators=10),
        ),
    ],
    ids=range(12),
)
def test_code_gives_the_pipeline_of_the_object(code, estimator):
    expected = translate(outline_of(estimator))
    assert expected.reason is None
    assert [(each.reason, each.pipeline) for each in read(code).pipelines] == [(None, expected.id)]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("lgb.train({}, data, 9000, callbacks=[lgb.early_stopping(50)])", "stops early"),
        ("XGBRegressor().fit(X, y, early_stopping_rounds=5)", "stops early"),
        ("make_pipeline(FunctionTransformer(lambda v: v), SVC())", "code of your own"),
        ("SVC().fit(joblib.load('scaler').transform(X), y)", "an unknown transformer"),
        (
            "make_pipeline(make_column_transformer((StandardScaler(), cols())), SVC())",
            "list of columns",
        ),
        (
            "make_pipeline(make_column_transformer((StandardScaler(), [0])), "
            "SVC()).fit(df.iloc[:, 2:], y)",
            "by position",
        ),
        (
            "make_pipeline(make_column_transformer((StandardScaler(), ['city_Oslo'])), "
            "SVC()).fit(pd.get_dummies(X), y)",
            "get_dummies",
        ),
    ],
    ids=range(7),
)
def test_what_cannot_run_says_why(code, words):
    assert words in reason(code)


@pytest.mark.parametrize("made", ["X.a ** X.b", "X.a / y", "np.log(X.a / X.b)"])
def test_a_pipeline_runs_without_a_column_that_cannot_be_made_and_says_so(made):
    parts = "[('part1', StandardScaler(), ['a', 'r']), ('part2', OneHotEncoder(), ['r'])]"
    model = f"Pipeline([('step1', ColumnTransformer({parts})), ('step2', SVC())]).fit(X, y)"
    contents = read(f"X['r'] = {made}", model)
    expected = in_a_row(branches((StandardScaler(), ["a"]), remainder="drop"), SVC())
    assert contents.pipelines[0].pipeline == translate(outline_of(expected)).id
    assert contents.skipped[-1].message.startswith("The pipeline runs without 'r'")


def test_a_vectorizer_of_a_cleaned_text_reads_its_source():
    model = "make_pipeline(make_column_transformer((TfidfVectorizer(), {!r})), SVC()).fit(X, y)"
    contents = read("X['clean'] = X.note.apply(tidy)", model.format("clean"))
    assert contents.pipelines[0].pipeline == read(model.format("note")).pipelines[0].pipeline
    assert "reads 'note' in its place" in contents.skipped[-1].message


def test_rows_that_are_resampled_by_hand_stay_a_step_of_the_pipeline():
    pytest.importorskip("imblearn")
    start = "from imblearn.over_sampling import SMOTE\nX, y = SMOTE().fit_resample(X, y)"
    joined = "df = pd.concat([X, y], axis=1)\nSVC().fit(df.drop(columns='bad'), df.bad)"
    [pipeline], [plain] = (read(start, each).pipelines for each in (joined, "SVC().fit(X, y)"))
    assert pipeline.pipeline == plain.pipeline is not None
    assert "SMOTE" in pipeline.description


def test_columns_that_are_guessed_are_reported():
    contents = read("X[chosen()] = StandardScaler().fit_transform(X[chosen()])\nSVC().fit(X, y)")
    assert contents.pipelines[0].pipeline
    assert "it gets the numeric columns" in contents.skipped[0].message


def fitted(code, table):
    items = items_of([Upload("n.ipynb", notebook(IMPORTS, code).encode())], table=table, budget=0)
    [(task, [pipeline])] = [each[:2] for each in items if isinstance(each, ToMeasure)]
    model = build(PipelineSpec(pipeline.steps), task.columns, task.problem, 0, spare=task.spare)
    fit(model, task.inputs, task.truth.y)
    return model.predict_proba(task.inputs)[:, 1]


def test_a_pipeline_that_names_a_derived_column_computes_what_the_code_does():
    table = loans()
    code = """
        X["burden"] = X.debt / (X.wages + X.rent + X.tips)
        own = make_column_transformer((StandardScaler(), ["burden", "noise"]))
        make_pipeline(own, LogisticRegression(C=3)).fit(X, y)
    """
    made = np.c_[table.debt / (table.wages + table.rent + table.tips), table.noise]
    theirs = make_pipeline(StandardScaler(), LogisticRegression(C=3)).fit(made, table.bad)
    assert fitted(code, table) == pytest.approx(theirs.predict_proba(made)[:, 1], abs=1e-5)


def test_a_vectorizer_that_is_fitted_by_hand_reads_its_column():
    table = loans(200)
    table["note"] = [
        f"paid {'late' if bad else 'early'} in week {n} of the year"
        for n, bad in enumerate(table.bad)
    ]
    table["other"] = table.note.sample(frac=1, random_state=0).to_numpy()
    code = "LogisticRegression().fit(TfidfVectorizer(min_df=2).fit_transform(df.note), y)"
    theirs = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression()).fit(
        table.note, table.bad
    )
    assert fitted(code, table) == pytest.approx(theirs.predict_proba(table.note)[:, 1], abs=1e-5)


def test_a_step_that_is_appended_later_is_no_pipeline_of_its_own():
    code = "p = make_pipeline(StandardScaler())\np.steps.append(('m', SVC()))\np.fit(X, y)"
    [pipeline] = read(code).pipelines
    assert "StandardScaler" in pipeline.description
