"""Describe a column by the shape of its values and its relation to the target, with no cell."""

import math

import numpy as np
import pyarrow.compute as pc

from pipelore.features.binning import BINS, bins_of
from pipelore.features.concepts import concepts_of
from pipelore.features.expressions import Strings
from pipelore.features.results import ColumnProfile
from pipelore.features.training_rows import TrainingRows

SHAPE_FIELDS = (
    *("distinct", "unique", "commonest", "missing", "relation", "trend"),
    *("whole", "negative", "zero", "skew", "magnitude", "years", "epoch"),
    *("length", "words", "digits", "lists"),
)
_STRINGS_SAMPLED, _BINS_FOR_RELATION = 200, 8
_EPOCH_SECONDS = 3e8, 3e9
_LARGEST = 1e300  # sums of larger numbers overflow


def profile_of(
    name: str,
    kind: str,
    values: np.ndarray | Strings,
    rows: TrainingRows,
    recipe: str | None = None,
) -> ColumnProfile:
    times = rows.times
    shape = dict.fromkeys(SHAPE_FIELDS, 0.0)
    if isinstance(values, Strings):
        levels, counts = values.codes + 1, np.bincount(values.codes[values.codes >= 0])
        shape |= _of_strings(values)
    else:
        present = values[~np.isnan(values)]
        levels = bins_of(values, values) // (BINS // _BINS_FOR_RELATION)
        counts = np.unique(present, return_counts=True)[1]
        shape |= _of_numbers(present) if len(present) else {}
    distinct, filled = int(np.count_nonzero(counts)), max(1, counts.sum())
    shape |= {
        "distinct": math.log(max(1, distinct)),
        "unique": distinct / filled,
        "commonest": counts.max(initial=0) / filled,
        "missing": 1 - counts.sum() / len(levels),
        "relation": _explained(levels, rows.centred_targets),
        "trend": 0 if times is None else _explained(levels, (times - times.mean())[None]),
    }
    rounded = {field: round(float(value), 2) for field, value in shape.items()}
    return ColumnProfile(
        name=name,
        kind=kind,
        shape={field: value for field, value in rounded.items() if value},
        concepts=concepts_of(name, kind, shape),
        recipe=recipe,
    )


def _explained(levels: np.ndarray, centred: np.ndarray) -> float:
    """The correlation ratio, adjusted for the number of levels."""
    counts = np.bincount(levels)
    between = sum((np.bincount(levels, each) ** 2 / counts.clip(1)).sum() for each in centred)
    rows, used = len(levels), int(np.count_nonzero(counts))
    unexplained = 1 - between / ((centred**2).sum() or 1)
    # Rows that are alone in their level say nothing, so many levels are doubted further.
    adjusted = (1 - unexplained * (rows - 1) / max(1, rows - used)) * (1 - used / rows)
    return math.sqrt(max(0.0, adjusted))


def _of_numbers(present: np.ndarray) -> dict[str, float]:
    low, median, high = np.quantile(present.clip(-_LARGEST, _LARGEST), [0.05, 0.5, 0.95])
    whole = float(np.mean(present % 1 == 0))
    seconds = median if median < _EPOCH_SECONDS[1] else median / 1_000
    return {
        "whole": whole,
        "negative": float(np.mean(present < 0)),
        "zero": float(np.mean(present == 0)),
        "skew": (high + low - 2 * median) / (high - low or 1),
        "magnitude": round(math.log10(max(abs(low), abs(high)) or 1), 1),
        "years": whole == 1 and low > 1_800 and high < 2_100,
        "epoch": whole == 1 and _EPOCH_SECONDS[0] < seconds < _EPOCH_SECONDS[1] and high < 2 * low,
    }


def _of_strings(strings: Strings) -> dict[str, float]:
    sample = strings.distinct[:_STRINGS_SAMPLED]
    if not len(sample):
        return {}
    return {
        "length": math.log1p(pc.mean(pc.utf8_length(sample)).as_py()),
        "words": min(10, pc.mean(pc.count_substring_regex(sample, r"\S+")).as_py()),
        "digits": pc.mean(pc.match_substring_regex(sample, "[0-9]")).as_py(),
        "lists": pc.mean(pc.match_substring_regex(sample, r"[,;|]")).as_py(),
    }
