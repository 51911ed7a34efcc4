"""Find sentinel values: numbers such as -999 that a table writes for "no reading".

A sentinel has a customary shape and lies apart from the column's real values. The less customary
its shape, the further apart it has to lie.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile

import numpy as np

_LIMITS_OF_INTEGERS = r"3276[78]|65535|214748364[78]|4294967295"
_NINES = r"9{2,}(?:\.9+)?|9{2,}[78]|8{3,}|7{3,}|999\.25"
_CUSTOMARY = re.compile(rf"-?(?:{_NINES}|{_LIMITS_OF_INTEGERS})")
_POSSIBLE = re.compile(r"-(?:[1-9]00+|[1789]|9\.9+|9[78]|88|77)|9[78]")
_FILL_VALUE = 1e20  # and beyond, as netCDF and GIS programs write
_MOST_AT_ONE_END = 4
_FEWEST_REPEATS = 3
_MANY_VALUES = 10


def find_sentinels(columns: Mapping[str, np.ndarray]) -> dict[str, tuple[float, ...]]:
    """For each column, the numbers that mean "missing" there, whether or not it has any yet.

    What one column clearly uses as a sentinel is one in every column far from whose values it lies.
    """
    suspects = {name: values for name, values in columns.items() if _ends_in_a_code(values)}
    found = {name: _sentinels_of(values) for name, values in suspects.items()}
    shared = {code for codes in found.values() for code in codes if abs(code) >= 99}
    for name, values in columns.items() if shared else ():
        real = values[~np.isnan(values) & ~np.isin(values, [*shared, *found.get(name, ())])]
        if len(real) and (low := real.min()) < (high := real.max()):
            found[name] = found.get(name, set()) | {c for c in shared if _is_far(c, low, high)}
    return {name: tuple(sorted(codes)) for name, codes in found.items() if codes}


def is_sentinel(values: np.ndarray, sentinels: tuple[float, ...]) -> np.ndarray:
    """Which values are among `sentinels`, also if they were stored in single precision."""
    if not sentinels:
        return np.zeros(values.shape, dtype=bool)
    with np.errstate(over="ignore"):
        rounded = np.array(sentinels, dtype=np.float32)
    return np.isin(values, [*sentinels, *rounded.tolist()])


def written_sentinel(code: float) -> str:
    """A sentinel as it was written, without the digits that single precision adds."""
    return f"{code:.0f}" if code.is_integer() and abs(code) < _FILL_VALUE else f"{code:.7g}"


def _is_customary(code: float) -> bool:
    return abs(code) >= _FILL_VALUE or bool(_CUSTOMARY.fullmatch(written_sentinel(code)))


def _is_code(value: float) -> bool:
    return _is_customary(value) or bool(_POSSIBLE.fullmatch(written_sentinel(value)))


def _ends_in_a_code(values: np.ndarray) -> bool:
    ends = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return any(map(_is_code, ends))


def _sentinels_of(values: np.ndarray) -> set[float]:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    repeats = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    for lowest in _runs(distinct[:_MOST_AT_ONE_END].tolist(), sign=-1):
        for highest in _runs(distinct[::-1][:_MOST_AT_ONE_END].tolist(), sign=1):
            real = distinct[len(lowest) : len(distinct) - len(highest)]
            codes = [*lowest, *highest]
            if len(real) > 1 and all(_stands_out(code, repeats[code], real) for code in codes):
                return set(codes)
    return set()


def _runs(end: list[float], sign: int) -> Iterator[list[float]]:
    """Each run of codes with which `end` begins, from the longest to the empty one."""
    codes = list(takewhile(lambda value: value * sign > 0 and _is_code(value), end))
    return (codes[:length] for length in range(len(codes), -1, -1))


def _stands_out(code: float, repeats: int, real: np.ndarray) -> bool:
    low, high = float(real[0]), float(real[-1])
    gap, span = max(low - code, code - high), high - low
    is_varied = len(real) >= _MANY_VALUES
    if abs(code) >= _FILL_VALUE:
        return repeats > 1 and abs(code) > 1e9 * max(-low, high)
    if repeats < _FEWEST_REPEATS:
        return _is_customary(code) and abs(code) >= 999 and gap >= 10 * span
    if code > 0:
        return gap >= (2 if is_varied and code >= 999 else 10) * span
    if _is_customary(code):
        return _is_far(code, low, high)
    if gap >= (2 if is_varied else 10) * span:
        return True
    # Otherwise it must be the one negative value, and not merely the next step below the others.
    return is_varied and low >= 0 and gap >= 10 * np.median(np.diff(real[:_MANY_VALUES]))


def _is_far(code: float, low: float, high: float) -> bool:
    return code < 3 * min(low, 0) if code < 0 else code - high >= 2 * (high - low)
