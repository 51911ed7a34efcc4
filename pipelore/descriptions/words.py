"""The words by which a text is compared with the names of columns and of tasks."""

import re
from functools import lru_cache

FUNCTION_WORDS = frozenset(
    """
    a an the this that these those each every any all some both either its it their they them your
    you our we my me i his her he she there here which who whom whose what whether if when where why
    how is are was were be been being am will would shall should can could may might must do does
    did has have had not no nor never and or but so than then as of in on upon at by for from to
    with within without into over under between about after before during per via through using
    based given also only just very please
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*|\d+")
_ENDINGS = (
    "ations",
    "ation",
    "ings",
    "ing",
    "ions",
    "ion",
    "ers",
    "er",
    "ed",
    "al",
    "es",
    "s",
    "e",
)
_SHORTEST_STEM = 4


def words_in(text: str) -> list[str]:
    """Its words in lower case. Those of `SalePrice` and `sale_price` are the same."""
    return [word.casefold() for word in _WORD.findall(text)]


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """The word without an English ending, so that "survive" meets "survived" and "survival"."""
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    if len(word) == _SHORTEST_STEM and word.endswith("s") and not word.endswith("ss"):
        return word[:-1]
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM:
            word = word.removesuffix(ending)
            break
    return re.sub(r"(?<=..)([^\W\d])\1$", r"\1", word)  # as in "cancelled"


def stems_in(text: str) -> list[str]:
    """The stems of the words that carry its meaning."""
    return [stem(word) for word in words_in(text) if word not in FUNCTION_WORDS]
