"""Cells that come with types of their own: pandas frames and Parquet files."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_cells, read_table
from pipelore.tables.text_dtype import TEXT_DTYPE
from tests.tables.samples import contents, customers, kinds, one_column, save

DAYS = [datetime(2024, 1, 1), None, datetime(2024, 3, 1)]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (pd.array([4, pd.NA, 6], dtype="Int64"), "numeric", [4, None, 6]),
        (pd.array([4, None, 6], dtype="int8[pyarrow]"), "numeric", [4, None, 6]),
        ([1.5, np.inf, -np.inf], "numeric", [1.5, None, None]),
        ([Decimal("1.234"), None, Decimal(2)], "numeric", [1.234, None, 2]),
        (pd.arrays.SparseArray([0, 2.5, 0]), "numeric", [0, 2.5, 0]),
        (pd.to_timedelta(["90min", None, "2D"]), "numeric", [1.5, None, 48]),
        (pd.array([True, pd.NA, False]), "boolean", [1, None, 0]),
        (pd.Categorical([3, 1, None]), "categorical", ["3", "1", None]),
        (pd.Categorical(["null", "NA", "x"]), "categorical", ["null", "NA", "x"]),
        ([b"x", b"y", None], "categorical", ["x", "y", None]),
        (pd.DatetimeIndex(DAYS, tz="UTC").tz_convert("Asia/Tokyo"), "date", DAYS),
        (pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M"), "date", DAYS),
        ([date(2700, 1, 1), date(2024, 1, 1)], "date", [datetime(2700, 1, 1), DAYS[0]]),
    ],
)
def test_a_dtype_gives_its_kind_and_values(cells, kind, values):
    table = one_column(cells)
    assert (kinds(table)["a"], contents(table)["a"]) == (kind, values)


def test_the_frame_passed_in_is_left_as_it_was():
    frame = customers().set_axis(range(100, 124))
    before = frame.copy()
    assert read_table(frame).frame.index.tolist() == list(range(24))
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("frame", "lacking"), [(pd.DataFrame({"a": []}), "rows"), (pd.DataFrame(index=[0]), "columns")]
)
def test_an_empty_frame_is_refused(frame, lacking):
    with pytest.raises(PipeloreError, match=f"The table has no {lacking}"):
        read_table(frame)


def test_parquet_keeps_a_named_index_and_categories_of_numbers(tmp_path):
    frame = pd.DataFrame({"grade": pd.Categorical([3, 1, 3]), "shop": list("xyx")})
    table = read_table(save(tmp_path, frame.set_index("shop").to_parquet(), "t.parquet"))
    assert contents(table) == {"grade": ["3", "1", "3"], "shop": ["x", "y", "x"]}


LONG = 1234567890123456789
ARROW = {
    "id": (pa.array([LONG, None, LONG + 1]), [str(LONG), None, str(LONG + 1)]),
    "unsigned": (
        pa.array([2**64 - 1, None, 2**64 - 2], pa.uint64()),
        [str(2**64 - 1), None, str(2**64 - 2)],
    ),
    "flag": (pa.array([True, None, False]), [1, None, 0]),
    "half": (pa.array(np.array([0.5, 1.5, 2], "float16")), [0.5, 1.5, 2]),
    "price": (pa.array([Decimal("1.234"), None, Decimal(2)]), [1.234, None, 2]),
    "day": (
        pa.array([date(9999, 12, 31), None, date(1, 1, 1)]),
        [datetime(9999, 12, 31), None, datetime(1, 1, 1)],
    ),
    "at": (pa.array([time(1, 30), None, time(13)], pa.time64("ns")), [1.5, None, 13]),
    "took": (pa.array([timedelta(hours=3), None, timedelta(1)]), [3, None, 24]),
    "grade": (pa.array(["1", None, "3"]).dictionary_encode(), ["1", None, "3"]),
    "word": (pa.array(["x", None, "y"], pa.string_view()), ["x", None, "y"]),
    "nothing": (pa.nulls(3), [None] * 3),
}


@pytest.mark.parametrize("source", ["arrow", "parquet", "feather", "pandas", "polars", "lazy"])
def test_an_arrow_type_keeps_its_meaning_from_any_source(source, tmp_path):
    table = pa.table({name: array for name, (array, _) in ARROW.items()})
    pq.write_table(table, tmp_path / "t.parquet")
    with pa.ipc.new_file(str(tmp_path / "t.feather"), table.schema) as writer:
        writer.write_table(table)
    sources = {
        "arrow": table,
        "parquet": tmp_path / "t.parquet",
        "feather": tmp_path / "t.feather",
        "pandas": table.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.from_arrow(table),
        "lazy": pl.from_arrow(table).lazy(),
    }
    expected = {name: values for name, (_, values) in ARROW.items()}
    assert contents(read_table(sources[source])) == expected


def test_pandas_own_types_are_the_same_from_a_file(tmp_path):
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M"),
            "range": pd.IntervalIndex.from_breaks([0, 1, 2, 3]),
            "zoned": pd.DatetimeIndex(DAYS, tz="Asia/Tokyo"),
            "count": pd.array([4, None, 6], "Int8"),
        }
    )
    saved, given = read_table(save(tmp_path, frame.to_parquet(), "t.parquet")), read_table(frame)
    assert (saved.columns, contents(saved)) == (given.columns, contents(given))


def test_sparks_far_dates_do_not_wrap_round(tmp_path):
    ends = [datetime(9999, 12, 31), datetime(2024, 1, 1)]
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"ends": ends}), path, use_deprecated_int96_timestamps=True)
    assert contents(read_table(path)) == contents(read_table(tmp_path)) == {"ends": ends}


def test_a_value_that_python_cannot_hold_is_read_or_refused_by_its_column(tmp_path):
    far = pa.array([16 * 10**17, 17 * 10**17], pa.timestamp("us"))
    pq.write_table(
        pa.table({"audit": pa.StructArray.from_arrays([far], ["at"])}), tmp_path / "t.pq"
    )
    assert kinds(read_table(tmp_path / "t.pq")) == {"audit.at": "date"}
    nested = pa.ListArray.from_arrays([0, 2], pa.StructArray.from_arrays([far], ["at"]))
    pq.write_table(pa.table({"audits": nested}), tmp_path / "t.pq")
    with pytest.raises(PipeloreError, match="Column 'audits'"):
        read_table(tmp_path / "t.pq")


def test_columns_with_names_are_a_table_and_an_array_is_not():
    records = np.array([(1, 2.5)], dtype=[("a", int), ("b", float)])
    for source in (records, {"a": [1], "b": [2.5]}):
        assert read_cells(source).to_dict("list") == {"a": [1], "b": [2.5]}
    with pytest.raises(PipeloreError, match="frame with named columns, not ndarray"):
        read_table(np.eye(2))


def test_python_strings_are_read_as_text_and_the_frame_is_left_as_it_was():
    frame = pd.DataFrame({"a": ["x", None, np.nan], "b": ["x", 1, None]}, dtype=object)
    before, cells = frame.copy(), read_cells(frame)
    assert cells.dtypes.tolist() == [TEXT_DTYPE, object]
    assert cells["a"].isna().tolist() == [False, True, True]
    pd.testing.assert_frame_equal(frame, before)
