import csv
import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.io.writing import as_bytes, write_table

FORMULAS = [
    *("=1+1", " =A1", "\t=A1", "@SUM(A1)", "+cmd|x!A0", "-2+3+cmd|' /C calc'!A0", "-1+LOG10 (2)"),
    *('+HYPERLINK("x")', "-'[book]sheet'!$A$1", "+1+\n_xlfn.F(1)"),
]
LABELS = [
    *("-1", "+", "=", "-ve", "+/-", "++", "-1.5e+10", ">50K", "a, b", "é", "-10-0", "+10-20"),
    *("+1-555-0100", "+44 (0)20 7946", "@jo-ann", "-Xy3_k-9aQ", " a ", "007", "a\rb", "-wow!"),
]
LONG = 1234567890123456789


def written(text):
    content, notices = as_bytes(pd.DataFrame({text: [text]}), "csv")
    [header], [cell] = csv.reader(io.StringIO(content.decode(), newline=""))
    assert header == cell
    return cell, notices


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_cell_that_could_call_something_stays_text_with_a_notice(formula):
    cell, [notice] = written(formula)
    assert cell == f"'{formula}"
    assert "apostrophe before 2 cells" in notice


@pytest.mark.parametrize("label", LABELS)
def test_any_other_comes_back_as_it_was(label):
    assert written(label) == (label, [])


def test_a_row_of_one_empty_cell_is_not_a_blank_line():
    assert as_bytes(pd.DataFrame({"a": [None, 0.1]}), "csv")[0] == b'a\n""\n0.1\n'


def test_a_workbook_is_exact_and_holds_no_formula(tmp_path):
    texts = [*FORMULAS, "007", " a ", "#N/A"]
    values = [*texts, 0.1 + 0.2, 5, True, datetime(2024, 1, 2, 3, 4), LONG, None, date(1, 1, 1)]
    frame = pd.DataFrame({"=a": pd.Series(values, dtype=object), "b": 1})
    assert write_table([frame[:5], frame[5:]], tmp_path / "t.xlsx") == []
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["=a", *values[:-3], str(LONG), None, "0001-01-01"]
    assert {cell.data_type for cell in cells[: len(texts) + 1]} == {"s"}


def test_parquet_keeps_arrows_types_and_pandas_reads_long_ids_back(tmp_path):
    table = pa.table(
        {
            "id": [LONG, LONG + 1, None],
            "day": [date(9999, 12, 31)] * 3,
            "price": [Decimal("1.50")] * 3,
            "text": ["=A1", " a ", ""],
        }
    )
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    write_table([frame[:2], frame[2:]], tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").equals(table)
    assert pd.read_parquet(tmp_path / "t.parquet")["id"].tolist() == [LONG, LONG + 1, pd.NA]
    assert as_bytes(frame[1:], "csv")[0].decode().splitlines()[1:] == [
        f"{LONG + 1},9999-12-31,1.50, a ",
        ",9999-12-31,1.50,",
    ]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx", None])
def test_a_late_failure_writes_nothing(name, tmp_path):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise PipeloreError("late")

    stream = io.BytesIO()
    with pytest.raises(PipeloreError, match="late"):
        write_table(frames(), tmp_path / name if name else stream)
    assert (list(tmp_path.iterdir()), stream.getvalue()) == ([], b"")


def test_a_cell_that_no_sheet_holds_is_refused_and_not_cut():
    with pytest.raises(PipeloreError, match=r"Column 'a' .* Write a \.parquet file"):
        as_bytes(pd.DataFrame({"a": ["x" * 40_000]}), "xlsx")


def test_a_file_that_cannot_be_written_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(PipeloreError, match="Cannot write"):
        write_table([pd.DataFrame({"a": [1]})], tmp_path / "taken")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


@pytest.mark.parametrize("name", ["out.xls", "out.JSON", "out.csv.gz"])
def test_csv_is_not_written_under_another_formats_name(tmp_path, name):
    with pytest.raises(PipeloreError, match=r"Name a \.csv, \.parquet or \.xlsx file"):
        write_table([pd.DataFrame({"a": [1]})], tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_categories_as_polars_stores_them_are_written_as_parquet(tmp_path):
    codes, labels = pa.array([1, None, 0], pa.uint32()), pa.array(["x", "y"], pa.string_view())
    column = pd.arrays.ArrowExtensionArray(pa.DictionaryArray.from_arrays(codes, labels))
    write_table([pd.DataFrame({"grade": column})], tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet")["grade"].to_pylist() == ["y", None, "x"]
