import numpy as np
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.ingest.translate.from_text import outline_from_text
from tests.pipelines.compositions.samples import orders, spec_for
from tests.samples import task_of

TABLE = orders()
TASK = task_of(TABLE)


def scaling(columns, **options):
    return make_pipeline(make_column_transformer((StandardScaler(), columns), **options), SVC())


def test_ways_to_pick_the_same_columns_give_one_pipeline():
    X = TABLE.drop(columns="y")
    ways = [1, 2], slice(1, 3), make_column_selector(dtype_include=float), ["price", "Age"]
    ids = {spec_for(scaling(each), TASK, X).id for each in ways}
    assert ids == {spec_for(scaling(["price", "Age"]), each).id for each in (TASK, None)}
    assert len(ids) == 1


def test_a_pipeline_that_reads_all_the_features_is_the_same_on_every_table():
    table, estimator = TABLE[["price", "Age", "y"]], make_pipeline(StandardScaler(), SVC())
    task = task_of(table)
    assert spec_for(estimator, task, table.iloc[:, :2]) == spec_for(estimator)
    assert spec_for(estimator, task, ["price"]) != spec_for(estimator)
    assert not spec_for(SVC(), task, ["Age", "price"]).composition


@pytest.mark.parametrize(
    ("estimator", "table", "frame", "reason"),
    [
        (scaling(["weight"]), TABLE, None, "'weight', which the table does not have"),
        (scaling(["y"]), TABLE, None, "'y', which is the target"),
        (SVC(), TABLE, ["price", "made by hand"], "'made by hand', which the table does not"),
        (scaling([1]), TABLE, None, "not known whether 'order_id' was one of them"),
        (scaling([5]), TABLE, ["price"], "position 5"),
        (
            scaling(["price"], remainder="passthrough"),
            TABLE.sort_values("y").assign(order_id=np.arange(len(TABLE))),
            ["order_id", "price"],
            "'order_id', which only names the rows, in a way that gives the target away",
        ),
        (
            make_pipeline(TfidfVectorizer(analyzer="char"), SVC()),
            TABLE.sort_values("y").assign(sku=[f"C-{n:04}" for n in range(len(TABLE))]),
            ["sku"],
            "'sku', which only names the rows",
        ),
        (
            make_pipeline(TfidfVectorizer(), SVC()),
            TABLE.assign(reply=TABLE["review"].iloc[::-1].to_numpy()),
            None,
            "one column of text, and it is not known which",
        ),
    ],
)
def test_a_column_that_cannot_be_given_is_named(estimator, table, frame, reason):
    assert reason in translate(outline_of(estimator), task_of(table), frame).reason


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("make_column_transformer((SMOTE(), ['price']))", "SMOTE changes the rows"),
        ("make_union(make_pipeline(SMOTE(), PCA()))", "SMOTE changes the rows"),
        ("LogisticRegression()", "LogisticRegression is used as a transformer"),
    ],
)
def test_a_step_that_cannot_transform_is_named(text, reason):
    pytest.importorskip("imblearn")
    assert reason in translate(outline_from_text(f"make_pipeline({text}, SVC())"), TASK).reason
