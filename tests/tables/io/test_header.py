import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_cells, read_table
from tests.tables.samples import contents, save

LABELS = "Cy Ng,healthy,paris\nAl Wu,ill,london\nAl Wu,healthy,paris\n" * 6
NUMBERS = "4,7,y\n6,3,z\n"


@pytest.mark.parametrize(
    "text",
    [
        "Rare Name,ill,paris\n" + LABELS,
        "5.1,3.5,x\n" + NUMBERS,
        "39,13,x\n" + NUMBERS,
        "2024-01-05,x\n2024-01-06,y\n2024-01-09,z\n",
    ],
    ids=["labels", "fractions", "counts", "dates"],
)
def test_a_table_without_a_header_needs_the_option_and_loses_no_row(text, tmp_path):
    path = save(tmp_path, text)
    with pytest.raises(PipeloreError, match=r"no header.*--header-rows 0") as refusal:
        read_table(path)
    assert "Rare Name" not in str(refusal.value)
    table = read_table(path, header_rows=0)
    assert (list(table.frame)[:2], len(table.frame)) == (["column_1", "column_2"], text.count("\n"))
    assert len(read_table(path, header_rows=1).frame) == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        "2019,2020,land\n" + NUMBERS,
        "0,1,2\n" + NUMBERS,
        "2024-01,2024-02,land\n" + NUMBERS,
        "land,2020\nx,5\ny,8000\n",
        "name,state,paris\n" + LABELS,
        "who,Python\nAl,Python\nBo,\nCy,Python\n",
        "400.5,401.0,401.5,kind\n0.1,0.2,0.3,x\n0.2,0.1,0.4,y\n",
        "name,state,city\nRare Name,unsure,paris\n" + LABELS,
        "a,b,c\nunknown,,\n" + NUMBERS,
        "a,b,c\nunknown,unknown,\n" + NUMBERS,
        "a,b\n1e-05,2e-05\n0.1,0.2\n0.3,0.4\n",
    ],
)
def test_an_unusual_header_or_first_row_is_taken_as_it_is(text, tmp_path):
    notices = []
    cells = read_cells(save(tmp_path, text), on_notice=notices.append)
    assert [",".join(row) for row in (cells, *cells.to_numpy())] == text.splitlines()
    assert notices == []


@pytest.mark.parametrize("options", [2, 5, 14])
@pytest.mark.parametrize("header_rows", [None, 2])
def test_a_surveys_questions_name_its_columns(options, header_rows, tmp_path):
    random, boxes = np.random.default_rng(0), [f"Model {n}" for n in range(options)]
    rows = [
        ["Respondent", "Cycle?", "Own?", *[""] * (options - 1), "Region"],
        ["", "Response", *boxes, "Response"],
    ]
    for n in range(30):
        owned = [box * random.integers(2) for box in boxes]
        rows.append([900 - 13 * n, ["Yes", "No"][n % 2], *owned, ["North", "South"][n % 3 > 0]])
    path = save(tmp_path, pd.DataFrame(rows).to_csv(header=False, index=False))
    table = read_table(path, header_rows=header_rows)
    assert list(table.frame) == ["Respondent", "Cycle?", *(f"Own? {b}" for b in boxes), "Region"]
    assert contents(table)["Cycle?"] == [1, 0] * 15
    assert any("--header-rows 1" in each for each in table.notices) == (header_rows is None)


@pytest.mark.parametrize(
    "second",
    [
        "How old are you?,Do you agree?,Where?\n",
        'Age,Agree?,Where?\n"{""id"":1}","{""id"":2}","{""id"":3}"\n',
        "years,,\n",
    ],
    ids=["questions", "questions and ids", "a unit"],
)
def test_rows_that_describe_named_columns_are_left_out(second, tmp_path):
    body = "".join(f"{20 + n},{'yn'[n % 2]},{'NSW'[n % 3]}\n" for n in range(12))
    table = read_table(save(tmp_path, "Q1,Q2,Q3\n" + second + body))
    assert table.id == read_table(save(tmp_path, "Q1,Q2,Q3\n" + body)).id
    assert "Left out row" in table.notices[0]


def test_a_second_row_of_words_above_labels_is_no_class(tmp_path):
    table = read_table(save(tmp_path, "Who,How,Where\nResponse,Response,Response\n" + LABELS))
    assert (list(table.frame), len(table.frame)) == (["Who", "How", "Where"], 18)


def test_columns_of_two_levels_are_named_alike_from_a_file_and_a_frame(tmp_path):
    names = pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "x")])
    frame = pd.DataFrame([[1, 2, 3], [4, 5, 7], [6, 9, 8]], columns=names)
    saved = read_table(save(tmp_path, frame.to_csv(index=False)))
    assert contents(saved) == contents(read_table(frame))


@pytest.mark.parametrize("count", [-1, 1.5, "2"])
def test_a_count_that_is_none_is_refused(count, tmp_path):
    with pytest.raises(PipeloreError, match="--header-rows must be a whole number"):
        read_table(save(tmp_path, NUMBERS), header_rows=count)
