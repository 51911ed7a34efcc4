"""Targets for the files that hold tables."""

import io
import json
import zipfile
from functools import cache
from random import Random
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.fuzz.frame import Target
from benchmarks.fuzz.mutations import mutated
from pipelore.tables.columns import parse_columns
from pipelore.tables.io.files import Upload
from pipelore.tables.io.sheet import Expected, ReadOptions
from pipelore.tables.io.writing import as_bytes
from pipelore.tables.table import read_sheets, read_table

_ABOVE = ["", "", "Report\n\n", "Source,ERP,\n", "sep=,\n", ",Group,\n", "a,,b\n", "# note\n"]
_SECOND = ["", "", ",kg,EUR\n", "Response,Response,\n", "unknown,,\n", "2020,2021,2022\n"]
_ROWS = ["x,1,2.5\n", "y,20,31.5\n", '"z, w",4,1\n', "x,,\n", ",,\n", "\n", "x Total,21,34\n"]
_BELOW = ["", "", "Total,7,7\n", "\nNote: call me,,\n", "(3 rows)\n", ",,\n", "\np,q,r\n1,2,3\n"]
_IN_TEXT: list[str | bytes] = [
    *',,,;\t|""\n\n\r \0\ufeff',
    *(
        ' "',
        "\r\n",
        "Total",
        "Mean",
        "1e999",
        "9" * 30,
        "-",
        "NA",
        "sep=",
        "é",
        "٣",
        "²",
        "a,b,c\n",
    ),
    *(b"\xff\xfe", b"\x81", b"\x1f\x8b", b"PK\x03\x04"),
]
_ARFF = (
    "% comment\n@relation r\n@attribute size real\n@attribute 'the grade' {a, 'b, c', 50%}\n"
    '@attribute day date "dd/MM/yyyy HH:mm"\n@attribute note string\n@data\n'
    "1.5, a, '01/02/2024 10:30', 'it\\'s'\n?, 'b, c', ?, x % why\n{0 2, 3 \"y\"}\n"
)
_IN_ARFF = [
    *"'\"\\%{},? \t\n",
    "@data\n",
    "@attribute x ",
    "yyyy",
    "Z",
    "1e999",
    "9" * 30,
    "'%'",
    "٣",
]
_SCALARS = [
    None,
    True,
    0,
    -3,
    2**63,
    10**400,
    1.5,
    float("nan"),
    "",
    "x",
    "7%",
    "2024-01-31",
    "\ud800",
]


class Case(NamedTuple):
    name: str
    data: bytes
    options: dict[str, Any]


def _layout(random: Random) -> Case:
    rows = "".join(random.choices(_ROWS, [9, 9, 3, 1, 1, 1, 1], k=random.choice([1, 3, 12, 110])))
    above, second, below = (random.choice(each) for each in (_ABOVE, _SECOND, _BELOW))
    text = f"{above}a,b,c\n{second}{rows}{below}".replace(",", random.choice(",,,;\t"))
    options = {
        "header_rows": random.choice([None] * 8 + [0, 1, 2, 3, 500]),
        "encoding": random.choice([None] * 20 + ["gbk", "utf-16", "utf-7", "idna", "rot13"]),
    }
    data = mutated(random, text.encode(), _IN_TEXT) if random.random() < 0.6 else text.encode()
    return Case("t.csv", data, options)


def _arff(random: Random) -> Case:
    return Case("t.arff", mutated(random, _ARFF.encode(), _IN_ARFF), {})


def _json_lines(random: Random) -> Case:
    def value(kind: int, depth: int) -> Any:
        kind = kind if random.random() < 0.8 else random.randrange(4)
        if kind == 1:
            return [random.choice([1, 2.5, None]) for _ in range(2)]
        if kind == 2 and depth:
            return [value(random.randrange(4), depth - 1) for _ in range(random.randrange(3))]
        if kind == 3 and depth:
            return {key: value(0, depth - 1) for key in random.sample(["x", "x.y", "", "X"], 2)}
        return random.choice(_SCALARS[: random.choice([4, 12, 12, 13])])

    kinds = {key: random.randrange(4) for key in random.sample(["a", "b", "c", "a.x", "a[0]"], 3)}
    rows = [{key: value(kind, 2) for key, kind in kinds.items()} for _ in range(3)]
    text = "\n".join(map(json.dumps, rows))
    text = mutated(random, text, list('[]{}",:\n9')) if random.random() < 0.3 else text
    return Case("t.jsonl", text.encode(), {})


@cache
def _workbook_members() -> dict[str, bytes]:
    frame = pd.DataFrame(
        {"a": ["x", None, "y", "Total"], "b": [1, 2, 4, 7], "c": [0.5, 1, None, 2]}
    )
    with zipfile.ZipFile(io.BytesIO(as_bytes(frame, "xlsx")[0])) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _workbook(random: Random) -> Case:
    def cell() -> str:
        return random.choice(["A", "B", "C", "XFD"]) + random.choice([*"0123456", "1048576"])

    ranges = "".join(f'<mergeCell ref="{cell()}:{cell()}"/>' for _ in range(random.randrange(4)))
    members, name = dict(_workbook_members()), "xl/worksheets/sheet1.xml"
    end = f"</sheetData><mergeCells>{ranges}</mergeCells>".encode()
    sheet = members[name].replace(b"</sheetData>", end)
    sheet = sheet.replace(b'"%b"' % random.choice([b"A1", b"C5", b"B3"]), f'"{cell()}"'.encode())
    members[name] = mutated(random, sheet, list("0159AZ")) if random.random() < 0.5 else sheet
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for member, content in members.items():
            archive.writestr(zipfile.ZipInfo(member), content)
    return Case("t.xlsx", saved.getvalue(), {})


def _read(case: Case) -> None:
    """As training reads the file, and then as prediction does."""
    file = Upload(case.name, case.data)
    table = read_table(file, **case.options)
    expected = Expected(
        [column.name for column in table.columns], lambda rows: len(case.data) % 2 == 0
    )
    for sheet in read_sheets(
        file, ReadOptions(expected=expected, in_chunks=True, **case.options), []
    ):
        parse_columns(table.columns, sheet.cells)
        for form in ("csv", "parquet"):
            as_bytes(sheet.cells, form)


TARGETS = {
    "layout": Target(_layout, _read),
    "arff": Target(_arff, _read),
    "json-lines": Target(_json_lines, _read),
    "workbook": Target(_workbook, _read),
}
