from datetime import datetime, time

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
    assert contents(table) == {"postcode": ["01234", "90210"], "rate": [7, 100], "labelled": [7, 8]}
    exported = "postcode,rate,labelled\n01234,7.0%,7%\n90210,100.0%,8%\n"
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
