import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_table
from tests.tables.samples import contents, kinds, one_column, save

AMOUNTS = [f"{n}.5" for n in range(20)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "+7", ".5", "1e3"], [1234.5, 7, 0.5, 1000]),
        (["1.234,5", "-0,25"], [1234.5, -0.25]),
        (["1 234,5", "2\u00a0000"], [1234.5, 2000]),
        (["1'234.50", "12,34,567"], [1234.5, 1234567]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["$1,200.00", "-$5", "$-6", "($7.50)"], [1200, -5, -6, -7.5]),
        (["3,50 €", "4 €"], [3.5, 4]),
        (["\u22125", "6-", "(7)"], [-5, -6, -7]),
        (["\uff0d\uff11\uff0e\uff15", "3"], [-1.5, 3]),
        (["7%", "12.5 %", "0"], [0.07, 0.125, 0]),
        (["2", "n/a", "-", "?", "#DIV/0!", "inf", " ", "3"], [2, *[None] * 6, 3]),
        (["1:30 pm", "12:15 AM", "06:00:36"], [13.5, 0.25, 6.01]),
        ([f"{n} kg" for n in range(2, 14)], list(range(2, 14))),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, values):
    table = one_column(cells)
    assert contents(table)["a"] == values
    assert table.notices == ()


@pytest.mark.parametrize("cell", ["1.234", "1,234"])
def test_a_number_with_two_readings_stops_until_an_option_settles_it(cell, tmp_path):
    path = save(tmp_path, f"net price;b\n12;x\n{cell};y\n")
    with pytest.raises(PipeloreError, match=f"'{cell}' in row 2") as raised:
        read_table(path)
    assert "--kind 'net price=numeric:comma'" in str(raised.value)
    point, comma = (
        read_table(path, kinds={"net price": f"numeric:{mark}"}).frame["net price"][1]
        for mark in ("point", "comma")
    )
    assert (point, comma) == ((1.234, 1234) if "." in cell else (1234, 1.234))


@pytest.mark.parametrize(
    ("text", "value", "is_noticed"),
    [
        ("a,b\n1.234,x\n2,y\n", 1.234, False),
        ('a,b\n"1,234",x\n2,y\n', 1234, True),
        ("a;b\n1.234;0,5\n2;1\n", 1234, True),
        ("a;b\n1.234;0.5\n2;1\n", 1.234, True),
        ("a\tb\n1.234\t10.100.200.100\n2\t10.0.0.1\n", 1.234, False),
        ('a,b\n1.234,"1,2"\n2,all\n', 1.234, False),
    ],
)
def test_the_separator_and_other_columns_of_numbers_settle_it(text, value, is_noticed, tmp_path):
    table = read_table(save(tmp_path, text))
    assert table.frame["a"][0] == value
    assert bool(table.notices) == is_noticed


def test_two_decimal_marks_in_one_column_are_refused():
    with pytest.raises(PipeloreError, match="'3,5' in row 3, which is not written with a decimal"):
        one_column(["1.5", "2.5", "3,5"])


def test_a_remark_among_many_numbers_counts_as_missing_with_a_notice():
    table = one_column([*AMOUNTS, "refused"])
    assert contents(table)["a"][-2:] == [19.5, None]
    assert "no number counts as missing (1 in all, first in row 21)" in table.notices[0]


def test_many_words_among_numbers_make_labels_unless_numbers_are_asked_for():
    cells = [*AMOUNTS, *["low", "high"] * 5]
    table = one_column(cells)
    assert kinds(table)["a"] == "categorical"
    assert "--kind a=numeric" in table.notices[0]
    assert one_column(cells, "numeric").frame["a"].sum() == 200


@pytest.mark.parametrize(
    ("cells", "notice"),
    [
        (["$5", "6 €"], "amounts in $ and € are mixed"),
        (["1:02:10", "59:30"], "(first in row 2) is taken to be hours and minutes"),
    ],
)
def test_a_doubtful_unit_gets_a_notice(cells, notice):
    assert notice in one_column(cells).notices[0]


@pytest.mark.parametrize(
    "cells",
    [["01234", "90210"], ["9999999999999999", "9999999999999998"], [-(2**53) - 1, -(2**53)]],
    ids=["leading zero", "card numbers", "long integers"],
)
def test_digits_that_a_float_would_lose_make_labels(cells):
    assert contents(one_column(cells))["a"] == pd.Series(cells).astype(str).tolist()


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", object])
def test_long_ids_beside_a_null_keep_every_digit(dtype):
    ids = [1234567890123456789, 1234567890123456788, None, 1234567890123456789]
    assert contents(one_column(pd.Series(ids, dtype=dtype)))["a"] == [i and str(i) for i in ids]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("area", ["0850", *(str(300 + 13 * n) for n in range(599))], "numeric"),
        ("area", ["0850", *(str(1000 + 13 * n) for n in range(599))], "numeric"),
        ("age", ["07", *(str(10 + n % 80) for n in range(599))], "numeric"),
        ("zip", ["02134", *(str(10_000 + 131 * n) for n in range(599))], "categorical"),
        ("where", ["02134", *(str(10_000 + 1310 * (n % 40)) for n in range(599))], "categorical"),
        ("where", [f"{9_000 + 131 * n:05}" for n in range(600)], "categorical"),
        ("cause", ["0389", "486", "41401", "0088", "5849"] * 20, "categorical"),
    ],
)
def test_a_stray_leading_zero_does_not_make_numbers_codes(name, cells, kind):
    table = one_column(cells, name=name)
    assert kinds(table) == {name: kind}
    assert table.frame[name][0] == (int(cells[0]) if kind == "numeric" else cells[0])
