import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.table import read_cells, read_names, read_table
from tests.tables.samples import contents, customers, save, workbook

CSV = b"a,b\n1,x\n2,y\n"


def zipped(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def as_feather(frame):
    frame.to_feather(saved := io.BytesIO())
    return saved.getvalue()


def as_arrow_stream(frame):
    table, saved = pa.table(frame), io.BytesIO()
    with pa.ipc.new_stream(saved, table.schema) as writer:
        writer.write_table(table, max_chunksize=5)
    return saved.getvalue()


def as_csv(frame):
    return frame.to_csv(index=False).encode()


FORMATS = {
    "t.csv": as_csv,
    "t.csv.bz2": lambda f: bz2.compress(as_csv(f)),
    "t.csv.xz": lambda f: lzma.compress(as_csv(f)),
    "t.zip": lambda f: zipped({"d/t.csv": as_csv(f), "__MACOSX/d/._t.csv": "x", "README.txt": "x"}),
    "t.parquet.zip": lambda f: zipped({"t.parquet": f.to_parquet()}),
    "t.jsonl": lambda f: f.to_json(orient="records", lines=True, date_format="iso").encode(),
    "t.feather": as_feather,
    "t.arrow": as_arrow_stream,
    "t.xls": lambda f: f.to_csv(index=False, sep="\t").encode(),
}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"\n,,\n", "is empty"),
        ("t.csv", b"a,b\n", "has no rows"),
        ("t.sav", CSV, "unknown format .sav"),
        ("t.xls", b"<html><table><tr><td>1</table>", "is a web page"),
        ("t.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "is damaged"),
        ("t.feather", b"ARROW1" + bytes(60), "is no Feather file"),
        ("t.json", b'{\n"a": [1]}', "is not one JSON object"),
        ("t.json", b'[{"a": 1}, 2]', "is not one JSON array of objects"),
        ("t.json", b'[{"a": 1}', "is not one JSON array of objects"),
        ("t.json", b'[{"a": 1}]\n[{"a": 2}]', "is not one JSON array of objects"),
        ("t.zip", zipped({"a.csv": CSV, "b.csv": CSV}), "holds 'a.csv' and 'b.csv'"),
        ("t.zip", zipped({"a.png": CSV}), "holds no table"),
        ("t.parquet", CSV, "is no Parquet file"),
        ("t.parquet", pd.DataFrame({"a": [1]}).to_parquet()[:-9], "is damaged"),
        ("t.xlsx", workbook(Data=[["a"], [1]])[:200], "is no Excel file"),
        ("t.csv.gz", gzip.compress(CSV)[:-6], "is damaged"),
        ("t.csv", bytes(range(32)) * 8, "is no CSV file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_with_the_cause(name, content, message, tmp_path):
    with pytest.raises(PipeloreError, match=f"{name} .*{message}"):
        read_table(save(tmp_path, content, name))


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(PipeloreError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(PipeloreError, match="is a folder"):
        read_table(tmp_path)


def test_a_table_is_named_after_its_file(tmp_path):
    path = save(tmp_path, gzip.compress(CSV), "sales.2024.csv.gz")
    assert read_table(str(path)).name == "sales.2024"


def test_only_an_encoding_that_may_be_wrong_gets_a_notice(tmp_path):
    text = "a,b\n1,café\n2,5 €\n"
    table = read_table(save(tmp_path, text.encode("cp1252")))
    assert contents(table)["b"] == ["café", "5 €"]
    assert "as cp1252" in table.notices[0]
    assert read_table(save(tmp_path, text.encode("utf-16"))).notices == ()


def test_importing_the_reader_loads_no_slow_library():
    code = "import sys, pipelore.tables.table; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"sklearn", "scipy", "bs4", "openpyxl"}.isdisjoint(loaded)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_table_from_a_file_and_piped(name, tmp_path, monkeypatch):
    content, expected = FORMATS[name](customers()), read_table(customers())
    table = read_table(save(tmp_path, content, name))
    assert (table.id, table.name, table.notices) == (expected.id, "t", ())
    assert read_names(table.path) == list(customers())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    piped = read_table("-")
    assert (piped.id, piped.name, piped.path) == (expected.id, "stdin", None)


def test_json_lines_keep_long_ids_and_keys_that_come_late(tmp_path):
    text = '{"id": 1234567890123456789, "x": NaN}\n\n{"id": null, "x": 2, "late": "2024-01-01"}\n'
    cells = read_cells(save(tmp_path, text, "t.ndjson"))
    assert cells["id"].tolist() == [1234567890123456789, pd.NA]
    assert cells.iloc[1, 1:].tolist() == [2, "2024-01-01"]


def test_a_parquet_folder_is_one_table_in_the_order_of_its_parts(tmp_path):
    for part, frame in {
        "year=2023/part-2": {"a": [1]},
        "year=2023/part-10": {"a": [2.5]},
        "year=2024/part-0": {"a": [3], "b": ["x"]},
    }.items():
        (tmp_path / part).parent.mkdir(exist_ok=True)
        pd.DataFrame(frame).to_parquet(tmp_path / f"{part}.parquet")
    for other in ("_SUCCESS", ".part-0.parquet.crc", "README.md"):
        save(tmp_path, "x", other)
    expected = {"a": [1, 2.5, 3], "year": [2023, 2023, 2024], "b": [None, None, "x"]}
    assert contents(read_table(tmp_path)) == expected
    pd.DataFrame({"a": ["word"]}).to_parquet(tmp_path / "year=2024/other.parquet")
    with pytest.raises(PipeloreError, match="are not one table"):
        read_table(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(PipeloreError, match="Delta Lake"):
        read_table(tmp_path)


def test_a_tilde_is_the_home_folder_or_part_of_a_name(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    path = save(tmp_path, CSV)
    assert read_table("~/table.csv").path == path
    assert read_table(save(tmp_path, CSV, "~draft.csv").name).name == "~draft"


def test_an_encoding_can_be_named(tmp_path):
    path = save(tmp_path, "a,类别\n1,流失\n2,留存\n".encode("gbk"))
    assert "--encoding" in read_table(path).notices[0]
    table = read_table(path, encoding="GBK")
    assert (contents(table)["类别"], table.notices) == (["流失", "留存"], ())
    with pytest.raises(PipeloreError, match=r"not all utf-8 text.*--encoding"):
        read_table(path, encoding="utf-8")
    for name in ("chinese simplified", "zip"):
        with pytest.raises(PipeloreError, match=f"no encoding '{name}'"):
            read_table(path, encoding=name)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("shift", [0, 1])
def test_letters_far_into_a_file_are_read_rightly(encoding, shift, tmp_path, monkeypatch):
    monkeypatch.setattr("pipelore.tables.io.decoding._BLOCK", 64)
    text = "a,b\n" + "1,x\n" * 30 + "2," + "x" * shift + "é" * 40 + "\n"
    assert read_cells(save(tmp_path, text.encode(encoding)))["b"].iloc[-1].endswith("é" * 40)


def test_a_json_array_is_read_as_its_objects_are(tmp_path):
    (path := tmp_path / "t.json").write_text('\n[\n {"a": 1, "b": "]"},\n {"a": 2}\n]\n')
    assert read_cells(path).fillna("").to_dict("list") == {"a": [1, 2], "b": ["]", ""]}
