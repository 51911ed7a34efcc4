import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_table
from pipelore.tasks.target import MOST_CLASSES, read_target


def target_of(values, problem=None, positive=None):
    table = read_table(pd.DataFrame({"y": values}))
    return read_target(table, table.column("y"), np.arange(len(values)), problem, positive)


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ([0.5, 1.5] * 2, "binary"),
        (list("abc") * 2, "multiclass"),
        (["01", "1", "2"] * 2, "multiclass"),
        (list(range(10)) * 2, "multiclass"),
        (pd.Categorical(list(range(11)) * 2), "multiclass"),
        (list(range(11)) * 2, "regression"),
        (list(range(30)), "regression"),
        ([0.5, 1, 2] * 2, "regression"),
    ],
)
def test_the_values_decide_the_problem(values, problem):
    assert target_of(values).problem == problem


def test_ratings_are_guessed_with_a_way_to_override():
    ratings = [1, 2, 3, 4, 5] * 2
    [notice] = target_of(ratings).notices
    assert "multiclass" in notice
    assert "--problem regression" in notice
    chosen = target_of(ratings, "regression")
    assert (chosen.problem, chosen.y.tolist(), chosen.notices) == ("regression", ratings, ())


def test_two_classes_are_binary_even_if_called_multiclass():
    assert target_of(list("ab") * 2, "multiclass").problem == "binary"


@pytest.mark.parametrize(
    ("values", "positive"),
    [
        (["yes", "yes", "yes", "no", "no"], "yes"),
        ([True, True, True, False, False], True),
        ([1, 1, 1, 0, 0], 1),
        ([1, 1, 1, -1, -1], 1),
        ([7, 7, 7, 2, 2], 2),
        (["cat", "cat", "cat", "dog", "dog"], "dog"),
        ([10, 10, 9, 9], 10),
    ],
)
def test_labels_are_kept_and_the_positive_is_true_or_rarer_or_last(values, positive):
    target = target_of(values)
    assert [repr(target.classes[code]) for code in target.y] == list(map(repr, values))
    assert target.classes[target.positive] == positive


@pytest.mark.parametrize(
    ("labels", "given", "chosen"),
    [(["no", "yes"], "NO", "no"), ([2.0, 7.0], "2", 2), ([False, True], "false", False)],
)
def test_the_positive_class_can_be_chosen(labels, given, chosen):
    target = target_of(labels * 2, positive=given)
    assert target.classes[target.positive] == chosen


def test_a_class_of_one_row_is_kept():
    target = target_of(["a"] * 10 + ["b"] * 10 + ["c"])
    assert target.classes == ("a", "b", "c")
    assert np.bincount(target.y).tolist() == [10, 10, 1]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a"] * 4, {}, "one class only"),
        ([1.5] * 4, {"problem": "regression"}, "constant"),
        (list("aaab"), {}, "fewer than two of them occur twice"),
        ([3, 8, 21, 40], {}, "--problem regression"),
        (list("abc") * 2, {"problem": "binary"}, "3 classes, so it is not binary"),
        (list("abc") * 2, {"problem": "regression"}, "--kind y=numeric"),
        (list("abc") * 2, {"problem": "binary", "positive": "a"}, "this one has 3 classes"),
        ([0.5, 1, 2], {"positive": 1}, "this one is regression"),
        (["cat", "dog"] * 2, {"positive": "dogs"}, "Did you mean 'dog'"),
        (list(range(MOST_CLASSES + 1)) * 2, {"problem": "multiclass"}, "the limit is 200"),
        (pd.date_range("2024-01-01", periods=4), {}, "holds dates"),
    ],
)
def test_a_target_that_cannot_be_learned_is_explained(values, options, message):
    with pytest.raises(PipeloreError, match=message):
        target_of(values, **options)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["churn", "Churn", "stay", " Churn ", "STAY", "stay"], ("Churn", "stay")),
        (["0", "1"] * 2, (0, 1)),
        (["0.0", "1.0"] * 2, (0.0, 1.0)),
        (["False", "True"] * 2, (False, True)),
        (["01", "02"] * 2, ("01", "02")),
    ],
)
def test_a_class_has_the_spelling_and_type_of_most_of_its_cells(cells, classes, tmp_path):
    pd.DataFrame({"y": cells}).to_csv(tmp_path / "table.csv", index=False)
    table = read_table(tmp_path / "table.csv")
    target = read_target(table, table.columns[0], np.arange(len(cells)), None, None)
    assert repr(target.classes) == repr(classes)


@pytest.mark.parametrize("classes", [("0", "1"), ("False", "True"), ("1.0", "2.0")])
def test_text_stays_text_where_the_format_has_types(classes, tmp_path):
    frame = pd.DataFrame({"y": classes * 2})
    frame.to_parquet(tmp_path / "table.parquet")
    frame.to_json(tmp_path / "table.jsonl", orient="records", lines=True)
    for source in (frame, frame.astype("category"), *tmp_path.iterdir()):
        table = read_table(source)
        assert read_target(table, table.columns[0], np.arange(4), None, None).classes == classes
