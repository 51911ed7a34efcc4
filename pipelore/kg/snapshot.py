"""Snapshots: a graph as gzipped JSON lines, to move it between stores or to share it.

{"format":"pipelore-snapshot","version":2}
{"table":{...}}                              one line per record, under the name of its kind
{"end":{"records":1}}
"""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from pipelore.errors import PipeloreError
from pipelore.kg.gc_pause import gc_paused
from pipelore.kg.kinds import KINDS, SETTING, RecordKind, as_mapping, records_in
from pipelore.kg.records import Batch, Outcome, ScreeningRecord
from pipelore.kg.store import Store
from pipelore.paths import atomic_write, expanded

FORMAT = "pipelore-snapshot"
# Version 2 added screenings. A snapshot without any is written as version 1, which all can read.
FORMAT_VERSION = 2

_OUTCOMES_PER_WRITE, _SCREENINGS_PER_WRITE = 10_000, 100
_LONGEST_HEADER, _LONGEST_LINE = 1024, 200_000_000


class _Header(Struct):
    format: str
    version: int


class _End(Struct):
    records: int


# A line is an object with one key, which names the kind of its value.
_LINE_TYPES = {kind.name: kind.record_type for kind in KINDS} | {"end": _End}
_Line = msgspec.defstruct(
    "_Line",
    [(name, line_type, None) for name, line_type in _LINE_TYPES.items()],
    forbid_unknown_fields=True,
)
_decode_line = msgspec.json.Decoder(_Line).decode


def write_snapshot(batch: Batch, path: str | os.PathLike[str]) -> None:
    """Write `batch` to `path` whole or not at all. The same records give the same bytes."""
    path = expanded(path)
    try:
        with atomic_write(path) as draft, draft.open("xb") as file:
            # No name or time in gzip's header, so that the bytes depend on content alone.
            with gzip.GzipFile(filename="", fileobj=file, mode="wb", mtime=0) as packed:
                packed.writelines(_lines(batch))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise PipeloreError(
            f"Cannot write the snapshot {path}: {error.strerror}. "
            "Name a file in a writable folder with enough free space."
        ) from error


def read_snapshot(path: str | os.PathLike[str]) -> Batch:
    """Read and validate a whole snapshot."""
    with _opened(path) as lines:
        return _read_records(lines, path)


def read_up_to_screenings(path: str | os.PathLike[str]) -> Batch:
    """Read just the records before the first screening, of a snapshot that is known to be whole."""
    with _opened(path) as lines:
        head = takewhile(lambda line: not line.startswith(b'{"screening":'), lines)
        decoded = list(map(_decode_line, head))
    return _batch_of(lambda kind: list(filter(None, map(attrgetter(kind.name), decoded))))


def export_graph(store: Store, path: str | os.PathLike[str]) -> None:
    """Write all of `store` to a snapshot. Others may go on writing to it meanwhile."""
    path = expanded(path)
    if os.path.realpath(path) == store.location:
        raise PipeloreError(f"{path} is the graph itself. Name another file for the snapshot.")
    if not _may_replace(path):
        raise PipeloreError(f"{path} exists and is no snapshot, so it is kept. Name another file.")
    # Each kind is read before those it refers to, so no reference can dangle.
    everything = {kind.plural: getattr(store, kind.plural)() for kind in reversed(KINDS)}
    write_snapshot(Batch(**everything), path)


def merge_batch(
    store: Store,
    batch: Batch,
    *,
    replace: bool = True,
    on_progress: Callable[[int, int], None] | None = None,
) -> None:
    """Write `batch` in parts, calling `on_progress(records done, records in all)`.

    That bounds the memory that a server needs. If it is interrupted, doing it again finishes it.
    """
    done, total = 0, _size(batch)
    for part in _parts(batch):
        store.write(part, replace=replace)
        done += _size(part)
        if on_progress:
            on_progress(done, total)


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[gzip.GzipFile]:
    """The lines after the header."""
    try:
        with gzip.open(expanded(path)) as lines, gc_paused():
            _check_header(lines, path)
            yield lines
    except EOFError as error:
        raise _damaged(path, "it is cut short") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise _damaged(path, "it does not unpack") from error
    except OSError as error:
        raise PipeloreError(
            f"Cannot read the snapshot {path}: {error.strerror}. Check the path."
        ) from error


