"""Tell a file's format, and hand the file to the reader of that format."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa

from pipelore.errors import PipeloreError
from pipelore.tables.io import limits
from pipelore.tables.io.arff import read_arff
from pipelore.tables.io.csv import read_delimited
from pipelore.tables.io.decoding import encoding_of, lines_of
from pipelore.tables.io.json_lines import read_json_lines
from pipelore.tables.io.sheet import ReadOptions, Sheet
from pipelore.tables.io.unpacking import (
    STANDARD_INPUT,
    File,
    Upload,
    called,
    first_bytes,
    opened,
    unpacked,
    without_packing,
)

__all__ = ["File", "Upload", "read_bytes", "read_file", "spelt", "table_name"]

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ""), "CSV"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON lines"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), "Feather"),
    **dict.fromkeys((".xlsx", ".xlsm"), "Excel"),
    ".xls": "CSV",  # without Excel's signature, it is text that some program has named so
    ".arff": "ARFF",
}
_SIGNATURES = {
    b"PAR1": "Parquet",
    b"ARROW1\0": "Feather",
    b"FEA1\0": "Feather",
    b"\xff\xff\xff\xff": "Feather",
    b"PK\x03\x04": "Excel",
    b"\xd0\xcf\x11\xe0": "Excel 97",
}
_TEXT_FORMATS = ("CSV", "JSON lines", "ARFF")
_FIRST_LINES = {
    "JSON lines": re.compile(r'\A\s*\{\s*"'),
    "ARFF": re.compile(r"(?im)^@relation\s"),
}
_MARKUP = re.compile(r"(?i)\s*<(?:\?xml|!doctype|html|head|meta|style|table)\b")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_CHARACTERS_INSPECTED = 4096


def read_file(file: File, options: ReadOptions, notices: list[str]) -> Iterator[Sheet]:
    """The cells of a file, as one sheet or in chunks. `notices` is complete after the last."""
    name = called(file)
    with ExitStack() as stack:
        with _explaining_errors(name, "Parquet"):
            if isinstance(file, Path) and file != STANDARD_INPUT and file.is_dir():
                from pipelore.tables.io.parquet import read_folder

                yield from read_folder(file, options)
                return
        with _explaining_errors(name, "Excel" if file.name.endswith("xlsx") else "compressed"):
            stream, ending = unpacked(opened(file, stack), file, _FORMATS, stack)
            form = _format_of(stream, ending, name)
        if form in _TEXT_FORMATS:
            yield from _read_text(stream, form if ending else None, name, options, notices)
        else:
            with _explaining_errors(name, form):
                yield from _read_binary(stream, form, name, options, notices)


def read_bytes(file: File) -> bytes:
    if isinstance(file, Upload):
        return file.data
    try:
        with file.open("rb") as stream:
            return stream.read(file.stat().st_size or limits.most_bytes() + 1)  # a pipe has no size
    except OSError as error:
        raise PipeloreError(f"{file} cannot be read: {error.strerror}.") from None


def table_name(file: File) -> str:
    """The file's name without the endings for its format and compression."""
    if file == STANDARD_INPUT:
        return "stdin"
    path = without_packing(file.name or Path(str(file)).resolve().name)
    return spelt(path.stem if path.suffix.lower() in _FORMATS else path.name)


def spelt(path: str | os.PathLike[str]) -> str:
    """A path as text that can be stored. Its bytes need not be in any encoding."""
    return os.fsencode(path).decode(errors="replace")


def _format_of(stream: IO[bytes], ending: str, name: str) -> str:
    if not (start := first_bytes(stream)):
        raise PipeloreError(f"{name} is empty. A table needs a header and rows below it.")
    signed = [form for signature, form in _SIGNATURES.items() if start.startswith(signature)]
    # Documents of many kinds share the signatures of workbooks.
    if ending not in _FORMATS and signed not in (["Parquet"], ["Feather"]):
        raise PipeloreError(
            f"{name} has the unknown format {ending}. Save the table as .csv, .tsv, .jsonl, "
            ".parquet, .feather, .xlsx, .xls or .arff."
        )
    return signed[0] if signed else _FORMATS[ending]


def _read_binary(
    stream: IO[bytes], form: str, name: str, options: ReadOptions, notices: list[str]
) -> Iterator[Sheet]:
    # Imported here, so that reading a CSV file does not wait for their libraries.
    if form in ("Parquet", "Feather"):
        from pipelore.tables.io.parquet import read_feather, read_parquet

        yield from (read_parquet if form == "Parquet" else read_feather)(stream, name, options)
        return
    from pipelore.tables.io.excel import xls_tabs, xlsx_tabs
    from pipelore.tables.io.workbook import read_workbook

    with (xlsx_tabs if form == "Excel" else xls_tabs)(stream, name) as tabs:
        sheet = read_workbook(tabs, name, options, notices)
    yield sheet


def _read_text(
    stream: IO[bytes], form: str | None, name: str, options: ReadOptions, notices: list[str]
) -> Iterator[Sheet]:
    """Without a `form`, as on standard input, the first lines tell it."""
    encoding = options.encoding or encoding_of(stream)
    if not (options.encoding or encoding.startswith("utf")):
        notices.append(
            f"Read the text as {encoding}. If letters look wrong, name the file's encoding with "
            "--encoding, such as gbk, shift_jis or cp1251."
        )
    try:
        start = _start_of(stream, encoding, name, form or "CSV")
        form = form or next((f for f, sign in _FIRST_LINES.items() if sign.search(start)), "CSV")
        if form == "JSON lines":
            yield from read_json_lines(lambda: lines_of(stream, encoding), name, options)
        elif form == "ARFF":
            yield read_arff(lines_of(stream, encoding), name)
        else:
            yield from read_delimited(lines_of(stream, encoding), name, options, notices)
    except UnicodeError:
        raise PipeloreError(
            f"{name} is not all {encoding} text. Name its encoding with --encoding, such as "
            "cp1252, gbk or shift_jis, or save it as UTF-8."
        ) from None


def _start_of(stream: IO[bytes], encoding: str, name: str, form: str) -> str:
    """The first characters of a file that is to hold a table as text."""
    with closing(lines_of(stream, encoding)) as lines:
        cut = (line[:_CHARACTERS_INSPECTED] for line in islice(lines, 200))
        start = "".join(cut)[:_CHARACTERS_INSPECTED]
    if len(_CONTROL_CHARACTER.findall(start)) > len(start) / 20:
        raise _damaged(name, form)
    if _MARKUP.match(start):
        raise PipeloreError(
            f"{name} is a web page or XML. If it shows a table, open it in a spreadsheet program "
            "and save it as .xlsx or .csv."
        )
    return start


@contextmanager
def _explaining_errors(name: str, form: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowMemoryError as error:  # a damaged size asks for petabytes
        raise PipeloreError(f"{name} is damaged, or too large for the free memory.") from error
    except (PipeloreError, MemoryError):
        raise
    except Exception as error:  # each library has many errors of its own for a damaged file
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise PipeloreError(f"{name} cannot be read: {error.strerror}.") from None
        raise _damaged(name, form) from error


def _damaged(name: str, form: str) -> PipeloreError:
    return PipeloreError(f"{name} is damaged, or is no {form} file. Save or export it again.")
