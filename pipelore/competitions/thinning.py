"""Keep a random share of the rows of a table that is too large to be held whole."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pipelore.tables.io.limits import TableLimits

_SHARE_OF_THE_LIMITS = 0.5  # which leaves room for labels and the columns of other tables
_SHRINKING = 0.8


def thinned(chunks: Iterable[pd.DataFrame], limits: TableLimits) -> tuple[pd.DataFrame, int]:
    """Rows from all over the table, in their order and well within `limits`, and the count of all.

    Each row draws a number, and is kept while that is below a share that falls as more rows come.
    """
    random, share, count, size = np.random.default_rng(0), 1.0, 0, 0
    kept: list[tuple[pd.DataFrame, np.ndarray]] = []
    for chunk in chunks:
        count, size = count + len(chunk), size + int(chunk.memory_usage(deep=True).sum())
        room = min(limits.rows / count, limits.cells / count / chunk.shape[1], limits.bytes / size)
        draws = random.random(len(chunk))
        kept.append((chunk[draws < share], draws[draws < share]))
        if share > _SHARE_OF_THE_LIMITS * room:
            share = _SHRINKING * _SHARE_OF_THE_LIMITS * room
            kept = [(rows[own < share], own[own < share]) for rows, own in kept]
    return pd.concat([rows for rows, _ in kept], ignore_index=True), count
