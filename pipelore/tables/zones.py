"""Times with an offset become UTC and others stay as they are, so tables must not mix the two."""

from collections.abc import Iterator, Sequence

import pandas as pd

from pipelore.tables.columns import Column, pick_columns
from pipelore.tables.spelling import as_text, matches, without

_ZONED = r"(?i).*\d:\d\d[\d:.]*\p{Zs}?(?:[ap]\.?m\.?)? ?(?:Z|UTC|GMT|[-+]\d\d).*"
_SCREENED_CELLS = 1_000


def is_zoned(cells: pd.Series) -> bool | None:
    """Whether these moments are given with an offset or a time zone. None if all are missing."""
    present = cells.dropna()
    if cells.dtype.kind == "M":
        return None if present.empty else cells.dt.tz is not None
    text = without(as_text(present.iloc[:: 1 + len(present) // _SCREENED_CELLS])).drop_null()
    return bool(matches(text, _ZONED).any()) if len(text) else None


def zone_notices(columns: Sequence[Column], cells: pd.DataFrame) -> Iterator[str]:
    """For each date that has time zones in `cells` but had none in training, or the reverse."""
    for column in (each for each in columns if each.kind == "date"):
        has_zones = is_zoned(pick_columns([column.name], cells)[column.name])
        if column.is_zoned and has_zones is False:
            yield (
                f"Column {column.name!r} had time zones in training and has none here, so its "
                "times are taken to be UTC. If they are local, add their offsets."
            )
        elif has_zones and not column.is_zoned:
            yield (
                f"Column {column.name!r} had no time zones in training, and here its times are "
                "converted to UTC. If training's were local, remove the offsets."
            )
