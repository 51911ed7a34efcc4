"""Later cells are parsed by what training decided."""

from datetime import datetime

import msgspec
import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.columns import Column, parse_columns
from pipelore.tables.table import read_cells, read_table
from pipelore.tables.text_dtype import TEXT_DTYPE
from tests.tables.samples import customers, listed, one_column, save

AMOUNTS = [f"{n}.5" for n in range(20)]


def parsed(training, later):
    # A saved model keeps its columns as JSON.
    columns = msgspec.json.decode(
        msgspec.json.encode(one_column(training).columns), type=list[Column]
    )
    return listed(parse_columns(columns, pd.DataFrame({"a": later}))["a"])


@pytest.mark.parametrize(
    ("training", "cell", "value"),
    [
        (["1,5", "2,5"], "1.234", 1234),
        (["1,5", "2,5"], 1.234, 1.234),
        (["1,5", "2,5"], "2.5", 2.5),
        (["1,000.5", "2"], "1,234", 1234),
        ([1.5, 2.5], "1.234", 1.234),
        ([1.5, 2.5], pd.NA, None),
        ([1.5, 2.5], np.inf, None),
        ([*AMOUNTS, "refused"], "Refused", None),
        ([f"{amount} kg" for amount in AMOUNTS], "3kg", 3),
        (["13/01/2024", "14/01/2024"], "01/02/2024", datetime(2024, 2, 1)),
        (["01/13/2024", "01/14/2024"], "01/02/2024", datetime(2024, 1, 2)),
        (["01/13/2024", "01/14/2024"], "2700-01-02", datetime(2700, 1, 2)),
        (["01/13/2024", "01/14/2024"], np.nan, None),
        (["01234", "90210"], 1234.0, "01234"),
        (["F", "M"], "F", "F"),
        (["F", "M"], "X", "X"),
        (["NA", "EU"], "NA", "NA"),
        (["AS", "EU"], "NA", None),
        (["1", "2", "x"], 2.0, "2"),
        (["yes", "no"], True, 1),
        (["yes", "no"], "maybe", None),
        ([0, 1], "No", 0),
    ],
)
def test_one_cell_alone_is_parsed_as_in_training(training, cell, value):
    assert parsed(training, [cell]) == [value]


@pytest.mark.parametrize(
    ("training", "cell", "message"),
    [
        ([1.5, 2.5], "lots", "is not a number"),
        ([1.5, 2.5], "1,234", "could be written with a decimal point or with a decimal comma"),
        (["13/01/2024", "14/01/2024"], "01/13/2024", "is not a date written with the day first"),
        (["2024-01-13", "2024-01-14"], "01/02/2024", "could be written with the day first or"),
        ([0, 1], "maybe", "is neither true nor false"),
    ],
)
def test_a_cell_that_training_does_not_explain_is_named(training, cell, message):
    with pytest.raises(PipeloreError, match=f"Column 'a' has '{cell}' in row 2, which {message}"):
        parsed(training, [None, cell])


def test_a_label_does_not_change_how_a_number_is_read():
    table = read_table(pd.DataFrame({"a": [1.5, 2.5], "picks": ["1,2", "all"]}))
    cells = pd.DataFrame({"a": ["1.234"], "picks": ["1,2"]})
    assert parse_columns(table.columns, cells)["a"].tolist() == [1.234]


def test_the_separator_counts_in_prediction_as_in_training(tmp_path):
    def later(training, text):
        columns = read_table(save(tmp_path, training)).columns
        return parse_columns(columns, read_cells(save(tmp_path, text)))["a"].tolist()

    assert later("a,b\n1200,x\n7,y\n", 'a,b\n"1,234",x\n') == [1234]
    assert later("a;b\n1.5;x\n7;y\n", "a;b\n1.234;x\n") == [1.234]
    with pytest.raises(PipeloreError, match=r"'1\.234' in row 1, which could be written"):
        later("a,b\n1200,x\n7,y\n", "a;b\n1.234;x\n")


def test_columns_may_be_reordered_added_or_recased():
    table = read_table(customers())
    cells = customers().iloc[:, ::-1].rename(columns=str.title).assign(extra="x")
    pd.testing.assert_frame_equal(parse_columns(table.columns, cells), table.frame)


def test_missing_columns_are_named():
    with pytest.raises(
        PipeloreError, match="lacks the columns 'age' and 'city', which training used"
    ):
        parse_columns(read_table(customers()).columns, customers().drop(columns=["city", "age"]))


def test_each_kind_has_one_dtype():
    dtypes = read_table(customers()).frame.dtypes.tolist()
    assert dtypes == [
        TEXT_DTYPE,
        *["float64"] * 3,
        "category",
        "category",
        "datetime64[us]",
        "float64",
    ]
