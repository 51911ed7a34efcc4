"""A table's id and default family. Stored graphs depend on these never changing."""

import hashlib
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from pipelore.identity import content_id
from pipelore.tables.names import folded
from pipelore.tables.notation import Habits, read_quantity
from pipelore.tables.spelling import as_text, read_truths, without

_SCREENED_LABELS = 20
_SAYS_NOTHING = re.compile(
    r"([a-z]?|col|column|var|variable|att|attr|attribute|feat|feature|field|input|dim|pc|unnamed)"
    r"[\W_]*\d*"
)
_SAYS_ONLY_ITS_ROLE = {"class", "label", "target", "outcome", "response", "output", "id"}


def table_id(digests: Mapping[str, str]) -> str:
    """An id from the names and values of a table, whatever the kinds and column order."""
    return content_id(sorted((folded(name), digest) for name, digest in digests.items()))


def digests_of(frame: pd.DataFrame) -> dict[str, str]:
    """For each column of a parsed frame."""
    if len(frame) and frame.iloc[:, 0].hasnans:
        # Empty rows are dropped from a text file but kept in a frame, and must not part the two.
        frame = frame.dropna(how="all")
    return {name: _digest(values) for name, values in frame.items()}


def table_family(names: Iterable[str], table_id: str) -> str:
    """An id from the column names alone, or the table's id if they are like `x0`, `x1`, `y`."""
    ordered = sorted(map(folded, names))
    telling = [
        name
        for name in ordered
        if name not in _SAYS_ONLY_ITS_ROLE and not _SAYS_NOTHING.fullmatch(name)
    ]
    # One telling name among numbered ones is just the target's.
    return content_id(ordered) if len(telling) > 1 or telling == ordered else table_id


def _digest(column: pd.Series) -> str:
    if column.dtype.kind in "fM":
        return _digest_values(column.to_numpy())
    codes, distinct = pd.factorize(column)  # numbered by first appearance
    labels = pd.Series(without(as_text(pd.Series(distinct))), dtype="str")
    if _values_behind(labels.dropna().head(_SCREENED_LABELS)) is not None:
        values = _values_behind(labels)
        if values is not None:
            return _digest_values(pd.api.extensions.take(values, codes, allow_fill=True))
    # A label that spells "missing" hashes as missing, since no format can tell the two apart.
    recoded, words = pd.factorize(labels)
    return content_id(words.tolist(), _sha256(np.append(recoded, -1)[codes].astype("<i4")))


def _values_behind(labels: pd.Series) -> np.ndarray | None:
    """The numbers, truths or dates that all the labels spell, so that relabelling keeps the id."""
    numbers = read_quantity(labels, "numeric", Habits())
    if not numbers.unread.any():
        return numbers.values
    truths = read_truths(as_text(labels))
    if (np.isnan(truths) == labels.isna()).all():
        return truths
    dates = read_quantity(labels, "date", Habits())
    return None if dates.unread.any() else dates.values


def _digest_values(values: np.ndarray) -> str:
    if values.dtype.kind == "M":
        return _sha256(values.view(np.int64).astype("<i8"))
    with np.errstate(over="ignore"):
        single = values.astype("<f4") + np.float32(0)  # the sum turns -0.0 into 0.0
    single[~np.isfinite(single)] = np.inf  # NaN has many bit patterns
    return _sha256(single)


def _sha256(values: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()
