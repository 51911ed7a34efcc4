"""The code of a notebook or a script, as cells. Outputs are never decoded."""

import re
from typing import NamedTuple

import msgspec

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.ingest.code.files import CodeFile
from pipelore.tables.io.files import Upload, read_bytes

MOST_NOTEBOOK_BYTES, MOST_CODE_BYTES = 100_000_000, 1_000_000

_DECLARED_ENCODING = re.compile(rb"(?:[^\n]*\n)?[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")


class Cell(NamedTuple):
    number: int | None  # among all of a notebook's cells, from 1; a script has none
    text: str


class _StoredCell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # its name up to format 3


class _Worksheet(msgspec.Struct):
    cells: list[_StoredCell] = []


class _Kernel(msgspec.Struct):
    language: str | None = None


class _Metadata(msgspec.Struct):
    kernelspec: _Kernel | None = None


class _Notebook(msgspec.Struct):
    cells: list[_StoredCell] | None = None
    worksheets: list[_Worksheet] | None = None  # up to format 3
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    nbformat: int = 4


class OtherLanguageError(PipeloreError):
    """A sound notebook whose kernel is not Python."""


def cells_of(code: CodeFile) -> list[Cell]:
    text = _text_of(code, MOST_NOTEBOOK_BYTES if code.is_notebook else MOST_CODE_BYTES)
    cells = _of_notebook(text) if code.is_notebook else [Cell(None, text)]
    if sum(len(cell.text) for cell in cells) > MOST_CODE_BYTES:
        raise TooLargeError(f"It has more than {MOST_CODE_BYTES // 10**6} MB of code. Split it.")
    return [cell._replace(text=re.sub(r"\r+\n|\r", "\n", cell.text)) for cell in cells]


def _text_of(code: CodeFile, most: int) -> str:
    from bs4 import UnicodeDammit

    file = code.file
    if (len(file.data) if isinstance(file, Upload) else file.stat().st_size) > most:
        remedy = "Clear its outputs." if code.is_notebook else "Split it."
        raise TooLargeError(f"It is larger than {most // 10**6} MB. {remedy}")
    data = read_bytes(file)
    declared = [found[1].decode()] if (found := _DECLARED_ENCODING.match(data)) else []
    decoded = UnicodeDammit(data, user_encodings=["utf-8", *declared, "cp1252"])
    return (decoded.unicode_markup or "").lstrip("\ufeff")


def _of_notebook(text: str) -> list[Cell]:
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (ValueError, RecursionError) as error:
        raise PipeloreError(
            f"It is damaged, or is no notebook ({error}). Open it in Jupyter and save it again."
        ) from None
    kernel = notebook.metadata.kernelspec
    if kernel and kernel.language and "python" not in kernel.language.lower():
        raise OtherLanguageError(f"Its language is {kernel.language[:20]!r}, and not Python.")
    if notebook.cells is None and notebook.worksheets is None:
        raise PipeloreError("It is JSON, but it has no cells, so it is no notebook.")
    stored = notebook.cells or [cell for each in notebook.worksheets or () for cell in each.cells]
    between = "\n" if notebook.nbformat < 3 else ""  # its lines had no endings
    return [
        Cell(number, lines if isinstance(lines, str) else between.join(lines))
        for number, cell in enumerate(stored, 1)
        if cell.cell_type == "code" and (lines := cell.source or cell.input)
    ]
