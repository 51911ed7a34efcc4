"""Properties of the reader, on seeded random tables."""

from datetime import date, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelore.errors import PipeloreError
from pipelore.tables.columns import parse_columns
from pipelore.tables.table import read_cells, read_table
from tests.tables.samples import contents, listed, one_column, save

quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)

CELLS = {
    "count": st.integers(-(10**6), 10**6),
    "amount": st.none() | st.integers(-(10**7), 10**7).map(lambda cents: cents / 100),
    "label": st.none() | st.text('abé東 ,;|"\n', max_size=6).map("x{}x".format),
    "day": st.none() | st.dates(date(1800, 1, 1), date(2700, 1, 1)),
    "flag": st.booleans(),
}
frames = st.lists(st.fixed_dictionaries(CELLS), min_size=2, max_size=8).map(pd.DataFrame)
AWKWARD = ["", "NA", "1", "01", "1.234", "1,5", "$2", "yes", "no", "1/2/2024", "2024-01-31", "x"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@quick
@given(frames, st.sampled_from([",.", "\t.", ";,"]), st.sampled_from(["utf-8", "utf-16"]))
def test_a_frame_survives_being_saved_as_text(folder, frame, marks, encoding):
    text = frame.to_csv(index=False, sep=marks[0], decimal=marks[1])
    saved, original = read_table(save(folder, text.encode(encoding))), read_table(frame)
    assert saved.id == original.id
    assert [c.kind for c in saved.columns] == [c.kind for c in original.columns]


@quick
@given(frames, st.integers(0, 7))
def test_a_row_alone_is_parsed_as_in_its_table(folder, frame, position):
    table = read_table(save(folder, frame.to_csv(index=False)))
    row = position % len(frame)
    cells = read_cells(save(folder, frame.iloc[[row]].to_csv(index=False)))
    alone = parse_columns(table.columns, cells)
    assert listed(alone.iloc[0]) == listed(table.frame.iloc[row])


@quick
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=6, unique=True),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €"]),
)
def test_amounts_survive_any_notation(cents, marks, form):
    amounts = [cent / 100 for cent in cents]
    cells = [form.format(f"{a:,.2f}".translate(str.maketrans(",.", marks))) for a in amounts]
    assert contents(one_column(cells))["a"] == amounts


@quick
@given(
    st.lists(st.dates(date(1900, 1, 1), date(2700, 1, 1)), min_size=2, max_size=3, unique=True),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%Y", "%Y/%m/%d"]),
)
def test_dates_are_read_rightly_or_called_ambiguous(days, form):
    cells = [day.strftime(form) for day in days]
    could_swap = all(day.day <= 12 for day in days) and any(day.day != day.month for day in days)
    if could_swap and form not in ("%d.%m.%Y", "%Y/%m/%d"):
        with pytest.raises(PipeloreError, match="can be read in two ways"):
            one_column(cells)
    else:
        assert contents(one_column(cells))["a"] == [datetime(*d.timetuple()[:3]) for d in days]


@settings(quick, max_examples=40)
@given(st.lists(st.sampled_from([*AWKWARD, ",", ";", "\n", "\n", '"', "Total"]), max_size=24))
def test_any_text_is_refused_with_a_message_or_parses_the_same_again(folder, pieces):
    try:
        table = read_table(save(folder, "a,b\n" + "".join(pieces)))
    except PipeloreError:
        return
    for cells in (table.cells, table.frame):
        pd.testing.assert_frame_equal(parse_columns(table.columns, cells), table.frame)
