import numpy as np
import pandas as pd
import pytest

from pipelore.tables.table import read_table
from tests.tables.samples import customers

JOINED = pd.to_datetime(["2024-01-31", None, "1999-12-31"])


@pytest.mark.parametrize(
    ("cells", "table_id", "family"),
    [
        (
            {"age": [31, 45, 27], "height": [1.8, np.nan, 1.65]},
            "e5dab9bc862d8248",
            "ea6c51e55159286d",
        ),
        (
            {"city": ["Oslo", None, "Zürich"], "zip": ["01234", "90210", "01234"]},
            "58177cea143f549d",
            "5408f86407969ac5",
        ),
        ({"member": [True, False, True], "joined": JOINED}, "b644d2c686be297b", "aeb432c45627b0a2"),
        (
            {"x0": [0.5, 1.5, 2.5], "y": pd.Categorical([3, 1, 3])},
            "4b8d95a914c6d200",
            "4b8d95a914c6d200",
        ),
    ],
)
def test_ids_never_change_since_stored_graphs_hold_them(cells, table_id, family):
    table = read_table(pd.DataFrame(cells))
    assert (table.id, table.family) == (table_id, family)


def test_column_order_kinds_and_float_width_do_not_change_the_id():
    frame = customers()
    chosen = {"age": "categorical", "member": "categorical", "joined": "text"}
    others = [
        read_table(frame.iloc[:, ::-1]),
        read_table(frame, kinds=chosen),
        read_table(frame.astype({"income": "float32"})),
    ]
    assert {table.id for table in others} == {read_table(frame).id}


@pytest.mark.parametrize(
    "refresh",
    [
        lambda frame: frame.head(20),
        lambda frame: frame[::-1],
        lambda frame: frame.assign(age=frame["age"] + 1),
        lambda frame: frame.replace("Zürich", "Bern"),
    ],
    ids=["fewer rows", "row order", "a number", "a label"],
)
def test_a_refresh_has_a_new_id_in_the_same_family(refresh):
    before, after = read_table(customers()), read_table(refresh(customers()))
    assert after.id != before.id
    assert after.family == before.family


def test_names_that_say_nothing_make_no_family():
    names = ["V1", "feature_2", "class", "price"]
    table = read_table(pd.DataFrame(np.arange(8).reshape(2, 4), columns=names))
    assert table.family == table.id


@pytest.mark.parametrize(
    ("cells", "shift"),
    [
        (1_700_000_000 + 86_400 * np.arange(20), 30),
        (1_700_000_001 + 1_024 * np.arange(20), 1),
        (2_460_000.01 + np.arange(20), 0.01),
        (1_234_567_890_123_456_789 + 7 * np.arange(20), 1),
    ],
    ids=["round Unix times", "Unix times", "Julian days", "long keys"],
)
def test_values_that_single_precision_confuses_get_two_ids(cells, shift):
    one, other = (read_table(pd.DataFrame({"at": cells + each})) for each in (0, shift))
    assert one.former_id == other.former_id
    assert len({one.id, other.id, one.former_id}) == 3


def test_a_table_that_is_read_as_ever_has_no_former_id():
    assert read_table(customers()).former_id is None
