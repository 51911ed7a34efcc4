"""Write a frame as CSV that is safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from pipelore.drafts import draft_of
from pipelore.errors import PipeloreError

# Labels such as "-1", "+/-" or "-ve" compute nothing, and must come back as they were.
_FORMULA = re.compile(r"\s*(=.|[-+@].*([(|!]|\w\s*[-+*/&^]\s*\w))", re.DOTALL)
_NUMBER = re.compile(r"\s*[-+][\d.,]+(e[-+]?\d+)?\s*", re.IGNORECASE)
_OTHER_ENDINGS = (".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".arff", ".tsv", ".json", ".gz")


def as_csv(frame: pd.DataFrame) -> bytes:
    """UTF-8, with an apostrophe before any text that a spreadsheet would run as a formula."""
    inert = {
        _inert(name): pd.Series(list(map(_inert, values)), values.index, dtype=object)
        if values.dtype.kind == "O"
        else values
        for name, values in frame.items()
    }
    return pd.DataFrame(inert).to_csv(index=False, lineterminator="\n").encode()


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write all of the file, or leave what was there."""
    if path.suffix.lower() in _OTHER_ENDINGS:
        raise PipeloreError(f"The table is written as plain CSV. Name a .csv file, not {path}.")
    try:
        if path.is_char_device() or path.is_fifo():
            path.write_bytes(as_csv(frame))
            return
        with draft_of(path.resolve()) as draft:
            draft.write_bytes(as_csv(frame))
    except OSError as error:
        raise PipeloreError(
            f"Cannot write {path}: {error.strerror}. Name a file in a writable folder."
        ) from error


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
