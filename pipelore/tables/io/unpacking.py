"""Open a path, an upload or standard input as a stream, and unpack it if it is compressed."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple, TypeAlias

from pipelore.errors import PipeloreError, listed
from pipelore.tables.io.folders import PICTURE_NAME, DiskFolder, Folder, ZipFolder
from pipelore.tables.io.limits import check_bytes

STANDARD_INPUT = Path("-")

_PACKED_ENDINGS = (".gz", ".bz2", ".xz", ".zip")
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_BESIDE_PICTURES = "labels"  # the usual name of the table that describes a set of pictures
_BLOCK = 1 << 24


@dataclass(frozen=True)
class Upload:
    """A file that came in a request. Its name tells its format, and is never used as a path."""

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


File: TypeAlias = Path | Upload


class Unpacked(NamedTuple):
    stream: IO[bytes]
    ending: str  # of the table's name
    sheet: str | None  # the option, unless it has served to choose the table
    folder: Folder
    notices: tuple[str, ...]


def called(file: File) -> str:
    """The file's name as messages give it."""
    return "standard input" if file == STANDARD_INPUT else str(file)


def without_packing(name: str) -> PurePath:
    """A file's name without an ending such as `.gz`."""
    path = PurePath(name)
    return path.with_suffix("") if path.suffix.lower() in _PACKED_ENDINGS else path


def first_bytes(stream: IO[bytes], count: int = 16) -> bytes:
    """The start of a stream, which is left rewound."""
    stream.seek(0)
    start = stream.read(count)
    stream.seek(0)
    return start


def opened(file: File, stack: ExitStack) -> IO[bytes]:
    """The file as a stream that can be rewound, and that `stack` will close."""
    if isinstance(file, Upload):
        check_bytes(file.name, len(file.data))
        return io.BytesIO(file.data)
    if file == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise PipeloreError("Nothing is piped to standard input. Name a file in place of -.")
        return _copied(sys.stdin.buffer, called(file), stack)
    if not file.exists():
        raise PipeloreError(f"There is no file {file}. Check the path and its spelling.")
    check_bytes(str(file), file.stat().st_size)
    stream = stack.enter_context(file.open("rb"))
    return stream if file.is_file() else _copied(stream, str(file), stack)


def unpacked(
    stream: IO[bytes], file: File, endings: Collection[str], sheet: str | None, stack: ExitStack
) -> Unpacked:
    """The table that `stream` holds. `endings` are those of tables.

    In a zip of several tables, `sheet` names the one to read. Beside pictures it is `labels`.
    """
    name, inner, folder = called(file), file.name, folder_of(file)
    notices: tuple[str, ...] = ()
    if first_bytes(stream, 4) in (b"PK\x03\x04", b"PK\x05\x06"):
        archive = stack.enter_context(zipfile.ZipFile(stream))
        if not {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):  # a document
            tables = _tables_in(archive, endings)
            has_pictures = any(re.fullmatch(PICTURE_NAME, each) for each in archive.namelist())
            member = _chosen_table(tables, name, sheet or _BESIDE_PICTURES * has_pictures)
            if len(tables) > 1:
                told = f"Of the tables in the zip, {member.filename!r} was read."
                notices = () if sheet else (f"{told} To read another, name it with --sheet.",)
                sheet = None
            check_bytes(name, member.file_size)
            if has_pictures:
                folder = ZipFolder(_reopened(file, stream), name, member)
            stream = _copied(stack.enter_context(archive.open(member)), name, stack)
            inner = member.filename
    start = first_bytes(stream)
    for signature, unpacker in _UNPACKERS.items():
        if start.startswith(signature):
            stream = _copied(stack.enter_context(unpacker(stream)), name, stack)
    return Unpacked(stream, without_packing(inner).suffix.lower(), sheet, folder, notices)


def folder_of(file: File) -> Folder:
    """Where a table's pictures lie, unless it is in a zip. An upload can name no file on disk."""
    if isinstance(file, Upload):
        return Folder()
    is_piped = file == STANDARD_INPUT or not (file.is_file() or file.is_dir())
    return DiskFolder(None if is_piped else file)


def _reopened(file: File, stream: IO[bytes]) -> zipfile.ZipFile:
    """The zip once more, since its pictures are read after the table's stream has been closed."""
    if isinstance(file, Upload):
        return zipfile.ZipFile(io.BytesIO(file.data))
    if file != STANDARD_INPUT and file.is_file():
        return zipfile.ZipFile(file)
    return zipfile.ZipFile(io.BytesIO(first_bytes(stream, -1)))


def _copied(stream: IO[bytes], name: str, stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(SpooledTemporaryFile(_BLOCK))  # noqa: SIM115
    while block := stream.read(_BLOCK):
        check_bytes(name, copy.tell() + len(block))
        copy.write(block)
    copy.seek(0)
    return copy


def _tables_in(archive: zipfile.ZipFile, endings: Collection[str]) -> list[zipfile.ZipInfo]:
    tables = {}
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        is_hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
        ending = without_packing(path.name).suffix.lower()
        if not (member.is_dir() or is_hidden) and ending in endings:
            tables[member] = ending
    # Beside a table, a plain text file is its description or its licence.
    found = [member for member, ending in tables.items() if ending not in (".txt", "")]
    return found or list(tables)


def _chosen_table(tables: list[zipfile.ZipInfo], name: str, sheet: str | None) -> zipfile.ZipInfo:
    if not tables:
        raise PipeloreError(f"{name} holds no table. Unpack it, and name the one file to read.")
    chosen = tables if len(tables) == 1 else [each for each in tables if _is_called(each, sheet)]
    if len(chosen) != 1:
        held = listed([member.filename for member in tables])
        raise PipeloreError(
            f"{name} holds {held}. Unpack it, or name the one to read with --sheet."
        )
    if chosen[0].flag_bits & 1:
        raise PipeloreError(f"{name} is protected by a password. Unpack it first.")
    return chosen[0]


def _is_called(member: zipfile.ZipInfo, name: str | None) -> bool:
    path = PurePosixPath(member.filename)
    return name in (member.filename, path.name, path.stem)
