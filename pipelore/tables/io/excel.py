"""The tabs of an Excel file, as openpyxl reads `.xlsx` and calamine reads `.xls`."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime
from functools import cache, partial
from typing import IO, Any

from pipelore.errors import PipeloreError
from pipelore.tables.inference.spelling import Percentage
from pipelore.tables.io.layout import Row
from pipelore.tables.io.limits import check_bytes
from pipelore.tables.io.workbook import Range, Tab

_ZERO_PADDED = re.compile("00+")
_PERCENTAGE = re.compile(r'[^"\\]*%.*')  # a quoted or escaped % is only a label
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)""")
_BLOCK = 1 << 20


@contextmanager
def xlsx_tabs(stream: IO[bytes], name: str) -> Iterator[list[Tab]]:
    """The tabs, whose cells are as Excel last computed them."""
    from openpyxl.reader.excel import ExcelReader

    with zipfile.ZipFile(stream) as archive:
        check_bytes(name, sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings():
        # It warns of styles and extensions that it would lose if it saved the workbook.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        reader = ExcelReader(stream, read_only=True, data_only=True)
        reader.read()
        members = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        with closing(reader.wb) as book:
            yield [
                Tab(
                    sheet.title,
                    sheet.sheet_state == "visible",
                    partial(_xlsx_rows, sheet),
                    partial(_xlsx_ranges, reader.archive, members[sheet.title]),
                )
                for sheet in book.worksheets
            ]


@contextmanager
def xls_tabs(stream: IO[bytes], name: str) -> Iterator[list[Tab]]:
    """The tabs of a workbook in the format of Excel 97 to 2003."""
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        sheet_of = cache(book.get_sheet_by_name)
        yield [
            Tab(
                each.name,
                each.visible == calamine.SheetVisibleEnum.Visible,
                partial(lambda title: _xls_rows(sheet_of(title)), each.name),
                partial(lambda title: _xls_ranges(sheet_of(title)), each.name),
            )
            for each in book.sheets_metadata
            if each.typ == calamine.SheetTypeEnum.WorkSheet
        ]
    except calamine.PasswordError:
        raise PipeloreError(f"{name} is protected by a password. Save it without one.") from None
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's, which no module exports
            raise
        raise ValueError(str(error)) from error


def _xlsx_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a size that cuts the table short
    for cells in sheet.iter_rows():
        yield [_xlsx_value(cell) for cell in cells]


def _xlsx_value(cell: Any) -> object:
    value = cell.value
    # Excel keeps the postcode 01234 as the number 1234 in the format 00000.
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if type(value) in (int, float) and _PERCENTAGE.fullmatch(cell.number_format):
        return Percentage(value)
    return "" if value is None else value


def _xlsx_ranges(archive: zipfile.ZipFile, member: str) -> Iterator[Range]:
    """The merged ranges, which openpyxl gives only if it holds every cell in memory."""
    from openpyxl.utils import range_boundaries

    rest = b""
    with archive.open(member) as sheet:
        while block := sheet.read(_BLOCK):
            whole, start, rest = (rest + block).rpartition(b"<")
            rest = start + rest[:100]
            for reference in _MERGED.findall(whole):
                left, top, right, bottom = range_boundaries(reference.decode())
                yield Range(top, bottom, left - 1, right - 1)


def _xls_rows(sheet: Any) -> Iterator[Row]:
    for cells in sheet.to_python(skip_empty_area=False):
        yield [_xls_value(cell) for cell in cells]


def _xls_value(value: object) -> object:
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return datetime(value.year, value.month, value.day) if type(value) is date else value


def _xls_ranges(sheet: Any) -> Iterator[Range]:
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        yield Range(top + 1, bottom + 1, left, right)
