import pandas as pd
import pytest

from pipelore.predictor.cell_notices import NewCells
from pipelore.tables.columns import ROWS_BEFORE, parse_columns
from pipelore.tables.inference.spelling import Percentage
from pipelore.tables.table import read_table

AMOUNTS = [f"{n}.5" for n in range(20)]


def notices(training, later):
    table, cells = read_table(pd.DataFrame(training)), pd.DataFrame(later, dtype=object)
    cells.attrs[ROWS_BEFORE] = 100
    labels = table.frame.select_dtypes("category")
    known = {name: set(values.cat.categories) for name, values in labels.items()}
    new = NewCells(table.columns, known)
    new.add(cells, parse_columns(table.columns, cells))
    return new.notices()


@pytest.mark.parametrize(
    ("training", "cell", "said"),
    [
        (["x", "y"], "z", "labels that training never saw in 1 of 2 rows, such as 'z' in row 102"),
        (["yes", "no"], "maybe", "labels that training never saw"),
        ([*AMOUNTS, "refused"], "ask Ann", "no number or date in 1 of 2 rows, such as 'ask Ann'"),
        ([*AMOUNTS, *["-999"] * 3], -999, "\"no reading\" in 1 of 2 rows, such as '-999'"),
        (["5%", "9%"], "7", "such as '7' in row 102. Training had percentages"),
        (AMOUNTS, Percentage(0.07), "such as '7%' in row 102. They are read as stored"),
    ],
)
def test_a_cell_that_is_not_read_as_it_stands_is_named(training, cell, said):
    [notice] = notices({"a": training}, {"a": ["n/a", cell]})
    assert said in notice
    assert notices({"a": training}, {"a": ["n/a", training[0]]}) == []


def test_one_notice_covers_all_the_columns_with_new_labels():
    training = {name: ["x", "y"] for name in "abc"}
    [notice] = notices(training, {"a": ["x", "z"], "b": ["x", "y"], "c": ["x", "w"]})
    assert notice.startswith("Columns 'a' and 'c' have labels that training never saw in 1 of 2")
