from datetime import datetime

import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_table
from tests.tables.samples import contents, kinds, save

HEADER = "@relation r\n@attribute size numeric\n@attribute grade {1,2,3}\n@data\n"


def read(folder, text):
    return read_table(save(folder, text, "table.arff"))


def test_attributes_are_read_as_declared(tmp_path):
    table = read(
        tmp_path,
        "% Weka's example\n@RELATION 'a relation'\n\n"
        "@ATTRIBUTE size REAL % it's in {cm}\n"
        "@attribute 'the region' {NA, 'South, East', 50%}\n"
        '@attribute day date "dd/MM/yyyy"\n'
        "@attribute note string\n"
        "@DATA\n"
        "1.234, NA, 01/02/2024, 'it\\'s 5 % off'\n"
        "?, 'South, East', ?, ?\n"
        '-2e3,50%,03/04/2024,"x"\n',
    )
    assert contents(table) == {
        "size": [1.234, None, -2000],
        "the region": ["NA", "South, East", "50%"],
        "day": [datetime(2024, 2, 1), None, datetime(2024, 4, 3)],
        "note": ["it's 5 % off", None, "x"],
    }


@pytest.mark.parametrize(
    "data",
    [
        "0,2\n5,1\n7,3\n",
        "0\t2\n5\t1\n7\t3\n",
        "0,2,\n5,1,\n7,3,\n",
        "0,2 % first, and best\n% skipped\n5,'1'% quoted\n7,3\n",
        "{1 2}\n{0 5} % the grade is the first declared\n{0 7, 1 3}\n",
    ],
    ids=["dense", "tabs", "trailing commas", "comments", "sparse"],
)
def test_every_spelling_of_the_rows_gives_one_table(data, tmp_path):
    table = read(tmp_path, HEADER + data)
    assert contents(table) == {"size": [0, 5, 7], "grade": ["2", "1", "3"]}
    assert kinds(table) == {"size": "numeric", "grade": "categorical"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,2\n3\n", "Line 6 .* does not fit its 2 attributes"),
        (HEADER + "{" + "9" * 5000 + " 1}\n", "Line 5 .* does not fit its 2 attributes"),
        ("@attribute day date 'MM/M'\n@data\n1/1\n", "Line 1 .* date format 'MM/M'"),
        (HEADER + "{2 1}\n", "Line 5 .* does not fit its 2 attributes"),
        (HEADER + "1,2\nbig,3\n", "'big' in row 2, which does not fit its declaration as numeric"),
        ("@relation r\n@attribute bag relational\n", "Line 2 .* is not a numeric, nominal"),
        ("@relation r\n@data\n1\n", "has no @attribute lines"),
        (HEADER, "has no rows"),
    ],
)
def test_a_fault_is_named_with_its_place(text, message, tmp_path):
    with pytest.raises(PipeloreError, match=message):
        read(tmp_path, text)
