"""Match the ways in which code takes a string apart with the recipes that do."""

import re
from collections.abc import Callable

from pipelore.ingest.code.values import Term

_BETWEEN_ITEMS = (",", ";", "|")
_PARTS = {0: "first_part", 1: "second_part", -1: "last_part"}
_ITEMS = {0: "first_item", -1: "last_item"}
# What a regular expression of the user's has in it, if it extracts what a recipe does.
_EXTRACTED = {
    "title": re.compile(r"(?:a-z|\\w|\.\*|\^[.,]).*\\\."),
    "bracketed": re.compile(r"\\\("),
    "first_number": re.compile(r"^\^?\(?(?:\\d|\[0-9\]|\[\\d\.\])\+[\\d.?*+]*\)?$"),
    "letters": re.compile(r"^\^?\(\[[A-Za-z-]+\]\+?\)$"),
}


def matching(made: Term, cleaned: Callable[[Term], Term]) -> tuple[str, Term] | None:
    """A recipe's name and the string that it reads."""
    if not made.arguments or not isinstance(made.arguments[0], Term | str):
        return None
    match made.operation, made.arguments:
        case "extract", [Term() as text, str(pattern), *_]:
            return _by_pattern(pattern, text)
        case "search" | "findall" | "match", [str(pattern), Term() as text]:
            return _by_pattern(pattern, text)
        case "count", [Term() as text, str(separator)] if separator in _BETWEEN_ITEMS:
            return "item_count", text
        case "slice", [Term() as text, None, 3]:
            return "prefix", text
        case "slice", [Term() as text, -3, None]:
            return "suffix", text
        case "slice", [Term() as text, None, 1]:
            return "letters", text
        case "len", [Term() as inner]:
            if (split := _split(cleaned(inner))) is None:
                return "length", inner
            return "item_count" if split[1] in _BETWEEN_ITEMS else "word_count", split[0]
        case "item", [Term() as inner, int(place)]:
            if (split := _split(inner := cleaned(inner))) is None:
                if inner.operation in ("extract", "findall"):
                    return matching(inner, cleaned)
                return ("letters", inner) if place == 0 else None
            text, separator = split
            match cleaned(text):  # as in "Smith, Mr. John"
                case Term("item", [Term("split", [whole, *_]), 1 | -1]) if (separator, place) == (
                    ".",
                    0,
                ):
                    return "title", whole
                case Term("item", [Term("split", [whole, ".", *_]), 0]) if place in (1, -1):
                    return "title", whole
            recipe = (_ITEMS if separator in _BETWEEN_ITEMS else _PARTS).get(place)
            return (recipe, text) if recipe else None
    return None


def _split(made: Term) -> tuple[Term, str] | None:
    """The string that is split, and its separator without the spaces around it."""
    if made.operation not in ("split", "rsplit") or not isinstance(made.arguments[0], Term):
        return None
    separator = made.arguments[1] if len(made.arguments) > 1 else None
    return made.arguments[0], separator.strip() if isinstance(separator, str) else ""


def _by_pattern(pattern: str, text: Term) -> tuple[str, Term] | None:
    return next(
        ((name, text) for name, mark in _EXTRACTED.items() if mark.search(pattern[:200])), None
    )
