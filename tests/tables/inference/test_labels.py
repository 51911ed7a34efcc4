import pandas as pd
import pytest

from pipelore.tables.table import read_table
from tests.tables.samples import contents, one_column


@pytest.mark.parametrize("word", ["NA", "None", "-"])
def test_a_word_that_may_be_a_label_is_kept_with_a_notice(word):
    table = one_column([word, "EU", "", "EU"])
    assert contents(table)["a"] == [word, "EU", None, "EU"]
    assert "--kind a=categorical:na" in table.notices[0]
    assert contents(one_column([word, "EU"], "categorical:na"))["a"] == [None, "EU"]


def test_it_is_missing_where_the_table_spells_missing_numbers_so():
    frame = pd.DataFrame({"region": ["NA", "EU", "AS"], "size": ["2", "NA", "3"]})
    table = read_table(frame)
    assert contents(table)["region"] == [None, "EU", "AS"]
    assert "'NA' counts as missing" in table.notices[0]
    assert contents(read_table(frame, kinds={"region": "categorical"}))["region"][0] == "NA"


@pytest.mark.parametrize("cells", [["yes", "None", "no"], ["x", "NULL", "y"]])
def test_no_word_is_lost_without_a_notice(cells):
    table = one_column(cells)
    assert contents(table)["a"][1] is None
    assert f"'{cells[1]}' counts as missing" in table.notices[0]
    assert contents(one_column(cells, "categorical"))["a"] == cells


def test_spacing_and_composed_accents_make_no_new_label():
    table = one_column([" São  Paulo", "Sa\u0303o\u00a0Paulo ", "2.0", "2"])
    assert contents(table)["a"] == ["São Paulo", "São Paulo", "2", "2"]


def test_labels_that_look_alike_are_pointed_out():
    table = one_column([">50K", "<=50K", ">50K."])
    assert "two labels look alike (rows 1 and 3)" in table.notices[0]


def test_one_notice_covers_all_the_columns_of_which_it_is_true():
    frame = pd.DataFrame({f"c{n}": ["NA", "x", "y"] for n in range(17)} | {"n": ["2", "NA", "3"]})
    [notice] = read_table(frame).notices
    assert notice.startswith("In columns 'c0', 'c1', ")
    assert "and 'c16', 'NA' counts as missing" in notice


def test_half_a_character_is_a_label_like_another():
    cells = pd.Series([b"caf\xe9".decode(errors="surrogateescape"), "tea"], dtype=object)
    assert contents(one_column(cells))["a"] == ["caf\\udce9", "tea"]
