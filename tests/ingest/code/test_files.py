import json
from pathlib import Path

import pytest

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.ingest.code import cells, files
from pipelore.ingest.source import Rejected
from pipelore.tables.io.files import Upload
from tests.ingest.code.samples import contents_of, items_of, notebook

SCRIPT = "from sklearn.svm import SVC\ndf['größe'] = df['höhe'] / df.b\nSVC(C=2).fit(df, df.y)\n"


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(SCRIPT, "utf-8")


def test_a_folder_gives_only_the_users_own_code_and_each_file_once(tmp_path):
    write(tmp_path, "a.py", "src/b.PY", "notes.txt", ".hidden/c.py", "._a.py", "node_modules/d.py")
    write(tmp_path, ".ipynb_checkpoints/a.ipynb", "env/pyvenv.cfg", "env/bin/e.py")
    write(tmp_path, "conda/conda-meta/history", "conda/f.py")
    (tmp_path / "loop").symlink_to(tmp_path)
    found = files.code_files([tmp_path, tmp_path / "a.py"])
    assert [Path(each.name).name for each in found] == ["a.py", "b.PY"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone.py", "There is no file or folder"),
        ("notes.txt", "is not a notebook"),
        ("empty", "There is no .ipynb or .py file"),
    ],
)
def test_a_path_with_no_code_is_a_mistake(tmp_path, name, message):
    write(tmp_path, "notes.txt", "empty/notes.txt")
    with pytest.raises(PipeloreError, match=message):
        files.code_files([tmp_path / name])


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_ENTRIES"])
def test_too_many_files_are_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 2)
    write(tmp_path, "a.py", "b.py", "c.py")
    with pytest.raises(TooLargeError, match="more than 2"):
        files.code_files([tmp_path])


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("big.py", b"#" * (cells.MOST_CODE_BYTES + 1), "larger than 1 MB"),
        (
            "big.ipynb",
            notebook("#" * (cells.MOST_CODE_BYTES + 1)).encode(),
            "more than 1 MB of code",
        ),
        ("cut.ipynb", notebook(SCRIPT).encode()[:50], "It is damaged"),
        ("empty.ipynb", b"", "It is damaged"),
        ("other.ipynb", b'{"a": 1}', "it has no cells"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_rejected_and_the_others_are_read(name, data, message):
    bad, good = Upload(name, data), Upload("good.py", SCRIPT.encode())
    [rejected] = [each for each in items_of([bad, good]) if isinstance(each, Rejected)]
    assert rejected.place == name
    assert message in rejected.message
    assert [each.file for each in contents_of(bad, good)] == ["good.py"]
    with pytest.raises(PipeloreError, match=message):
        items_of([bad])


def old_notebook(version, lines):
    cell = {"cell_type": "code", "input": lines}
    return json.dumps({"nbformat": version, "worksheets": [{"cells": [cell]}]}).encode()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.py", SCRIPT.encode("utf-8-sig")),
        ("a.py", SCRIPT.encode("utf-16")),
        ("a.py", SCRIPT.encode("cp1252")),
        ("a.py", f"# coding: cp850\n{SCRIPT}".encode("cp850")),
        ("a.py", SCRIPT.replace("\n", "\r\n").encode()),
        ("a.py", SCRIPT.replace("\n", "\r").encode()),
        ("a.ipynb", notebook(SCRIPT).encode("utf-8-sig")),
        ("a.ipynb", notebook({"cell_type": "code", "source": SCRIPT}).encode()),
        ("a.ipynb", old_notebook(3, SCRIPT.splitlines(keepends=True))),
        ("a.ipynb", old_notebook(2, SCRIPT.splitlines())),
    ],
    ids=range(10),
)
def test_however_a_file_was_saved_it_holds_the_same(name, data):
    [contents] = contents_of(Upload(name, data))
    assert [each.description for each in contents.pipelines] == ["SVC(C=2.0)"]
    assert [(each.column, each.name) for each in contents.features] == [("größe", "höhe / b")]
    assert (contents.target, contents.skipped) == ("y", [])


def test_a_notebook_in_another_language_is_skipped():
    text = notebook("x <- 1", metadata={"kernelspec": {"language": "R"}})
    [contents] = contents_of(Upload("a.ipynb", text.encode()))
    assert contents.skipped[0].message == "Its language is 'R', and not Python."