def _may_replace(path: Path) -> bool:
    try:
        if not (path.is_file() and path.stat().st_size):
            return True
        with gzip.open(path) as lines:
            return _header_of(lines) is not None
    except (OSError, EOFError, zlib.error):
        return False


def _lines(batch: Batch) -> Iterator[bytes]:
    yield msgspec.json.encode(_Header(FORMAT, FORMAT_VERSION if batch.screenings else 1)) + b"\n"
    for kind in KINDS:
        for record in sorted(records_in(batch, kind), key=kind.id_of):
            yield b'{"%b":%b}\n' % (kind.name.encode(), kind.canonical(record))
    yield msgspec.json.encode({"end": _End(_size(batch))}) + b"\n"


def _header_of(lines: gzip.GzipFile) -> _Header | None:
    try:
        header = msgspec.json.decode(lines.readline(_LONGEST_HEADER), type=_Header)
    except (gzip.BadGzipFile, msgspec.DecodeError, UnicodeError):
        return None
    return header if header.format == FORMAT else None


def _check_header(lines: gzip.GzipFile, path: str | os.PathLike[str]) -> None:
    if (header := _header_of(lines)) is None:
        raise PipeloreError(
            f"{path} is not a Pipelore snapshot. Give a file that `pipelore export` wrote."
        )
    if header.version > FORMAT_VERSION:
        raise PipeloreError(
            f"The snapshot {path} was written by a newer Pipelore (its format is version "
            f"{header.version}, and this one reads {FORMAT_VERSION}). Upgrade Pipelore."
        )


def _read_records(lines: gzip.GzipFile, path: str | os.PathLike[str]) -> Batch:
    records: dict[type, list[Any]] = {line_type: [] for line_type in _LINE_TYPES.values()}
    ends = records[_End]
    for number, line in enumerate(iter(lambda: lines.readline(_LONGEST_LINE), b""), start=2):
        if len(line) == _LONGEST_LINE:
            raise _damaged(path, f"line {number} is past the limit of {_LONGEST_LINE:,} bytes")
        if ends:
            raise _damaged(path, f"line {number} comes after the end line")
        try:
            values = structs.astuple(_decode_line(line))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _damaged(path, f"line {number} is not a valid record ({error})") from error
        if not any(values):
            raise _damaged(path, f"line {number} holds no record")
        for record in filter(None, values):
            records[type(record)].append(record)
    if not ends:
        raise _damaged(path, "it is cut short")
    if (count := sum(len(records[kind.record_type]) for kind in KINDS)) != ends[0].records:
        raise _damaged(path, f"it holds {count} records where its end line says {ends[0].records}")
    return _batch_of(lambda kind: records[kind.record_type])


def _batch_of(records_of: Callable[[RecordKind[Any]], list[Any]]) -> Batch:
    lists = {kind.plural: records_of(kind) for kind in KINDS if kind is not SETTING}
    return Batch(**lists, settings=as_mapping(records_of(SETTING)))


def _damaged(path: str | os.PathLike[str], reason: str) -> PipeloreError:
    return PipeloreError(f"The snapshot {path} is damaged: {reason}. Copy or export it again.")


def _parts(batch: Batch) -> Iterator[Batch]:
    """Split `batch` so that, if any reference leads nowhere, the very first write is refused."""
    seen: set[tuple[int, str]] = set()
    first: list[Outcome] = []
    later: list[Outcome] = []
    for outcome in batch.outcomes:
        references = set(enumerate(outcome.key))
        (later if references <= seen else first).append(outcome)
        seen |= references
    tasks, protocols = {each.id for each in batch.tasks}, {each.id for each in batch.protocols}
    sure: list[ScreeningRecord] = []
    unsure: list[ScreeningRecord] = []
    for each in batch.screenings:
        (sure if each.task in tasks and each.protocol in protocols else unsure).append(each)
    yield structs.replace(batch, outcomes=first, screenings=unsure, settings={})
    for start in range(0, len(later), _OUTCOMES_PER_WRITE):
        yield Batch(outcomes=later[start : start + _OUTCOMES_PER_WRITE])
    for start in range(0, len(sure), _SCREENINGS_PER_WRITE):
        yield Batch(screenings=sure[start : start + _SCREENINGS_PER_WRITE])
    # Settings describe the graph as a whole, so they are written last.
    if batch.settings:
        yield Batch(settings=batch.settings)


def _size(batch: Batch) -> int:
    return sum(len(getattr(batch, kind.plural)) for kind in KINDS)
