"""Decide on which scale a column's numbers are: what `7%` and `12.5K` stand for there."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.inference.numbers import CURRENCY, MAGNITUDES, Percent, read_numerals
from pipelore.tables.inference.roles import words_of
from pipelore.tables.inference.spelling import as_text, is_written, matches, narrowed, without

_FEWEST_AMOUNTS = 10  # fewer, such as the races `5K` and `10K`, are labels
_WORDS = ("thousand", "million", "billion", "trillion", "mio", "mrd")
_MAY_BE_SUFFIXED = rf"(?is).*\d.?(?:{'|'.join(MAGNITUDES)}).*"
_SUFFIXED = (
    rf"(?i)^[^\pL]*(?:{CURRENCY})?[^\pL]*\d\p{{Zs}}?(?P<suffix>\pL+)[^\pL\d]*(?:{CURRENCY})?$"
)


def has_magnitudes(name: str, cells: pd.Series, fewest: int = _FEWEST_AMOUNTS) -> bool:
    """Whether letters after the numbers mean thousands, millions and so on.

    They could also be units, as in `5m` and `300 K`, or parts of labels, as in `12B`.
    """
    if not is_written(cells) or {"temp", "temperature", "kelvin"} & set(words_of(name)):
        return False
    amounts = without(narrowed(as_text(cells))).drop_null().unique()
    if not matches(amounts, _MAY_BE_SUFFIXED).any():  # spares most labels the costly pattern
        return False
    [letters] = pc.extract_regex(amounts, _SUFFIXED).flatten()
    suffixes = {
        each for each in letters.unique().to_pylist() if each and each.lower() in MAGNITUDES
    }
    if not suffixes:
        return False
    suffixed = amounts.filter(matches(letters, "|".join(suffixes)))
    powers = {MAGNITUDES[each.lower()] for each in suffixes}
    if matches(suffixed, rf".*{CURRENCY}.*").any() or any(
        each.lower() in _WORDS for each in suffixes
    ):
        return True
    if 9 not in powers and _are_lengths(suffixed):
        return False
    has_decimals = matches(suffixed, r".*\d[.,]\d.*").any()
    if len(amounts) < fewest and not (has_decimals or {3, 6} <= powers):
        return False
    is_clear = 3 in powers or {6, 9} <= powers or bool(suffixes & {"M", "bn", "Bn", "mn", "MM"})
    return bool(is_clear or (has_decimals and "B" in suffixes))


def _are_lengths(amounts: pa.Array) -> bool:
    """Whether `m` follows larger numbers than `k` does, as in the races `800m` and `5k`."""
    metres, kilometres = (
        read_numerals(pc.extract_regex(amounts, rf"^(?P<n>[\d.,]+) ?{unit}$").flatten()[0], "point")
        for unit in ("mm?", "[kK]")
    )
    metres = metres[~np.isnan(metres)]
    return bool(len(metres) and np.median(metres) > max(np.fmax.reduce(kilometres), 50))


def percent_cells(cells: pd.Series) -> np.ndarray:
    """Which cells have a percent sign, or a workbook's format that shows one."""
    if not is_written(cells):
        return np.zeros(len(cells), dtype=bool)
    return matches(narrowed(as_text(cells)), ".*%.*")


def percent_reading(points: np.ndarray, is_signed: np.ndarray) -> Percent:
    """How to read a percentage in a column, given its values with `7%` read as 7."""
    sizes = np.abs(points)
    is_telling = np.isfinite(sizes) & (sizes > 0)
    signed, plain = sizes[is_telling & is_signed], sizes[is_telling & ~is_signed]
    if not len(signed) and not (is_signed & (sizes == 0)).any():
        return "fractions" if plain.max(initial=0) <= 1 else "unknown"
    if not len(signed) or not len(plain):
        return "percentages"
    # Beside `7%`, a plain 6 has lost its sign, and a plain 0.06 is a fraction.
    return "" if np.median(plain) > np.median(signed) / 10 else "percentages"
