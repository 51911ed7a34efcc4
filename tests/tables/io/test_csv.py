import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_cells
from tests.tables.samples import save


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("eur, net;kg, dry\n1,5;2,5\n", [["eur, net", "kg, dry"], ["1,5", "2,5"]]),
        ("a,b\nx;y;z,1\nq;w;e,2\n", [["a", "b"], ["x;y;z", "1"], ["q;w;e", "2"]]),
        ("a\tb\tc\n1\t\t3\n", [["a", "b", "c"], ["1", "", "3"]]),
        ("price\n1,5\n2,25\n", [["price"], ["1,5"], ["2,25"]]),
        ("n\n1,234,567\n2,345\n", [["n"], ["1,234,567"], ["2,345"]]),
        ("note\nHi, you\nfoo\nbar\n", [["note"], ["Hi, you"], ["foo"], ["bar"]]),
        ('a,b\n"x, ""y""\nz",1\n', [["a", "b"], ['x, "y"\nz', "1"]]),
        ('a,b\n5" disk,1\n7" disk,2\n', [["a", "b"], ['5" disk', "1"], ['7" disk', "2"]]),
        ('a, b\n"x" , "y, z"\n', [["a", "b"], ["x ", "y, z"]]),
        ("a,b\n1,2,\n3,4,\n", [["a", "b"], ["1", "2"], ["3", "4"]]),
    ],
)
def test_lines_are_cut_at_the_right_separator(text, rows, tmp_path):
    cells = read_cells(save(tmp_path, text))
    assert [list(cells), *cells.to_numpy().tolist()] == rows


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,1", "has 2 cells, but the header has 3. Add the cells"),
        ("Paris, TX,1,2", "has 4 cells, but the header has 3. .* put quotes"),
        ("Paris, TX,1,", "has 4 cells, but the header has 3"),
        ('"x,1,2', "has a quote that is never closed"),
    ],
)
def test_a_broken_row_is_named_by_its_line(row, message, tmp_path):
    text = f'a,b,c\n"two\nlines",1,2\nx,3,4\n{row}\ny,5,6\n'
    with pytest.raises(PipeloreError, match=f"Row 5 of .* {message}"):
        read_cells(save(tmp_path, text))


def test_a_title_does_not_hide_the_separator_of_numbered_columns(tmp_path):
    with pytest.raises(PipeloreError, match="has 3 cells, but the header has 1"):
        read_cells(save(tmp_path, "Report\n2019,2020,2021\n1,2,3\n4,5,6\n"))
