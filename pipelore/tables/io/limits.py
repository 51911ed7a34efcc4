"""The largest table that is read. Past these limits it is refused before it fills the memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from pipelore.errors import TooLargeError


@dataclass(frozen=True, kw_only=True)
class TableLimits:
    bytes: int = 1_000_000_000  # on disk, and once unpacked
    rows: int = 5_000_000
    columns: int = 20_000
    cells: int = 60_000_000
    pictures: int = 1_000_000  # files in a zip
    pixels: int = 10**13  # of all the pictures that a table names


_USUAL = TableLimits()
_IN_FORCE = ContextVar("limits", default=_USUAL)


@contextmanager
def limited_to(limits: TableLimits) -> Iterator[None]:
    """Apply other limits to the tables that this thread reads within the block."""
    token = _IN_FORCE.set(limits)
    try:
        yield
    finally:
        _IN_FORCE.reset(token)


def limits_in_force() -> TableLimits:
    return _IN_FORCE.get()


def most_bytes() -> int:
    return _IN_FORCE.get().bytes


def check_bytes(name: str, size: int) -> None:
    if size > most_bytes():
        raise TooLargeError(
            f"{name} holds more than the limit of {most_bytes():,} bytes, counted unpacked. "
            "Use a sample of its rows."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    limits = _IN_FORCE.get()
    for count, most, what, remedy in (
        (columns, limits.columns, "columns", "Leave some of them out."),
        (rows, limits.rows, "rows", "Use a sample of them."),
        (rows * columns, limits.cells, "cells", "Use a sample of its rows."),
    ):
        if count > most:
            raise TooLargeError(f"{name} has more than the limit of {most:,} {what}. {remedy}")


def check_pictures(name: str, count: int, size: int) -> None:
    """Refuse a zip of pictures with too many files, or too many bytes once they are unpacked."""
    limits = _IN_FORCE.get()
    for found, most, what in (
        (count, limits.pictures, "files"),
        (size, limits.bytes, "bytes, counted unpacked"),
    ):
        if found > most:
            raise TooLargeError(
                f"{name} holds more than the limit of {most:,} {what}. Pack fewer or smaller "
                "files, or run Pipelore on the unpacked folder."
            )


def check_pixels(count: int) -> None:
    if count > (most := _IN_FORCE.get().pixels):
        raise TooLargeError(
            f"The table's pictures have more than the limit of {most:,} pixels in all. Use fewer "
            "or smaller ones."
        )
