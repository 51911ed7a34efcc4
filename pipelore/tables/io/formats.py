"""The file formats that can be read. Each is one entry of `FORMATS`, with its reader."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import IO

from pipelore.tables.io.arff import read_arff
from pipelore.tables.io.csv import read_delimited
from pipelore.tables.io.decoding import lines_of
from pipelore.tables.io.json_lines import read_json_lines
from pipelore.tables.io.sheet import ReadOptions, Sheet


@dataclass(frozen=True)
class OpenFile:
    """What a reader is given: the unpacked bytes, and what messages call the file."""

    stream: IO[bytes]
    name: str
    options: ReadOptions
    notices: list[str]  # a reader adds what the user should know
    encoding: str = "utf-8"

    def lines(self) -> Iterator[str]:
        """The decoded lines of a text format, from the start on each call."""
        return lines_of(self.stream, self.encoding)


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[OpenFile], Iterable[Sheet]]
    """Gives the unparsed cells as one sheet or, if `options.in_chunks`, maybe as several."""
    endings: tuple[str, ...]
    """The usual endings, which an error message suggests."""
    _: KW_ONLY
    other_endings: tuple[str, ...] = ()
    is_text: bool = False
    first_lines: re.Pattern[str] | None = None
    """Recognises a text format in a file without an ending."""
    signatures: tuple[bytes, ...] = ()
    """The first bytes of a binary format. They overrule the file's ending."""
    shares_signature: bool = False
    """Whether other documents start so too, so that it is not enough under an unknown ending."""


def _csv(file: OpenFile) -> Iterable[Sheet]:
    return read_delimited(file.lines(), file.name, file.options, file.notices)


def _json_lines(file: OpenFile) -> Iterable[Sheet]:
    return read_json_lines(file.lines, file.name, file.options)


def _arff(file: OpenFile) -> Iterable[Sheet]:
    return [read_arff(file.lines(), file.name)]


# The binary readers are imported on use, so that reading CSV does not wait for their libraries.


def _parquet(file: OpenFile) -> Iterable[Sheet]:
    from pipelore.tables.io.parquet import read_parquet

    return read_parquet(file.stream, file.name, file.options)


def _feather(file: OpenFile) -> Iterable[Sheet]:
    from pipelore.tables.io.parquet import read_feather

    return read_feather(file.stream, file.name, file.options)


def _xlsx(file: OpenFile) -> Iterable[Sheet]:
    from pipelore.tables.io.excel import xlsx_tabs
    from pipelore.tables.io.workbook import read_workbook

    with xlsx_tabs(file.stream, file.name) as tabs:
        return [read_workbook(tabs, file.name, file.options, file.notices)]


def _xls(file: OpenFile) -> Iterable[Sheet]:
    from pipelore.tables.io.excel import xls_tabs
    from pipelore.tables.io.workbook import read_workbook

    with xls_tabs(file.stream, file.name) as tabs:
        return [read_workbook(tabs, file.name, file.options, file.notices)]


# Where two formats have an ending, the first gets it.
FORMATS = (
    Format(
        "CSV",
        _csv,
        (".csv", ".tsv"),
        # Without Excel's signature, an .xls file is text that some program has named so.
        other_endings=(".tab", ".txt", ".dat", ".data", ".xls", ""),
        is_text=True,
    ),
    Format(
        "JSON lines",
        _json_lines,
        (".jsonl",),
        other_endings=(".ndjson", ".json"),
        is_text=True,
        first_lines=re.compile(r'\A\s*\{\s*"'),
    ),
    Format("Parquet", _parquet, (".parquet",), other_endings=(".pq",), signatures=(b"PAR1",)),
    Format(
        "Feather",
        _feather,
        (".feather",),
        other_endings=(".arrow", ".ipc"),
        signatures=(b"ARROW1\0", b"FEA1\0", b"\xff\xff\xff\xff"),
    ),
    Format(
        "Excel",
        _xlsx,
        (".xlsx",),
        other_endings=(".xlsm",),
        signatures=(b"PK\x03\x04",),
        shares_signature=True,
    ),
    Format("Excel 97", _xls, (".xls",), signatures=(b"\xd0\xcf\x11\xe0",), shares_signature=True),
    Format("ARFF", _arff, (".arff",), is_text=True, first_lines=re.compile(r"(?im)^@relation\s")),
)


def formats_by_ending() -> dict[str, Format]:
    return {
        ending: form for form in reversed(FORMATS) for ending in form.endings + form.other_endings
    }
