import pytest

from pipelore.errors import PipeloreError
from pipelore.ingest.code.source import CodeOptions, code_source
from pipelore.ingest.source import Suggested, ToMeasure
from pipelore.tables.io.files import Upload
from tests.ingest.code.samples import IMPORTS, loans, notebook, read


def source_of(code, table=None, **options):
    table = loans(120) if table is None else table
    file = Upload("n.ipynb", notebook(IMPORTS, code).encode())
    return code_source([file], CodeOptions(table=table, budget=0, **options))


def task_of(code, table=None, **options):
    items = source_of(code, table, **options).parts[0].read()
    return next(each.task for each in items if isinstance(each, ToMeasure))


@pytest.mark.parametrize(
    "code",
    [
        "A, B, a, b = train_test_split(X, df['BAD'].values.ravel())\nSVC().fit(A, a)",
        "SVC().fit(X, LabelEncoder().fit_transform(df.pop('bad')))",
        "name = 'bad'\ncross_val_score(SVC(), X, df[[name]])",
        "df['flag'] = df.bad.map({0: 'no', 1: 'yes'})\nSVC().fit(X, df.flag)",
        "lgb.train({'objective': 'binary'}, lgb.Dataset(X, y))",
    ],
)
def test_the_target_is_the_codes(code):
    assert task_of(code).target == "bad"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("SVC().fit(X, labels)", "does not show which column"),
        ("SVC().fit(X, df.debt > 2)", "does not show which column"),
        ("SVC().fit(X, df.churn)", "predicts 'churn', which the table lacks"),
    ],
)
def test_a_target_that_is_not_plain_must_be_named(code, message):
    with pytest.raises(PipeloreError, match=message):
        task_of(code)


def test_a_model_of_another_column_is_only_suggested():
    items = source_of("Ridge().fit(X, df.debt)\nSVC().fit(X, y)", target="bad").parts[0].read()
    [measured] = next(each.pipelines for each in items if isinstance(each, ToMeasure))
    [suggested] = [each.pipeline for each in items if isinstance(each, Suggested)]
    assert (measured.steps[-1].operator, suggested.steps[-1].operator) == ("SVC", "Ridge")


@pytest.mark.parametrize(("model", "problem"), [("Ridge", "regression"), ("SVC", "multiclass")])
def test_the_models_tell_whether_numbers_are_classes(model, problem):
    table = loans(120).assign(grade=[1, 2, 3] * 40)
    assert task_of(f"{model}().fit(X, df.grade)", table).problem == problem


@pytest.mark.parametrize(
    ("code", "metric"),
    [
        ("cross_val_score(SVC(), X, y, scoring='neg_log_loss')\nf1_score(y, p)", "log_loss"),
        ("from sklearn import metrics\nSVC().fit(X, y)\nmetrics.f1_score(y, p)", "f1"),
        (
            "from sklearn.metrics import *\n"
            "GridSearchCV(SVC(), {}, scoring=make_scorer(accuracy_score)).fit(X, y)",
            "accuracy",
        ),
    ],
)
def test_the_metric_is_the_codes(code, metric):
    assert read(code).metric == task_of(code).metric.name == metric


@pytest.mark.parametrize(
    ("code", "group", "time"),
    [
        ("cross_val_score(SVC(), X, y, cv=GroupKFold(5), groups=df.client)", "client", None),
        (
            "for a, b in GroupKFold().split(X, y, df['client']):\n  SVC().fit(X.iloc[a], y[a])",
            "client",
            None,
        ),
        (
            "X = X.sort_values('opened')\nGridSearchCV(SVC(), {}, cv=TimeSeriesSplit()).fit(X, y)",
            None,
            "opened",
        ),
        (
            "df.sort_values(by='opened', inplace=True)\ntrain_test_split(df, shuffle=False)\n"
            "SVC().fit(X, y)",
            None,
            "opened",
        ),
        (
            "cross_val_score(SVC(), X.sort_values('opened'), y, cv=KFold(), groups=df.client)",
            None,
            None,
        ),
    ],
)
def test_the_folds_follow_the_codes_splitter(code, group, time):
    task = task_of(code)
    assert (task.group, task.time) == (group, time)
    assert task_of(code, group="city").group == "city"


def test_a_splitter_whose_column_is_unknown_is_mentioned():
    source = source_of("cross_val_score(SVC(), X, y, cv=TimeSeriesSplit())")
    assert any("unless you give --time" in each for each in source.notices)


@pytest.mark.parametrize(
    ("code", "left_out"),
    [
        ("df['noise'] = df.bad * df.debt\nSVC().fit(X, y)", {"noise"}),
        (
            "df['noise'] = df.noise.fillna(df.groupby('bad').noise.transform('mean'))\n"
            "SVC().fit(X, y)",
            set(),
        ),
        (
            "d = pd.read_csv('raw')\nd['bad'] = (d.debt > 2).astype(int)\nSVC().fit(d, d.bad)",
            {"debt"},
        ),
        ("guess['bad'] = df.debt > 2\nSVC().fit(X, y)", set()),
    ],
)
def test_a_column_that_the_code_ties_to_the_target_is_left_out(code, left_out):
    table = loans(120)
    file = Upload("n.py", ("" if "raw" in code else IMPORTS).encode() + code.encode())
    items = code_source([file], CodeOptions(table=table, budget=0)).parts[0].read()
    task = next(each.task for each in items if isinstance(each, ToMeasure))
    assert set(table) - set(task.features) - {"bad"} == left_out
