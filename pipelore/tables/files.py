"""Open a file, unpack it, and hand it to the reader of its format."""

import gzip
import io
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import TypeAlias

from pipelore.errors import PipeloreError
from pipelore.tables import limits
from pipelore.tables.arff import read_arff
from pipelore.tables.delimited import read_delimited
from pipelore.tables.sheet import Sheet

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ""), "CSV"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".xlsx", ".xlsm"), "Excel"),
    ".arff": "ARFF",
}
_SIGNATURES = {b"PAR1": "Parquet", b"PK\x03\x04": "Excel"}
_GZIP_SIGNATURE = b"\x1f\x8b"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_CHARACTERS_INSPECTED = 4096
_UNPACKED_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Upload:
    """A file that came in a request. Its name tells its format, and is never used as a path."""

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


File: TypeAlias = Path | Upload


def read_file(file: File, sheet: str | None) -> Sheet:
    """The cells of a CSV, TSV, Parquet, Excel or ARFF file, which may be gzipped."""
    name = str(file)
    if isinstance(file, Path):
        _check_path(file)
    declared = _declared_format(file)
    data = read_bytes(file)
    form = declared
    try:
        if data.startswith(_GZIP_SIGNATURE):
            data = _unpacked(data, name)
        limits.check_bytes(name, len(data))
        if not data:
            raise PipeloreError(f"{name} is empty. A table needs a header and rows below it.")
        form = _SIGNATURES.get(data[:4], declared)
        if form in ("Parquet", "Excel"):
            return _read_binary(data, form, name, sheet)
    except (PipeloreError, MemoryError):
        raise
    except Exception as error:  # each library has many errors of its own for a damaged file
        raise _damaged(name, form) from error
    lines, notices = _as_lines(data, name, form)
    del data  # the lines hold a copy, and a file may be a gigabyte
    found = read_arff(lines, name) if form == "ARFF" else read_delimited(lines, name)
    return replace(found, notices=(*notices, *found.notices))


def read_bytes(file: File) -> bytes:
    if isinstance(file, Upload):
        return file.data
    try:
        with file.open("rb") as opened:
            return opened.read(file.stat().st_size or limits.most_bytes() + 1)  # a pipe has no size
    except OSError as error:
        raise PipeloreError(f"{file} cannot be read: {error.strerror}.") from None


def table_name(file: File) -> str:
    """The file's name without the endings for its format and compression."""
    return spelt(_without_gz(file).stem)


def spelt(path: str | os.PathLike[str]) -> str:
    """A path as text that can be stored. Its bytes need not be in any encoding."""
    return os.fsencode(path).decode(errors="replace")


def _without_gz(file: File) -> PurePath:
    path = PurePath(file.name)
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _check_path(path: Path) -> None:
    try:
        if path.is_dir():
            raise PipeloreError(f"{path} is a folder. Name the file that holds the table.")
        if not path.exists():
            raise PipeloreError(f"There is no file {path}. Check the path and its spelling.")
        limits.check_bytes(str(path), path.stat().st_size)
    except OSError as error:
        raise PipeloreError(f"{path} cannot be read: {error.strerror}.") from None


def _declared_format(file: File) -> str:
    suffix = _without_gz(file).suffix.lower()
    if suffix not in _FORMATS:
        raise PipeloreError(
            f"{file} has the unknown format {suffix}. Save the table as .csv, .tsv, .parquet, "
            ".xlsx or .arff."
        )
    return _FORMATS[suffix]


def _unpacked(data: bytes, name: str) -> bytes:
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as file:
        while block := file.read(_UNPACKED_AT_ONCE):
            unpacked.write(block)
            limits.check_bytes(name, unpacked.tell())
    return unpacked.getvalue()


def _read_binary(data: bytes, form: str, name: str, sheet: str | None) -> Sheet:
    # Imported here, so that reading a CSV file does not wait for their libraries.
    if form == "Parquet":
        from pipelore.tables.parquet import read_parquet

        return read_parquet(data, name)
    from pipelore.tables.workbook import read_workbook

    return read_workbook(data, name, sheet)


def _as_lines(data: bytes, name: str, form: str) -> tuple[io.TextIOWrapper, list[str]]:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    start = text[:_CHARACTERS_INSPECTED]
    if len(_CONTROL_CHARACTER.findall(start)) > len(start) / 20:
        raise _damaged(name, form)
    notice = f"Read the text as {encoding}. If letters look wrong, save the file as UTF-8."
    # Fixed-width exports pad with NULs. StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.replace("\0", "").encode()), encoding="utf-8")
    return lines, [] if encoding.startswith("utf") else [notice]


def _damaged(name: str, form: str) -> PipeloreError:
    return PipeloreError(f"{name} is damaged, or is no {form} file. Save or export it again.")
