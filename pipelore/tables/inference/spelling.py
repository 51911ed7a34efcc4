"""Cells as text, and the ways in which people spell "missing", "true" and "false"."""

import unicodedata
from collections.abc import Collection
from datetime import datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# These are missing values among numbers, but may well be labels: North America, no garage.
MISSING_OR_LABEL = frozenset({"na", "none", "nil", "missing", "-", "--", "\u2013", "\u2014", "."})
MISSING = MISSING_OR_LABEL | {
    *("n/a", "n.a.", "nan", "nat", "null", "(null)", "<na>", "\\n", "?"),
    *("#n/a", "#na", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"),
}
FALSE_AND_TRUE = (
    ("false", "true"),
    ("no", "yes"),
    ("f", "t"),
    ("n", "y"),
    ("falsch", "wahr"),
    ("faux", "vrai"),
    ("falso", "verdadero"),
)
# Unicode's own normalisation would also turn 5² into 52.
NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
# Arrow takes longer to convert a Python value than to work through a short column.
_NO_TEXT, _FALSE = pa.scalar(None, pa.large_string()), pa.scalar(False)


class Percentage(float):
    """A number that a workbook shows as a percentage. Its value is the stored one, such as 0.07."""

    @property
    def points(self) -> float:
        """The number shown, such as 7."""
        return float(f"{self * 100:.15g}")

    def __str__(self) -> str:
        return f"{self.points:.15g}%"


def is_written(cells: pd.Series) -> bool:
    """Whether the cells may be text, rather than being stored as numbers, booleans or times."""
    return cells.dtype.kind not in "biufmM"


def as_text(cells: pd.Series) -> pa.Array:
    """Cells of any dtype as trimmed strings, with null for the blank and the missing."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return as_text(cells.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if pd.api.types.is_integer_dtype(cells.dtype):
        return _contiguous(cells).cast(pa.large_string())
    if not isinstance(cells.dtype, pd.StringDtype):
        # Iterating the array keeps a float32 0.1 from being widened to 0.10000000149.
        spelled = [
            None if absent else _spell(cell)
            for cell, absent in zip(cells.array, cells.isna().to_numpy(), strict=True)
        ]
        text = pa.array(spelled, pa.large_string())
    else:
        text = _contiguous(cells).cast(pa.large_string())
    text = pc.utf8_trim_whitespace(text)
    is_filled = pc.binary_length(text).cast(pa.bool_())
    return pc.if_else(is_filled, text, _NO_TEXT) if is_filled.false_count else text


def without(text: pa.Array, spellings: Collection[str] = MISSING) -> pa.Array:
    """`text` with null in place of the given lower-case spellings."""
    found = pc.is_in(pc.ascii_lower(text), _as_array(frozenset(spellings)))
    return pc.if_else(found, _NO_TEXT, text) if found.true_count else text


def missing_spellings(text: pa.Array) -> list[str]:
    """The spellings of "missing" that occur in `text`, as they are written there."""
    found = pc.is_in(pc.ascii_lower(text), _as_array(MISSING))
    return sorted(text.filter(found).unique().to_pylist())


def as_labels(text: pa.Array, digits: int = 0) -> pa.Array:
    """One spelling per label: `2.0` is `2`, and a code gets back the zeros that it has lost."""
    text = pc.replace_substring_regex(text, r"[\s\p{Z}]+", " ")
    if occurs(text, ".0"):
        text = pc.replace_substring_regex(text, r"^(-?(?:0|[1-9]\d*))\.0+$", r"\1")
    if digits:
        text = pc.if_else(pc.ascii_is_decimal(text), pc.utf8_lpad(text, digits, "0"), text)
    if pc.string_is_ascii(text).false_count and matches(text, r".*\p{Mn}.*").any():
        # macOS writes an accent as a character of its own.
        composed = [label and unicodedata.normalize("NFC", label) for label in text.to_pylist()]
        text = pa.array(composed, pa.large_string())
    return text


def narrowed(text: pa.Array) -> pa.Array:
    """Replace the full-width digits and signs of East Asian keyboards with ASCII ones."""
    if not (pc.string_is_ascii(text).false_count and matches(text, ".*[\uff10-\uff19].*").any()):
        return text
    return pa.array([cell and cell.translate(NARROW) for cell in text.to_pylist()], text.type)


def read_truths(text: pa.Array) -> np.ndarray:
    """0 or 1 for each word that means false or true, and NaN for any other."""
    words = pa.array([word for pair in FALSE_AND_TRUE for word in pair], pa.large_string())
    return as_floats(pc.index_in(pc.ascii_lower(text), words)) % 2


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match `pattern` from end to end."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$")
    return (found.fill_null(_FALSE) if found.null_count else found).to_numpy(zero_copy_only=False)


def occurs(text: pa.Array, part: str) -> bool:
    """Whether any cell contains `part`."""
    return pc.match_substring(text, part).true_count > 0


def as_floats(values: pa.Array) -> np.ndarray:
    """Numbers or plainly written numerals as float64, with NaN for null."""
    return values.cast(pa.float64()).to_numpy(zero_copy_only=False)


@lru_cache(maxsize=64)
def _as_array(spellings: frozenset[str]) -> pa.Array:
    return pa.array(list(spellings), pa.large_string())


def _contiguous(cells: pd.Series) -> pa.Array:
    array = pa.array(cells.array if isinstance(cells.dtype, pd.StringDtype) else cells)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _spell(cell: object) -> str:
    if isinstance(cell, Percentage):
        return str(cell)
    if (
        isinstance(cell, float | np.floating)
        and float(cell).is_integer()
        and abs(float(cell)) < 2**53
    ):
        return str(int(cell))
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    text = str(cell)
    # Text that was decoded with "surrogateescape" has halves of characters, which Arrow refuses.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
