import numpy as np
import pandas as pd
import pytest

from pipelore.tables.table import read_table
from tests.tables.samples import save, workbook

SIZES = [4, 1, 6, 3]


def sales():
    random = np.random.default_rng(0)
    regions = np.repeat(list("ABCD"), SIZES)
    return pd.DataFrame(
        {
            "region": regions,
            "units": random.integers(1, 9, len(regions)),
            "amount": random.integers(100, 90_000, len(regions)) / 100,
        }
    )


def summed(rows, label, how="sum"):
    return rows[["units", "amount"]].agg([how]).round(2).assign(region=label)[rows.columns]


def with_subtotals(label, how="sum", is_above=False):
    parts = []
    for region, rows in sales().groupby("region"):
        pair = [rows, summed(rows, label.format(region), how)]
        parts += pair[::-1] if is_above else pair
    return parts


def nested():
    parts, rows = with_subtotals("{} Total"), sales()
    return [
        *parts[:4],
        summed(rows[:5], "North Total"),
        *parts[4:],
        summed(rows[5:], "South Total"),
    ]


REPORTS = {
    "below": lambda: [*with_subtotals("{} Total"), summed(sales(), "Grand Total")],
    "above": lambda: [summed(sales(), "All"), *with_subtotals("Total {}", is_above=True)],
    "bare": lambda: with_subtotals("Sub-total:"),
    "german": lambda: [*with_subtotals("{} Ergebnis"), summed(sales(), "Gesamtergebnis")],
    "chinese": lambda: with_subtotals("{}小计"),
    "nested": lambda: [*nested(), summed(sales(), "Total")],
    "first": lambda: [summed(sales(), "Total"), sales()],
    "unlabelled": lambda: [sales(), summed(sales(), None)],
    "mean": lambda: [sales(), summed(sales(), "Total"), summed(sales(), "Average", "mean")],
}


@pytest.mark.parametrize("name", REPORTS)
def test_totals_and_subtotals_are_left_out_with_one_notice(name, tmp_path):
    report = pd.concat(REPORTS[name]())
    table = read_table(save(tmp_path, report.to_csv(index=False)))
    assert table.id == read_table(sales()).id
    [notice] = table.notices
    assert "totals" in notice


def test_they_are_left_out_of_a_workbook_and_a_frame_too(tmp_path):
    report = pd.concat(REPORTS["below"]())
    book = workbook(Data=[list(report), *report.to_numpy().tolist()])
    for source in (report, save(tmp_path, book, "t.xlsx")):
        table = read_table(source)
        assert table.id == read_table(sales()).id
        assert "5 rows of totals and subtotals, the first being row 5" in table.notices[0]


@pytest.mark.parametrize("label", ["Total", "Total Energies", "all", ""])
@pytest.mark.parametrize("columns", [1, 3, 25])
def test_rows_that_are_only_called_so_are_kept(label, columns, tmp_path):
    random = np.random.default_rng(0)
    firms = random.choice([label, "Shell", "Eni", "BP"], 2_000)
    for values in (random.integers(0, 6, (2_000, columns)), random.normal(0, 50, (2_000, columns))):
        frame = pd.DataFrame(values.round(2)).add_prefix("x").assign(firm=firms)
        assert len(read_table(save(tmp_path, frame.to_csv(index=False))).frame) == 2_000


def test_a_firm_called_total_counts_towards_the_real_total(tmp_path):
    rows = sales().replace({"B": "Total Energies"})
    report = pd.concat([rows, summed(rows, "Total")])
    assert read_table(save(tmp_path, report.to_csv(index=False))).id == read_table(rows).id


def test_a_category_called_average_hides_no_subtotal(tmp_path):
    report = pd.concat(REPORTS["below"](), ignore_index=True)
    is_data = report["region"].str.len() == 1
    report["quality"] = pd.Series(["average", "good"] * 10).where(is_data)
    assert (
        read_table(save(tmp_path, report.to_csv(index=False))).id == read_table(report[is_data]).id
    )


def test_a_last_row_with_an_undecodable_byte_is_read():
    cells = pd.Series(["a", "b", "caf\udce9"], dtype=object)
    assert len(read_table(pd.DataFrame({"name": cells})).frame) == 3
