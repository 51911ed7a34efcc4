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


def compiled(pattern: str) -> re.Pattern[str]:
    """A pattern that matches in any letter case."""
    return re.compile(pattern, re.IGNORECASE)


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


# Any task's description or file may have these, so they do not say what it is about.
_OF_ANY_TASK = frozenset(
    stems_in(
        "predict forecast estimate classify classification regression model learning machine data "
        "dataset table file csv parquet xlsx train test set sample submission competition row "
        "column feature variable attribute target label class value number score metric evaluate "
        "error mean root squared absolute log loss accuracy precision recall auc roc rmse rmsle "
        "mae probability minute second hour budget latency explainable interpretable more most "
        "other one two use new"
    )
)


def key_words(text: str) -> dict[str, list[str]]:
    """The words that may say what a text is about, each time that they occur, by their stems."""
    found: dict[str, list[str]] = {}
    for word in words_in(text):
        is_word = len(word) > 2 and word.isalpha() and word not in FUNCTION_WORDS
        if is_word and stem(word) not in _OF_ANY_TASK:
            found.setdefault(stem(word), []).append(word)
    return found
