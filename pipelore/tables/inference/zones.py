"""Detect a mix of times with a time zone, which become UTC, and times without one."""

from collections.abc import Iterator, Sequence

import pandas as pd

from pipelore.tables.columns import Column, pick_columns
from pipelore.tables.inference.decision import columns_named
from pipelore.tables.inference.spelling import as_text, matches, without

_ZONED = r"(?i).*\d:\d\d[\d:.]*\p{Zs}?(?:[ap]\.?m\.?)? ?(?:Z|UTC|GMT|[-+]\d\d).*"
_SCREENED_CELLS = 1_000


def is_zoned(cells: pd.Series) -> bool | None:
    """Whether these moments are given with an offset or a time zone. None if all are missing."""
    present = cells.dropna()
    if cells.dtype.kind == "M":
        return None if present.empty else getattr(present.iloc[0], "tzinfo", None) is not None
    text = without(as_text(present.iloc[:: 1 + len(present) // _SCREENED_CELLS])).drop_null()
    return bool(matches(text, _ZONED).any()) if len(text) else None


def zone_notices(columns: Sequence[Column], cells: pd.DataFrame) -> Iterator[str]:
    """Notices for date columns that have gained or lost their time zone since training."""
    dates = [column for column in columns if column.kind == "date"]
    has_zones = {each: is_zoned(pick_columns([each.name], cells)[each.name]) for each in dates}
    if lost := [each.name for each in dates if each.is_zoned and has_zones[each] is False]:
        yield (
            f"In {columns_named(lost)}, times had time zones in training and have none here, so "
            "they are taken to be UTC. If they are local, add their offsets."
        )
    if gained := [each.name for each in dates if has_zones[each] and not each.is_zoned]:
        yield (
            f"In {columns_named(gained)}, times had no time zones in training, and here they are "
            "converted to UTC. If training's were local, remove the offsets."
        )
