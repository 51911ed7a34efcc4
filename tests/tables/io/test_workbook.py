import io
import struct
from datetime import datetime, time

import openpyxl
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_cells, read_table
from tests.tables.samples import contents, save, workbook

SALES = [["a", "b"], [1, 2], [3, 4]]
COSTS = [["c", "d"], [5, 6], [7, 8]]


def saved(folder, **sheets):
    return save(folder, workbook(**sheets), "book.xlsx")


def test_the_one_full_sheet_is_read_and_named(tmp_path):
    table = read_table(saved(tmp_path, Cover=[["Report"]], Sales=SALES))
    assert contents(table) == {"a": [1, 3], "b": [2, 4]}
    assert table.notices == ("Read the sheet 'Sales'. Choose another with --sheet.",)


def test_two_full_sheets_need_a_choice(tmp_path):
    path = saved(tmp_path, Sales=SALES, Costs=COSTS)
    with pytest.raises(PipeloreError, match=r"'Sales', 'Costs'\. Choose one with --sheet"):
        read_table(path)
    assert contents(read_table(path, sheet="costs")) == {"c": [5, 7], "d": [6, 8]}
    assert list(read_cells(path, sheet="Sales")) == ["a", "b"]
    with pytest.raises(PipeloreError, match="Did you mean 'Costs'"):
        read_table(path, sheet="Cost")


def test_a_table_away_from_the_corner_loses_its_title_and_note(tmp_path):
    rows = [[], ["Title"], [], *SALES, [], ["Checked by the auditors"]]
    table = read_table(saved(tmp_path, Data=[[None, *row] for row in rows]))
    assert contents(table) == {"a": [1, 3], "b": [2, 4]}


def test_postcodes_and_percentages_read_as_in_the_exported_csv(tmp_path):
    rows = [["postcode", "rate", "labelled"], [1234, 0.07, 7], [90210, 1, 8]]
    formats = {"A": "00000", "B": "0.0%", "C": '0"%"'}
    table = read_table(saved(tmp_path, formats=formats, Data=rows))
    assert contents(table) == {
        "postcode": ["01234", "90210"],
        "rate": [0.07, 1],
        "labelled": [7, 8],
    }
    exported = "postcode,rate,labelled\n01234,7.0%,7\n90210,100.0%,8\n"
    assert table.id == read_table(save(tmp_path, exported)).id


def test_typed_and_written_cells_mix(tmp_path):
    rows = [
        ["amount", "day", "at"],
        [1.234, datetime(2024, 1, 2), time(1, 30)],
        ["1,5", "13/02/2024", time(13)],
        ["#N/A", None, time(0, 15)],
    ]
    assert contents(read_table(saved(tmp_path, Data=rows))) == {
        "amount": [1.234, 1.5, None],
        "day": [datetime(2024, 1, 2), datetime(2024, 2, 13), None],
        "at": [1.5, 13, 0.25],
    }


