import pytest

from pipelore.errors import PipeloreError
from tests.tables.samples import contents, kinds, one_column


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("rating", [1, 2, 5, 2], "numeric"),
        ("year", list(range(1990, 2020)), "numeric"),
        ("paid", [7, 3, 9], "numeric"),
        ("shop_id", [7, 3, 7], "numeric"),
        ("flag", [0, 1, None], "boolean"),
        ("flag", ["TRUE", "false", ""], "boolean"),
        ("flag", ["Y", "N"], "boolean"),
        ("sex", ["F", "M"], "categorical"),
        ("version", ["1.2.10", "1.3.11"], "categorical"),
        ("postcode", [f"{n:05}" for n in range(30)], "categorical"),
        ("n", list(range(1, 31)), "identifier"),
        ("n", [None, *range(1, 31)], "identifier"),
        ("n", [1, 2, None, *range(4, 31)], "identifier"),
        ("n", [1, 2, None, *range(5, 31)], "numeric"),
        ("orderId", [7, 3, 9], "identifier"),
        ("orderId", [*range(900, 0, -30), None], "identifier"),
        ("code", [f"X{n}Z" for n in range(30)], "identifier"),
        ("review", [f"this was visit {n} of many" for n in range(30)], "text"),
        ("review", [f"第{n}次来这家店服务很好味道也不错" for n in range(30)], "text"),
        ("tags", [f"red;size{n};sale" for n in range(30)], "text"),
        ("name", [f"Ann Lee{n}" for n in range(30)], "text"),
        ("same", ["x", "x"], "constant"),
        ("empty", [None, None], "constant"),
        ("ticked", ["x", None], "categorical"),
    ],
)
def test_the_cells_and_the_name_decide_the_kind(name, cells, kind):
    assert kinds(one_column(cells, name=name)) == {name: kind}


@pytest.mark.parametrize(
    ("cells", "choice", "values"),
    [
        ([1.0, 2.0, None], "categorical", ["1", "2", None]),
        (["007", "010"], " Numeric", [7, 10]),
        ([5, 5], "numeric", [5, 5]),
        (["yes", "0", "T"], "boolean", [1, 0, 1]),
        (["a b", "c"], "text", ["a b", "c"]),
        ([4, 5], "identifier", ["4", "5"]),
    ],
)
def test_a_chosen_kind_overrides_the_guess(cells, choice, values):
    table = one_column(cells, choice)
    assert (kinds(table)["a"], contents(table)["a"]) == (choice.strip().lower(), values)


@pytest.mark.parametrize(
    ("cells", "choice", "message"),
    [
        (["x", "y"], "numeric", "'x' in row 1, and most of its cells do not fit --kind a=numeric"),
        ([1, 2], "date", "most of its cells do not fit --kind a=date"),
        (["m", "f"], "boolean", "'m' in row 1, which is neither true nor false"),
        ([1, 2], "boolean", "'2' in row 2, which is neither true nor false"),
        ([1, 2], "category", "Did you mean 'categorical'"),
    ],
)
def test_a_kind_that_does_not_fit_is_refused(cells, choice, message):
    with pytest.raises(PipeloreError, match=message):
        one_column(cells, choice)
