"""A table's id and default family. Stored graphs hold both, so a change needs `former_id`."""

import hashlib
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from pipelore.identity import content_id
from pipelore.tables.columns import Values
from pipelore.tables.inference.notation import Conventions, read_quantity
from pipelore.tables.inference.spelling import as_text, read_truths, without
from pipelore.tables.names import folded
from pipelore.tables.text_dtype import TEXT_DTYPE

_SCREENED_LABELS = 20
_LARGEST_EXACT_IN_SINGLE, _LARGEST_EXACT_IN_DOUBLE = 2**24, 2**53
_NEGLIGIBLE_ROUNDING = 1e-4  # of a column's standard deviation
_EXACT = "+"  # ends the digest of a column that single precision would not tell from others
_SAYS_NOTHING = re.compile(
    r"([a-z]?|col|column|var|variable|att|attr|attribute|feat|feature|field|input|dim|pc|unnamed)"
    r"[\W_]*\d*"
)
_SAYS_ONLY_ITS_ROLE = {"class", "label", "target", "outcome", "response", "output", "id"}


def table_id(digests: Mapping[str, str]) -> str:
    """An id from the names and values of a table, whatever the kinds and column order."""
    return content_id(sorted((folded(name), digest) for name, digest in digests.items()))


def digests_of(frame: pd.DataFrame) -> dict[str, str]:
    """A hash of the values of each column of a parsed frame."""
    return {name: _digest(values) for name, values in _filled_rows(frame).items()}


def former_id(
    frame: pd.DataFrame, digests: Mapping[str, str], former: Mapping[str, Values]
) -> str | None:
    """The id that the first release gave this table, or None if it is today's.

    It hashed every number in single precision, and read the `former` values in some columns.
    """
    changed = [name for name, digest in digests.items() if name in former or _EXACT in digest]
    if not changed:
        return None
    whole = frame.copy(deep=False)
    for name, values in former.items():
        whole[name] = values
    filled = _filled_rows(whole)
    names = changed if len(filled) == len(_filled_rows(frame)) else list(digests)
    old = {**digests, **{name: _digest(filled[name], is_always_single=True) for name in names}}
    return None if old == digests else table_id(old)


def table_family(names: Iterable[str], table_id: str) -> str:
    """An id from the column names alone, or the table's id if they are like `x0`, `x1`, `y`."""
    ordered = sorted(map(folded, names))
    telling = telling_names(ordered)
    # One telling name among numbered ones is just the target's.
    return content_id(ordered) if len(telling) > 1 or telling == ordered else table_id


def telling_names(names: Iterable[str]) -> list[str]:
    """Those of some folded column names that say what the table is about."""
    return [n for n in names if n not in _SAYS_ONLY_ITS_ROLE and not _SAYS_NOTHING.fullmatch(n)]


def _filled_rows(frame: pd.DataFrame) -> pd.DataFrame:
    # Empty rows are dropped from a text file but kept in a frame, and must not part the two.
    return frame.dropna(how="all") if len(frame) and frame.iloc[:, 0].hasnans else frame


def _digest(column: pd.Series, *, is_always_single: bool = False) -> str:
    if column.dtype.kind in "fM":
        return _digest_values(column.to_numpy(), is_always_single)
    codes, distinct = pd.factorize(column)  # numbered by first appearance
    labels = pd.Series(without(as_text(pd.Series(distinct))), dtype=TEXT_DTYPE)
    may_be_values = _values_behind(labels.dropna().head(_SCREENED_LABELS)) is not None
    values = _values_behind(labels) if may_be_values else None
    if values is not None and (is_always_single or not _are_too_long(values)):
        values = pd.api.extensions.take(values, codes, allow_fill=True)
        return _digest_values(values, is_always_single)
    # A label that spells "missing" hashes as missing, since no format can tell the two apart.
    recoded, words = pd.factorize(labels)
    digest = content_id(words.tolist(), _sha256(np.append(recoded, -1)[codes].astype("<i4")))
    return digest if values is None else digest + _EXACT


def _are_too_long(values: np.ndarray) -> bool:
    """Whether labels that spell these numbers may have more digits than a float keeps."""
    if values.dtype.kind != "f":
        return False
    return bool((np.isfinite(values) & (np.abs(values) >= _LARGEST_EXACT_IN_DOUBLE)).any())


def _values_behind(labels: pd.Series) -> np.ndarray | None:
    """The numbers, booleans or dates that the labels spell, so that `--kind` keeps the id."""
    numbers = read_quantity(labels, "numeric", Conventions())
    if not numbers.unread.any():
        return numbers.values
    truths = read_truths(as_text(labels))
    if (np.isnan(truths) == labels.isna()).all():
        return truths
    dates = read_quantity(labels, "date", Conventions())
    return None if dates.unread.any() else dates.values


def _digest_values(values: np.ndarray, is_always_single: bool) -> str:
    if values.dtype.kind == "M":
        return _sha256(values.view(np.int64).astype("<i8"))
    with np.errstate(over="ignore"):
        single = values.astype("<f4") + np.float32(0)  # the sum turns -0.0 into 0.0
    single[~np.isfinite(single)] = np.inf  # NaN has many bit patterns
    if is_always_single or not _loses_too_much(values, single):
        return _sha256(single)
    return _sha256(np.where(np.isfinite(values), values + 0.0, np.inf).astype("<f8")) + _EXACT


def _loses_too_much(values: np.ndarray, single: np.ndarray) -> bool:
    """Whether single precision cannot count in whole units here, or blurs the column's spread.

    Other columns are hashed in single precision, so that a copy in float32 has the same id.
    """
    is_finite = np.isfinite(values)
    values, errors = values[is_finite], np.abs(values[is_finite] - single[is_finite])
    # Even if these values happen to fit, their id must not be the former id of their neighbours.
    if (np.abs(values) > _LARGEST_EXACT_IN_SINGLE).any():
        return True
    return bool(
        errors.any() and np.ptp(values) and errors.max() > _NEGLIGIBLE_ROUNDING * values.std()
    )


def _sha256(values: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()
