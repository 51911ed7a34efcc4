import gzip

import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.io import files, formats
from pipelore.tables.io.formats import Format
from pipelore.tables.io.sheet import Sheet, text_frames
from pipelore.tables.table import read_table
from tests.tables.samples import contents, save


def read_words(file):
    names, *rows = (line.split() for line in file.lines())
    for cells in text_frames(rows, len(names), file.name):
        yield Sheet(cells.set_axis(names, axis=1))


def test_one_entry_adds_a_format_with_unpacking_decoding_and_messages(tmp_path, monkeypatch):
    extended = (*formats.FORMATS, Format("words", read_words, (".words",), is_text=True))
    for module in (formats, files):
        monkeypatch.setattr(module, "FORMATS", extended)
    packed = gzip.compress("a b\n1.5 café\n2.5 thé\n".encode("utf-16"))
    table = read_table(save(tmp_path, packed, "t.words.gz"))
    assert (table.name, contents(table)) == ("t", {"a": [1.5, 2.5], "b": ["café", "thé"]})
    with pytest.raises(PipeloreError, match=r"as \.csv, \.tsv, .* \.xls, \.arff or \.words\.$"):
        read_table(save(tmp_path, b"a b", "t.sav"))


def test_a_signature_that_documents_share_is_not_trusted_under_an_unknown_ending(tmp_path):
    with pytest.raises(PipeloreError, match=r"unknown format \.doc"):
        read_table(save(tmp_path, b"\xd0\xcf\x11\xe0" + bytes(600), "t.doc"))
