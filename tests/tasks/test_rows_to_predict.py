import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tasks.rows_to_predict import read_rows_to_predict
from tests.samples import task_of


def table(rows=40):
    random = np.random.default_rng(0)
    numbers = {name: random.normal(size=rows).round(3) for name in ("a", "b", "c", "y")}
    return pd.DataFrame({"order_id": [f"{each:03}" for each in range(rows)], **numbers})


TASK = task_of(table())


def read(source):
    return read_rows_to_predict(TASK, source, None)


def test_columns_that_are_missing_or_empty_are_left_out_with_a_notice():
    rows = read(table().drop(columns="a").assign(b=""))
    assert rows.left_out == ("a", "b")
    assert rows.notices == (
        "Left out 'a', which the test rows lack.",
        "Left out 'b', with no value in all or nearly all test rows.",
    )


def test_a_column_is_left_out_if_it_is_nearly_empty_but_not_if_chance_explains_that():
    assert read(table(100).assign(b=lambda f: f["b"].where(f.index < 2))).left_out == ("b",)
    task = task_of(table().assign(b=lambda f: f["b"].where(f.index % 4 == 0)))
    assert read_rows_to_predict(task, table(3).assign(b=None), None).left_out == ()


def test_a_measurement_that_is_zero_in_every_row_is_unknown_unless_zeros_are_usual():
    task = task_of(table(300).assign(c=lambda f: f["c"].clip(lower=0)))
    rows = read_rows_to_predict(task, table().assign(a=0, c=0), None)
    assert rows.left_out == ("a",)
    assert "0 or -1 in every test row" in rows.notices[0]


def test_a_target_among_the_rows_is_never_seen():
    rows = read(table().rename(columns={"y": "Y"}))
    assert [list(each) for each in (rows.given, rows.cells)] == [["order_id", "a", "b", "c"]] * 2
    assert "y" not in rows.values


def test_a_file_is_read_as_saved_with_its_ids_as_written(tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("C;B;A;Order ID\n1,5;2;3;007\n;;;008\n2,5;2;3;009\n")
    rows = read(file)
    assert (rows.id, rows.ids.tolist(), rows.left_out) == ("Order ID", ["007", "008", "009"], ())
    assert rows.values["c"].tolist()[::2] == [1.5, 2.5]


def test_an_empty_or_a_repeated_row_does_not_hide_the_id():
    assert read(table().reindex([*range(40), 0, 99])).id == "order_id"


def test_rows_with_no_unique_name_have_no_id():
    assert read(table().drop(columns="order_id")).id is None
    assert read(table().assign(order_id="1")).id is None


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (pd.DataFrame({"p": [1], "q": [2]}), "Is it the right file"),
        (table()[["order_id", "y"]], "Is it the right file"),
        (table()[["a", "y"]], "Is it the right file"),
        (table()[["a"]].assign(p=1, q=2), "Is it the right file"),
        (table().assign(a=None, b=None, c=None), "no value in any column"),
        (table().assign(a="many"), "'many' in row 1"),
        (table()[:0], "no rows"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_a_wrong_table_is_refused(wrong, told):
    with pytest.raises(PipeloreError, match=f"^--test: .*{told}"):
        read(wrong)


def test_most_columns_may_be_known_only_in_training():
    assert read(table()[["order_id", "c"]]).left_out == ("a", "b")


def test_a_column_that_may_be_misspelt_is_pointed_out():
    task = task_of(table().rename(columns={"a": "amount"}))
    rows = read_rows_to_predict(task, table().rename(columns={"a": "ammount"}), None)
    assert rows.notices[-1] == "If the test rows' 'ammount' is 'amount', rename it and run again."
