"""Tell measurements from codes and row numbers, and categories from prose and keys."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.columns import Kind
from pipelore.tables.inference.spelling import as_text, is_written, matches

# In fewer rows than this, any column may be unique by chance.
_FEWEST_UNIQUE = 20
_NEAR_UNIQUE = 0.95
_LEAST_FILLED = 0.95  # of the cells of a numeric identifier
_PROSE_WORDS = 5
_MOST_PROSE_CATEGORIES = 100
_PHRASE_WORDS, _FEWEST_PHRASES = 2.5, 500
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "identifier", "rowid", "rownames", "idx"}
_PADDED_SHARE = 0.1
_CODE_NAME = re.compile(r"\bzip|postal|phone|(?:code|\b(?:id|plz|fips|sku|ean|isbn|account))$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WORD_BREAK = r"[;|] ?| "  # lists of tags are often written without spaces
_UNSPACED_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]{2}|[\p{Thai}\p{Lao}\p{Khmer}]{4}"


def kind_of_numbers(name: str, values: np.ndarray) -> Kind:
    """Boolean for zeros and ones, identifier for a row counter or a key, otherwise numeric."""
    present = values[~np.isnan(values)]
    if not len(present) or (present != np.floor(present)).any():
        return "numeric"
    if (present.min(), present.max()) == (0, 1):
        return "boolean"
    if len(present) < _LEAST_FILLED * len(values):
        return "numeric"
    # A counter starts at 0 or 1, which keeps out years and most other evenly spaced measurements.
    is_counter = len(present) >= _FEWEST_UNIQUE and present[0] in (0, 1) and _counts_up(values)
    is_key = is_named_like_key(name) and len(np.unique(present)) == len(present)
    return "identifier" if is_counter or is_key else "numeric"


def kind_of_labels(name: str, labels: pa.Array) -> Kind:
    """Text for prose and names, identifier for codes that hardly repeat, otherwise categorical."""
    present = labels.drop_null()
    distinct = present.unique()
    if len(distinct) < 2:
        return "categorical"
    share = len(distinct) / len(present)
    if share == 1 and is_named_like_key(name):
        return "identifier"
    words = _word_counts(distinct)
    is_varied = len(distinct) >= _FEWEST_UNIQUE and share >= 0.5
    if words.mean() >= _PROSE_WORDS and (is_varied or len(distinct) > _MOST_PROSE_CATEGORIES):
        return "text"
    # Titles and queries: most are seen once, so only their words say anything of a new row.
    if words.mean() >= _PHRASE_WORDS and is_varied and len(distinct) >= _FEWEST_PHRASES:
        return "text"
    if not is_varied or share < _NEAR_UNIQUE or matches(distinct, r"\d+").all():
        return "categorical"
    return "text" if (words > 1).mean() > 1 - _NEAR_UNIQUE else "identifier"


def are_codes(name: str, cells: pd.Series, values: np.ndarray) -> bool:
    """Whether these digits are labels: padded with zeros by design, or too long for a float."""
    present = values[~np.isnan(values)]
    is_long = cells.dtype.kind != "f" and (np.abs(present) >= 2**53).any()
    if not (is_written(cells) or is_long) or (present != np.floor(present)).any():
        return False
    text = as_text(cells).filter(~np.isnan(values))
    if is_long and matches(text, r"-?\d{16,}").any():
        return True
    if not (padded := zero_padded(text).sum()):
        return False
    if padded >= _PADDED_SHARE * len(text) or _CODE_NAME.search(" ".join(words_of(name))):
        return True
    # Few postcodes may begin with a zero, but then all have one length, and they tend to repeat.
    lengths = pc.binary_length(text).to_numpy()
    width = np.median(lengths)
    repeat = width > 3 and len(np.unique(present)) <= len(present) / 2
    return bool((lengths == width).mean() >= _NEAR_UNIQUE and (padded > 2 or repeat))


def zero_padded(text: pa.Array) -> np.ndarray:
    """Which cells are digits with a leading zero."""
    return matches(text, r"0\d+")


def may_be_compact_dates(values: np.ndarray) -> bool:
    """Whether these look like 20240131, in enough variety to rule out chance."""
    return _lie_between(values, 1900_00_00, 2100_00_00) and len(np.unique(values)) >= 5


def may_be_serials(name: str, values: np.ndarray) -> bool:
    """Whether these could be a spreadsheet's day numbers: for 2000 to 2035, or as the name says."""
    if "date" in words_of(name):
        return _lie_between(values, 20_000, 60_000)
    return _lie_between(values, 36_525, 49_675) and len(np.unique(values)) >= 5


def _word_counts(labels: pa.Array) -> np.ndarray:
    spaced = pc.count_substring_regex(labels, _WORD_BREAK).to_numpy() + 1
    if not pc.string_is_ascii(labels).false_count:
        return spaced
    return np.maximum(spaced, pc.count_substring_regex(labels, _UNSPACED_WORD).to_numpy())


def _lie_between(values: np.ndarray, low: float, high: float) -> bool:
    return bool(low < np.fmin.reduce(values) and np.fmax.reduce(values) < high)


def _counts_up(values: np.ndarray) -> bool:
    """Whether they rise by one in each row. A blank row may or may not have been counted."""
    rows = np.flatnonzero(~np.isnan(values))
    steps = np.diff(values[rows])
    return bool(((steps >= 1) & (steps <= np.diff(rows))).all())


def words_of(name: str) -> list[str]:
    """The words of a column's name, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def is_named_like_key(name: str) -> bool:
    """Whether the name is like `id`, `orderId` or `row_key`."""
    words = words_of(name)
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id")
