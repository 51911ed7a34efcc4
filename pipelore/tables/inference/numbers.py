"""Numbers as people write them: `1,234.5`, `1.234,5 €`, `(12)`, `7%`, `12K`, `13:30` as hours."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.inference.spelling import as_floats, matches, occurs

Percent = Literal["", "percentages", "fractions", "unknown"]

MAGNITUDES = {
    **dict.fromkeys(("k", "thousand"), 3),
    **dict.fromkeys(("m", "mm", "mn", "mio", "mil", "million"), 6),
    **dict.fromkeys(("b", "bn", "mrd", "billion"), 9),
    **dict.fromkeys(("t", "tn", "trillion"), 12),
}
"""Suffixes in lower case, and their powers of ten."""
ANY_SUFFIX = f"(?i:{'|'.join(sorted(MAGNITUDES, key=len, reverse=True))})"
CLEAR_SUFFIX = "(?i:thousand|[mb]illion|trillion|[mb]n|k)|M|B"  # `m` and `t` may be units

_GAP = r"[\p{Zs}'\x{2019}]"
CURRENCY = r"(?:(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł)"
_MINUS = r"[-\x{2212}\x{2013}]"
_SIGN = rf"(?:\+|{_MINUS})"
_CLOCK = (
    r"(?i)^(?:(?P<days>\d+) days?,? )?(?P<hours>\d{1,2}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?\p{Zs}?(?:(?P<half>[ap])\.?m\.?)?$"
)
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d\s?((?:°|[^\W\d_])(?:/|[^\W\d_]){0,9})")
_SCREENED_CELLS = 100


class Scale(NamedTuple):
    """What the signs after a number do to it. By default `7%` is 7, and `12K` is no number."""

    divides_percent: bool = False
    suffixes: str = ""
    """A pattern of those `MAGNITUDES` that are read."""


AS_WRITTEN = Scale()


def read_plain(text: pa.Array) -> np.ndarray | None:
    """The numbers, if every cell is written as a program writes one and can mean nothing else."""
    try:
        # A cast that fails is slow, so most columns of words are turned away on their first cells.
        as_floats(text[:_SCREENED_CELLS])
        values = as_floats(text)
    except pa.ArrowInvalid:
        return None
    is_decimal = r"-?(?:0|\d{4,})?\.\d+|.*\.(?:\d{0,2}|\d{4,})"
    if matches(text[:_SCREENED_CELLS], is_decimal).any() or not occurs(text, "."):
        return values
    return None


def read_numerals(text: pa.Array, notation: str, scale: Scale = AS_WRITTEN) -> np.ndarray:
    """Each cell's value in `notation` (point, comma or clock), or NaN if it has none there."""
    if notation == "clock":
        return read_clock(text)
    powers = np.where(scale.divides_percent & matches(text, ".*%.*"), -2, 0)
    if scale.suffixes:
        text, powers = _without_suffixes(text, scale.suffixes, powers)
    decimal, thousands = (r"\.", ",") if notation == "point" else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{thousands}|{_GAP})\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if notation == "point" else ""
    digits = rf"(?:(?:\d+|{grouped}{lakhs})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][-+]?\d+)?"
    before, after = rf"(?:{CURRENCY}{_GAP}?)?", rf"(?:{_GAP}?(?:{CURRENCY}|%))?"
    amount = before + digits + after
    positive = matches(text, rf"\+?{amount}")
    negatives = (
        rf"{_MINUS}{amount}",
        rf"{before}(?:{_MINUS}{digits}|{digits}{_MINUS}){after}",
        rf"{before}\({amount}\){after}",
    )
    negative = matches(text, "|".join(negatives))
    bare = pc.if_else(positive | negative, text, None)
    bare = pc.replace_substring_regex(bare, rf"{CURRENCY}|{_GAP}|{thousands}|[%()]", "")
    bare = pc.replace_substring_regex(bare, rf"^{_SIGN}|{_MINUS}$", "")
    values = _shifted(pc.replace_substring(bare, ",", "."), powers)
    values = np.where(matches(text, rf"(?i){_SIGN}?inf(?:inity)?"), np.inf, values)
    return np.where(negative, -values, values)


def _without_suffixes(
    text: pa.Array, suffixes: str, powers: np.ndarray
) -> tuple[pa.Array, np.ndarray]:
    after = rf"(?P<after>[^\pL\d%]*| {CURRENCY})"
    pattern = rf"^(?P<before>.*\d){_GAP}?(?P<suffix>{suffixes})\.?{after}$"
    _, suffix, _ = pc.extract_regex(text, pattern).flatten()
    places = pc.index_in(pc.ascii_lower(suffix), pa.array(list(MAGNITUDES), suffix.type))
    added = np.array([*MAGNITUDES.values(), 0])[places.fill_null(-1).to_numpy()]
    return pc.replace_substring_regex(text, pattern, r"\1\3"), powers + added


def _shifted(numerals: pa.Array, powers: np.ndarray) -> np.ndarray:
    """Multiply by ten to the `powers` in the text, since 5.9 / 100 is not exactly 0.059."""
    if not powers.any():
        return as_floats(numerals)
    has_exponent = matches(numerals, ".*[eE].*")
    exponents = pa.array(powers).cast(numerals.type)
    joined = pc.binary_join_element_wise(numerals, exponents, pa.scalar("e", numerals.type))
    values = as_floats(pc.if_else(has_exponent, numerals, joined))
    with np.errstate(over="ignore"):
        return np.where(has_exponent, values * 10.0**powers, values)


def shared_unit(text: pa.Array, fewest: int) -> str:
    """The word, such as `kg`, that follows each of `fewest` or more different numbers, or ""."""
    amounts = text.drop_null().unique()
    if len(amounts) < fewest:
        return ""
    units = {found[1] if (found := _WITH_UNIT.fullmatch(a)) else "" for a in amounts.to_pylist()}
    return units.pop() if len(units) == 1 else ""


def without_unit(text: pa.Array, unit: str) -> pa.Array:
    """`text` without `unit` at the end of its cells."""
    return pc.replace_substring_regex(text, rf"\p{{Zs}}?\Q{unit}\E$", "") if unit else text


def unit_signs(text: pa.Array) -> list[str]:
    """The currency and percent signs on these numbers."""
    if not pc.match_substring_regex(text, r"[^-\d.]").true_count:
        return []
    is_signed = matches(text, rf".*(?:{CURRENCY}|%).*")
    [found] = pc.extract_regex(text.filter(is_signed), rf"(?P<sign>{CURRENCY}|%)").flatten()
    return sorted(found.unique().to_pylist())


def read_clock(text: pa.Array) -> np.ndarray:
    """Times of day and durations in hours, so that `1:30 pm` is 13.5; NaN for anything else."""
    *numerals, half = pc.extract_regex(text, _CLOCK).flatten()
    days, hours, minutes, seconds = (as_floats(pc.utf8_lpad(part, 1, "0")) for part in numerals)
    hours = np.where(matches(half, ".+"), hours % 12 + 12 * matches(half, "[pP]"), hours)
    return 24 * days + hours + minutes / 60 + seconds / 3600
