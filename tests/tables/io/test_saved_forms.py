"""However a table was saved, training and prediction read it as they read the clean one."""

import csv
import gzip

import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.columns import parse_columns
from pipelore.tables.table import read_cells, read_table
from tests.tables.samples import customers, kinds, save, workbook


def as_csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def with_income(frame, spell):
    return frame.assign(income=frame["income"].map(spell))


def in_german(amount):
    return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))


def as_rows(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


FORMS = {
    "plain.csv": as_csv,
    "UPPER.CSV": as_csv,
    "tabs.tsv": lambda f: as_csv(f, sep="\t"),
    "pipes.txt": lambda f: as_csv(f, sep="|"),
    "semicolons.csv": lambda f: as_csv(f, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "separator-hint.csv": lambda f: "sep=:\n" + as_csv(f, sep=":"),
    "all-quoted.csv": lambda f: as_csv(f, quoting=csv.QUOTE_ALL),
    "dollars.csv": lambda f: as_csv(with_income(f, "${:,.2f}".format)),
    "euros.csv": lambda f: as_csv(with_income(f, in_german), sep=";", decimal=","),
    "percent.csv": lambda f: as_csv(with_income(f, "{:.0%}".format)),
    "bom.csv": lambda f: as_csv(f).encode("utf-8-sig"),
    "two-boms.csv": lambda f: ("\ufeff" + as_csv(f)).encode("utf-8-sig"),
    "utf-16.txt": lambda f: as_csv(f, sep="\t").encode("utf-16"),
    "windows.csv": lambda f: as_csv(f, lineterminator="\r\n").encode("cp1252"),
    "old-mac.csv": lambda f: as_csv(f, lineterminator="\r"),
    "double-spaced.csv": lambda f: as_csv(f, lineterminator="\r\r\n"),
    "nul-padded.csv": lambda f: as_csv(f).replace("Zürich", "Zürich\0"),
    "titles.csv": lambda f: "Customers, 2024\nExported: today\n\n" + as_csv(f),
    "empty-rows.csv": lambda f: as_csv(f).replace("\nC1007", "\n\nC1007") + ",,,,,,,\n\n",
    "empty-columns.csv": lambda f: "".join(f",{line},,\n" for line in as_csv(f).splitlines()),
    "spaces.tsv": lambda f: as_csv(f, sep="\t").replace("\t", " \t "),
    "shouted-names.csv": lambda f: as_csv(f.rename(columns=str.upper)),
    "r-gaps.csv": lambda f: as_csv(f, na_rep="NA"),
    "sql-gaps.csv": lambda f: as_csv(f, na_rep="NULL"),
    "excel-gaps.csv": lambda f: as_csv(f, na_rep="#N/A"),
    "month-first.csv": lambda f: as_csv(f, date_format="%m/%d/%Y"),
    "day-first.csv": lambda f: as_csv(f, date_format="%d/%m/%Y"),
    "yes-no.csv": lambda f: as_csv(f.assign(member=f["member"].map({True: "Yes", False: "No"}))),
    "index.csv": lambda f: as_csv(f, index=True),
    "packed.csv.gz": lambda f: gzip.compress(as_csv(f).encode()),
    "typed.parquet": lambda f: f.to_parquet(),
    "sampled.parquet": lambda f: f.set_axis(f.index[::-1].to_numpy() ** 2).to_parquet(),
    "parquet-misnamed.csv": lambda f: f.to_parquet(),
    "book.xlsx": lambda f: workbook(Data=as_rows(f)),
    "sheets.xlsx": lambda f: workbook(Notes=[["Read me"]], Data=[["Title"], [], *as_rows(f)]),
}


@pytest.fixture(scope="module")
def clean():
    return read_table(customers())


def test_the_clean_table_has_every_column_right(clean):
    assert list(kinds(clean).values()) == [
        *("identifier", "numeric", "numeric", "numeric"),
        *("categorical", "categorical", "date", "boolean"),
    ]
    assert clean.frame.iloc[1, 3:].tolist() == [
        *(-1.25, "São Paulo", "90210", pd.Timestamp("2023-01-16"), 0.0)
    ]
    assert clean.notices == ()


@pytest.mark.parametrize("name", FORMS)
def test_a_saved_form_reads_like_the_clean_table(name, clean, tmp_path):
    path = save(tmp_path, FORMS[name](customers()), name)
    table = read_table(path)
    assert (table.id, table.family) == (clean.id, clean.family)
    assert list(kinds(table).values()) == list(kinds(clean).values())
    pd.testing.assert_frame_equal(table.frame.rename(columns=str.lower), clean.frame)
    if name == "percent.csv":  # after plain numbers above 1, `7%` could be 7 or 0.07
        with pytest.raises(PipeloreError, match=r"'income' .* in row 1, .* scale is unknown"):
            parse_columns(clean.columns, read_cells(path))
    else:
        pd.testing.assert_frame_equal(parse_columns(clean.columns, read_cells(path)), clean.frame)