def test_formulas_that_were_never_computed_get_a_notice(tmp_path):
    table = read_table(saved(tmp_path, Data=[["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]))
    assert "Column 'b' is empty. If it holds formulas" in table.notices[0]


def test_a_late_cell_beside_the_table_is_named(tmp_path):
    with pytest.raises(PipeloreError, match=r"Row 124 .* clear the cells beside the table"):
        read_table(saved(tmp_path, Data=[*SALES, *[[5, 6]] * 120, [7, 8, "check"]]))


def test_an_empty_row_is_dropped_for_training_but_kept_for_prediction(tmp_path):
    path = saved(tmp_path, Sales=[["a", "b"], [1, 2], [], [3, 4]])
    assert contents(read_table(path)) == {"a": [1, 3], "b": [2, 4]}
    assert read_cells(path)["a"].isna().tolist() == [False, True, False]


def test_a_stored_number_is_one_value_whatever_its_format(tmp_path):
    rows = [["rate", "b"], [0.07, 1], [0.123456789, 2], [1.5, 3]]
    shown, plain = (read_table(saved(tmp_path, formats=f, Data=rows)) for f in ({"A": "0%"}, {}))
    assert contents(shown)["rate"] == contents(plain)["rate"] == [0.07, 0.123456789, 1.5]


def merged(folder, rows, *ranges):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Cover=[["x"]], Data=rows)))
    for cells in ranges:
        book["Data"].merge_cells(cells)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_a_merged_cell_fills_its_range_but_a_title_or_note_stays_one(tmp_path):
    rows = [
        ["Visits"],
        ["patient", "left", "right"],
        *(["P1", 2, 3], [None, 4], [None, 5, 6], ["P2", 7, 8], [None, 9, 1]),
        [],
        ["Checked in May"],
    ]
    path = merged(tmp_path, rows, "A1:C1", "A3:A5", "B4:C4", "A9:C9")
    assert contents(read_table(path)) == {
        "patient": ["P1", "P1", "P1", "P2", None],
        "left": [2, 4, 5, 7, 9],
        "right": [3, 4, 6, 8, 1],
    }


def test_merged_names_head_the_names_below_them(tmp_path):
    rows = [
        ["id", "2023", None, "2024"],
        [None, "q1", "q2", "q1", "q2"],
        [7, 1, 2, 3, 4],
        [9, 5, 6, 7, 8],
    ]
    table = read_table(merged(tmp_path, rows, "A1:A2", "B1:C1", "D1:E1"))
    assert list(table.frame) == ["id", "2023 q1", "2023 q2", "2024 q1", "2024 q2"]
    assert len(table.frame) == 2


def old_workbook(rows, merged_range):
    """The bytes of an Excel 97 file with one sheet, which no maintained library writes."""

    def record(kind, form="", *values):
        body = struct.pack(f"<{form}", *values)
        return struct.pack("<HH", kind, len(body)) + body

    def cell(row, column, value):
        if isinstance(value, str):
            form = f"HHHHB{len(value)}s"
            return record(0x204, form, row, column, 0, len(value), 0, value.encode())
        if isinstance(value, datetime):
            return record(0x203, "HHHd", row, column, 1, (value - datetime(1899, 12, 30)).days)
        return record(0x203, "HHHd", row, column, 0, value)

    def opening(kind):
        return record(0x809, "HH12x", 0x600, kind)

    book = opening(5) + record(0xE0, "HH16x", 0, 0) + record(0xE0, "HH16x", 0, 14)
    book += record(0x85, "IBBBB4s", len(book) + 20, 0, 0, 4, 0, b"Data") + record(0xA)
    book += opening(0x10)
    for r, row in enumerate(rows):
        book += b"".join(cell(r, c, value) for c, value in enumerate(row) if value is not None)
    book += record(0xE5, "5H", 1, *merged_range) + record(0xA)

    def entry(name, kind, child, start, size):
        wide = name.encode("utf-16-le")
        return struct.pack(
            "<64sHBB3i36xiQ", wide, len(wide) + 2, kind, 1, -1, -1, child, start, size
        )

    # A compound file: its header, the chain of its sectors, its directory, and eight sectors.
    signature = bytes.fromhex("d0cf11e0a1b11ae1")
    header = struct.pack(
        "<8s16x5H10x9i", signature, 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    chain = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 4096)
    parts = header.ljust(512, b"\xff"), chain.ljust(512, b"\xff"), directory.ljust(512, b"\0")
    return b"".join(parts) + book.ljust(4096, b"\0")


def test_an_old_workbook_reads_like_a_new_one(tmp_path):
    days = [datetime(2024, 1, day) for day in (2, 3, 4)]
    rows = [
        ["Title"],
        ["who", "n", "day"],
        *zip(["P1", None, "P2"], [3, 2.5, 4], days, strict=True),
    ]
    table = read_table(save(tmp_path, old_workbook(rows, (2, 3, 0, 0)), "book.xls"))
    assert contents(table) == {"who": ["P1", "P1", "P2"], "n": [3, 2.5, 4], "day": days}
