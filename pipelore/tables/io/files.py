"""Detect a file's format, and hand the file to the reader of that format."""

import errno
import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa

from pipelore.errors import PipeloreError
from pipelore.tables.io import limits
from pipelore.tables.io.decoding import encoding_of, lines_of
from pipelore.tables.io.folders import Folder
from pipelore.tables.io.formats import FORMATS, Format, OpenFile, formats_by_ending
from pipelore.tables.io.sheet import ReadOptions, Sheet
from pipelore.tables.io.unpacking import (
    STANDARD_INPUT,
    File,
    Upload,
    called,
    first_bytes,
    folder_of,
    opened,
    unpacked,
    without_packing,
)

__all__ = ["File", "Upload", "read_bytes", "read_file", "spelt", "table_name"]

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

                yield from _lying_in(folder_of(file), read_folder(file, options))
                return
        with _explaining_errors(name, "Excel" if file.name.endswith("xlsx") else "compressed"):
            table = unpacked(opened(file, stack), file, formats_by_ending(), options.sheet, stack)
            form = _format_of(table.stream, table.ending, name)
        notices += table.notices
        content = OpenFile(table.stream, name, replace(options, sheet=table.sheet), notices)
        if form.is_text:
            sheets = _read_text(content, form, has_ending=bool(table.ending))
            yield from _lying_in(table.folder, stack.enter_context(closing(sheets)))
        else:
            with _explaining_errors(name, form.name):
                yield from _lying_in(table.folder, form.read(content))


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
    return spelt(path.stem if path.suffix.lower() in formats_by_ending() else path.name)


def spelt(path: str | os.PathLike[str]) -> str:
    """A path as text that can be stored. Its bytes need not be in any encoding."""
    return os.fsencode(path).decode(errors="replace")


def _lying_in(folder: Folder, sheets: Iterable[Sheet]) -> Iterator[Sheet]:
    return (replace(sheet, folder=folder) for sheet in sheets)


def _format_of(stream: IO[bytes], ending: str, name: str) -> Format:
    if not (start := first_bytes(stream)):
        raise PipeloreError(f"{name} is empty. A table needs a header and rows below it.")
    named = formats_by_ending().get(ending)
    signed = next((form for form in FORMATS if start.startswith(form.signatures)), None)
    if signed and (named or not signed.shares_signature):
        return signed
    if named:
        return named
    *usual, last = (each for form in FORMATS for each in form.endings)
    raise PipeloreError(
        f"{name} has the unknown format {ending}. Save the table as {', '.join(usual)} or {last}."
    )


def _read_text(file: OpenFile, form: Format, *, has_ending: bool) -> Generator[Sheet, None, None]:
    """Decode and read a text file. Without an ending, its first lines may show another format."""
    name, encoding = file.name, file.options.encoding or encoding_of(file.stream)
    if not (file.options.encoding or encoding.startswith("utf")):
        file.notices.append(
            f"Read the text as {encoding}. If letters look wrong, name the file's encoding with "
            "--encoding, such as gbk, shift_jis or cp1251."
        )
    try:
        start = _start_of(file.stream, encoding, name, form.name)
        if not has_ending:
            form = next((f for f in FORMATS if f.first_lines and f.first_lines.search(start)), form)
        for sheet in form.read(replace(file, encoding=encoding)):
            yield replace(sheet, encoding=encoding)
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
