"""Numbers as people write them: `1,234.5`, `1.234,5 €`, `(12)`, `7%`, and `13:30` as hours."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.spelling import as_floats, matches, occurs

_GAP = r"[\p{Zs}'\x{2019}]"
_CURRENCY = r"(?:(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł)"
_MINUS = r"[-\x{2212}\x{2013}]"
_SIGN = rf"(?:\+|{_MINUS})"
_CLOCK = (
    r"(?i)^(?:(?P<days>\d+) days?,? )?(?P<hours>\d{1,2}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?\p{Zs}?(?:(?P<half>[ap])\.?m\.?)?$"
)
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d\s?((?:°|[^\W\d_])(?:/|[^\W\d_]){0,9})")
_SCREENED_CELLS = 100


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


def read_numerals(text: pa.Array, notation: str) -> np.ndarray:
    """Each cell's value in `notation` (point, comma or clock), or NaN if it has none there."""
    if notation == "clock":
        return read_clock(text)
    decimal, thousands = (r"\.", ",") if notation == "point" else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{thousands}|{_GAP})\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if notation == "point" else ""
    digits = rf"(?:(?:\d+|{grouped}{lakhs})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][-+]?\d+)?"
    before, after = rf"(?:{_CURRENCY}{_GAP}?)?", rf"(?:{_GAP}?(?:{_CURRENCY}|%))?"
    amount = before + digits + after
    positive = matches(text, rf"\+?{amount}")
    negatives = (
        rf"{_MINUS}{amount}",
        rf"{before}(?:{_MINUS}{digits}|{digits}{_MINUS}){after}",
        rf"{before}\({amount}\){after}",
    )
    negative = matches(text, "|".join(negatives))
    bare = pc.if_else(positive | negative, text, None)
    bare = pc.replace_substring_regex(bare, rf"{_CURRENCY}|{_GAP}|{thousands}|[%()]", "")
    bare = pc.replace_substring_regex(bare, rf"^{_SIGN}|{_MINUS}$", "")
    values = as_floats(pc.replace_substring(bare, ",", "."))
    values = np.where(matches(text, rf"(?i){_SIGN}?inf(?:inity)?"), np.inf, values)
    return np.where(negative, -values, values)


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
    """The currency and percent signs on these numbers. Beside a %, having no sign counts too."""
    if not pc.match_substring_regex(text, r"[^-\d.]").true_count:
        return []
    is_signed = matches(text, rf".*(?:{_CURRENCY}|%).*")
    [found] = pc.extract_regex(text.filter(is_signed), rf"(?P<sign>{_CURRENCY}|%)").flatten()
    signs = sorted(found.unique().to_pylist())
    if signs == ["%"] and matches(text, r"[^%]*[1-9][^%]*").any():
        signs.append("plain numbers")
    return signs


def read_clock(text: pa.Array) -> np.ndarray:
    """Times of day and durations in hours, so that `1:30 pm` is 13.5; NaN for anything else."""
    *numerals, half = pc.extract_regex(text, _CLOCK).flatten()
    days, hours, minutes, seconds = (as_floats(pc.utf8_lpad(part, 1, "0")) for part in numerals)
    hours = np.where(matches(half, ".+"), hours % 12 + 12 * matches(half, "[pP]"), hours)
    return 24 * days + hours + minutes / 60 + seconds / 3600
