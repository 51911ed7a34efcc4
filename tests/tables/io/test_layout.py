import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_cells, read_table
from tests.tables.samples import contents, save

HEADER, BODY = "item,mass,price\n", "x,1,2.5\ny,2,3.5\nz,4,1\n"
CONTENTS = {"item": ["x", "y", "z"], "mass": [1, 2, 4], "price": [2.5, 3.5, 1]}


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Stock\n\n" + HEADER + BODY, "Took row 3 as the header"),
        ("Stock,,\n,,\n" + HEADER + BODY, "Took row 3 as the header"),
        ("Source,ERP\nDate,2024-01-01\n\n" + HEADER + BODY, "Took row 4 as the header"),
        ("What,Measures,\n" + HEADER + BODY, "Took row 2 as the header"),
        (HEADER + ",kg,EUR\n" + BODY, "row 2, which holds units"),
        (HEADER + BODY + "Total,7,7\n", "last row, which holds totals"),
        (HEADER + BODY + "\nPrices may change\n", "notes below the table, from row 6"),
        (HEADER + BODY + "Source: ERP,,\n", "notes below the table, from row 5"),
        (HEADER + BODY + "(3 rows)\n", "notes below the table, from row 5"),
        (HEADER + BODY.replace("y,", HEADER + "y,"), "row 3, which repeats the header"),
        ("item ,mass ,price\n" + BODY + "item ,mass ,price\n", "row 5, which repeats the header"),
    ],
)
def test_what_surrounds_a_table_is_left_out_with_a_notice(text, notice, tmp_path):
    table = read_table(save(tmp_path, text))
    assert contents(table) == CONTENTS
    [given] = table.notices
    assert notice in given


def test_a_preamble_is_told_from_a_table_without_numbers(tmp_path):
    table = read_table(save(tmp_path, "Source,ERP\n\na,b,c\nx,y,z\nq,w,e\n"))
    assert contents(table) == {"a": ["x", "q"], "b": ["y", "w"], "c": ["z", "e"]}


def test_a_total_that_adds_up_nothing_is_kept_with_a_notice(tmp_path):
    table = read_table(save(tmp_path, HEADER + BODY + "Total,99,98\n"))
    assert contents(table)["mass"] == [1, 2, 4, 99]
    assert "Kept the last row" in table.notices[0]


def test_a_second_table_is_refused(tmp_path):
    with pytest.raises(PipeloreError, match=r"Row 6 .* header of a second table"):
        read_table(save(tmp_path, HEADER + BODY + "\nshop,staff,rent\nOslo,3,900\n"))


def test_a_word_among_numbers_in_a_double_spaced_file_is_data(tmp_path):
    table = read_table(save(tmp_path, "a,b\n\n1,x\n\n2,y\n\nunknown,z\n"))
    assert contents(table)["a"] == ["1", "2", "unknown"]


def test_a_row_of_empty_cells_is_dropped_for_training_but_kept_for_prediction(tmp_path):
    path = save(tmp_path, "a,b\n1,2\n,\n3,4\n")
    assert contents(read_table(path)) == {"a": [1, 3], "b": [2, 4]}
    assert read_cells(path)["a"].tolist() == ["1", "", "3"]


@pytest.mark.parametrize(
    "indexed",
    [
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame.set_axis([*range(6), *range(6)]),
        lambda frame: frame.reset_index(names="Unnamed: 0"),
    ],
    ids=["shuffled", "joined", "saved twice"],
)
def test_a_saved_index_is_left_out(indexed, tmp_path):
    frame = indexed(pd.DataFrame({"a": range(5, 17), "b": list("xyz") * 4}))
    path = save(tmp_path, frame.to_csv())
    for source in (path, pd.read_csv(path)):
        table = read_table(source)
        assert contents(table) == frame[["a", "b"]].to_dict("list")
        assert "the rows" in table.notices[0]


def test_an_unnamed_first_column_stays_if_it_holds_data_or_is_given_a_kind(tmp_path):
    assert contents(read_table(save(tmp_path, ",a\n7,1\n7,2\n9,3\n")))["unnamed"] == [7, 7, 9]
    table = read_table(save(tmp_path, ",a\n0,5\n1,6\n2,8\n"), kinds={"unnamed": "numeric"})
    assert contents(table)["unnamed"] == [0, 1, 2]


def test_a_named_index_of_even_steps_is_a_column(tmp_path):
    years = pd.RangeIndex(2000, 2006, 2, name="year")
    pd.DataFrame({"a": [5, 3, 4]}, years).to_parquet(tmp_path / "t.parquet")
    assert contents(read_table(tmp_path / "t.parquet"))["year"] == [2000, 2002, 2004]


def test_a_few_amounts_with_a_unit_are_numbers_if_the_user_says_so(tmp_path):
    path = save(tmp_path, "term,b\n36 months,1\n60 months,2\n36 months,4\n")
    assert read_table(path).column("term").kind == "categorical"
    assert contents(read_table(path, kinds={"term": "numeric"}))["term"] == [36, 60, 36]
