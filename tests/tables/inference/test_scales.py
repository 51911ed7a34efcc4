"""Percentages and suffixes such as K are numbers on one scale."""

import pickle

import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.columns import Column, parse_columns
from pipelore.tables.inference.spelling import Percentage
from tests.tables.samples import contents, kinds, listed, one_column

THOUSANDS = [f"{n}.5K" for n in range(300, 320)]


def later(column, cells):
    return listed(parse_columns([column], pd.DataFrame({"a": pd.Series(cells, dtype=object)}))["a"])


@pytest.mark.parametrize(
    "training",
    [
        [0.059, 0.125],
        ["5.9%", "12.5 %"],
        ["5,9%", "12,5%"],
        ["5.9%", "0.125"],
        pd.Series([Percentage(0.059), Percentage(0.125)], dtype=object),
        pd.Series([Percentage(0.059), 0.125], dtype=object),
    ],
)
def test_a_percentage_is_its_fraction_however_either_table_writes_it(training):
    table = one_column(training)
    assert contents(table)["a"] == [0.059, 0.125]
    assert (table.id, table.notices) == (one_column([0.059, 0.125]).id, ())
    assert later(table.columns[0], ["7%", 0.07, Percentage(0.07)]) == [0.07] * 3


def test_plain_numbers_of_the_size_of_the_percentages_have_lost_their_sign():
    table = one_column(["5.9", "7%", "12.5"])
    assert contents(table)["a"] == [5.9, 7, 12.5]
    assert "percentages (first in row 2)" in table.notices[0]


def test_after_larger_plain_numbers_a_percent_sign_is_named_and_a_stored_value_kept():
    [column] = one_column([5.9, 12.5]).columns
    with pytest.raises(PipeloreError, match="'7%' in row 2, but the training table had plain"):
        later(column, ["7", "7%"])
    assert later(column, [Percentage(1.5), 1.5]) == [1.5, 1.5]


def test_a_column_of_the_first_release_reads_as_it_did():
    column = Column("a", "numeric")
    vars(column).pop("percent")  # as in its pickles
    assert later(pickle.loads(pickle.dumps(column)), ["7%", Percentage(0.07), 0.07]) == [7, 7, 0.07]
    assert later(Column("a", "categorical"), [Percentage(0.07), "a", "A"]) == ["7", "a", "A"]
    assert later(Column("a", "numeric", unit="K"), ["850K", "850"]) == [850, 850]
    assert later(Column("a", "numeric", missing=("12k",)), ["12K"]) == [None]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["406", "11.2K", "1.1M", "2B"], [406, 11_200, 1_100_000, 2e9]),
        (["$5k", "-$1.5m", "($2bn)", "$1,200"], [5_000, -1.5e6, -2e9, 1_200]),
        (["1,5 Mio. €", "2,25 Mio €", "800 €"], [1.5e6, 2.25e6, 800]),
        (["12.5k", "1.2m", "3m"], [12_500, 1.2e6, 3e6]),
        (["3 million", "1.5 billion"], [3e6, 1.5e9]),
        (THOUSANDS, [1000 * n + 500 for n in range(300, 320)]),
        ([*map(str, range(500, 900)), "1.2K"], [*range(500, 900), 1_200]),
    ],
)
def test_a_suffix_multiplies(cells, values):
    table = one_column(cells)
    assert (contents(table)["a"], table.notices) == (values, ())


@pytest.mark.parametrize("training", [THOUSANDS, [120, 9_500]])
def test_later_numbers_are_on_the_same_scale(training):
    [column] = one_column(training).columns
    assert later(column, ["850", "850K", "0.85M"]) == [850, 850_000, 850_000]


@pytest.mark.parametrize(
    "cells",
    [
        ["5K", "10K"] * 10,
        [*(f"{n}00m" for n in range(1, 9)), "5k", "10k", "21.1k"] * 3,
        ["1M", "3M", "6M", "12M"] * 5,
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABK"] * 2,
        [f"{house}{flat}" for house in range(1, 30) for flat in ("", "B")] * 2,
    ],
    ids=["races", "distances", "terms", "seats", "houses"],
)
def test_letters_that_are_part_of_a_label_do_not(cells):
    assert kinds(one_column(cells))["a"] == "categorical"


@pytest.mark.parametrize(("name", "unit"), [("depth", "m"), ("temperature", " K"), ("gap", "mm")])
def test_nor_do_units(name, unit):
    assert one_column([f"{n}.5{unit}" for n in range(20)], name=name).frame[name].max() == 19.5
