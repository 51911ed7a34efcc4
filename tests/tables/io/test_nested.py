import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.tables.columns import parse_columns
from pipelore.tables.io.limits import TableLimits, limited_to
from pipelore.tables.table import read_table
from tests.tables.samples import contents, kinds, listed, save

LONG = 1234567890123456789
FRAME = pd.DataFrame(
    {
        "v": [[0.5, 2.0], None, [1.5, 3.0]],
        "user": [{"id": LONG, "home": {"city": "Oslo"}}, None, {"id": LONG + 1, "home": None}],
        "tags": [["a", "b"], [], ["b"]],
        "counts": [[1, 2, 3], [4], [5, 6]],
    }
)
PARTS = {
    "v[0]": [0.5, None, 1.5],
    "v[1]": [2, None, 3],
    "user.id": [str(LONG), None, str(LONG + 1)],
    "user.home.city": ["Oslo", None, None],
    "tags[*]": ["a; b", None, "b"],
    "counts[*]": ["1; 2; 3", "4", "5; 6"],
}


def test_nested_columns_are_split_alike_from_a_frame_and_from_files(tmp_path):
    parquet = save(tmp_path, FRAME.to_parquet(), "t.parquet")
    lines = save(tmp_path, FRAME.to_json(orient="records", lines=True), "t.jsonl")
    for source in (FRAME, parquet, lines):
        table = read_table(source)
        assert contents(table) == PARTS
        assert "Split 'v' and 'user'" in table.notices[0]


@pytest.mark.parametrize("row", range(3))
def test_a_row_alone_gives_the_parts_that_training_had(row):
    table = read_table(FRAME)
    alone = parse_columns(table.columns, FRAME.iloc[[row]].rename(columns=str.upper))
    assert listed(alone.iloc[0]) == listed(table.frame.iloc[row])


@pytest.mark.parametrize("length", [1, 3])
def test_a_vector_of_another_length_is_refused_by_name(length):
    with pytest.raises(PipeloreError, match="'v' had vectors of 2 numbers"):
        parse_columns(read_table(FRAME).columns, FRAME.assign(v=[[1.0] * length] * 3))


def test_a_vector_keeps_its_length_when_its_last_number_is_no_feature():
    table = read_table(FRAME)
    parsed = parse_columns([table.column("v[0]")], FRAME)
    assert listed(parsed["v[0]"]) == listed(table.frame["v[0]"])


def test_arrows_maps_and_tensors_are_split_too():
    scores = pa.array([[("x", 2.5)], [("y", 4.0), ("x", 3.0)]], pa.map_(pa.string(), pa.float64()))
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(2.0, 6).reshape(2, 2, 1))
    table = read_table(pa.table({"s": scores, "t": tensors}))
    assert contents(table) == {"s.x": [2.5, 3], "s.y": [None, 4], "t[0]": [2, 4], "t[1]": [3, 5]}


def test_an_option_may_name_the_whole_column_or_a_part():
    table = read_table(FRAME, kinds={"v": "numeric", "user.id": "identifier", "counts": "text"})
    assert [column.name for column in table.parts("V")] == ["v[0]", "v[1]"]
    assert table.column("tags").name == "tags[*]"
    assert (kinds(table)["user.id"], kinds(table)["counts"]) == ("identifier", "text")
    with pytest.raises(PipeloreError, match=r"Name one of its parts, such as 'v\[0\]'"):
        table.column("v")


def test_the_parts_count_towards_the_limits():
    with limited_to(TableLimits(columns=5)), pytest.raises(TooLargeError):
        read_table(FRAME)
