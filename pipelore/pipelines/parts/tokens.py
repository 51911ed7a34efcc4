"""Count the word and character n-grams of texts, each under a 32-bit hash.

All the texts of a batch are one array of code points, so no Python code runs for each n-gram. That
is quick enough to be done again in each fold, with no cache.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

# In these scripts no space ends a word, so each character counts as one.
UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"

_BETWEEN_WORDS, _IN_A_WORD, _A_WORD_ALONE = range(3)
_EDGE = "\x02"  # marks both ends of a text, since how it starts and ends says much
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class NgramCounts(NamedTuple):
    """One entry for each distinct n-gram of each text, in the order of the texts."""

    hashes: np.ndarray
    counts: np.ndarray
    starts: np.ndarray  # of each text's entries, and then their end


def count_ngrams(
    texts: Sequence[str], of_words: bool, sizes: range, cased: bool = False
) -> NgramCounts:
    """Count the runs of words, or else of characters, of each of the `sizes`.

    The amount of white space is ignored. A punctuation mark counts as a word.
    """
    normal = (unicodedata.normalize("NFKC", text) for text in texts)
    tidy = (" ".join((text if cased else text.lower()).split()) for text in normal)
    tokens, rows = code_points([f"{_EDGE}{text}{_EDGE}" for text in tidy])
    if of_words:
        tokens, rows = _hashed_words(tokens, rows)
    keys = np.concatenate(list(_ngram_keys(tokens, rows, sizes)))
    keys, counts = np.unique(keys, return_counts=True)
    starts = np.searchsorted(keys, np.arange(len(texts) + 1, dtype=np.uint64) << 32)
    return NgramCounts(keys.astype(np.uint32), counts.astype(np.uint16), starts)


def code_points(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The characters of all `texts` as numbers, and for each the row of its text."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32).astype(np.uint64)
    return codes, np.repeat(np.arange(len(texts), dtype=np.uint64), [len(each) for each in texts])


def looked_up(codes: np.ndarray, sort_of: Callable[[str], int]) -> np.ndarray:
    """`sort_of` each code point, which is called once for each distinct one."""
    counts = np.bincount(codes.view(np.int64))
    occurring, sorts = np.flatnonzero(counts), np.zeros(len(counts), np.int8)
    sorts[occurring] = [sort_of(chr(code)) for code in occurring.tolist()]
    return sorts[codes.view(np.int64)]


def _ngram_keys(tokens: np.ndarray, rows: np.ndarray, sizes: range) -> Iterator[np.ndarray]:
    """For each size, its n-grams: the row in the upper half of a key, and the hash in the lower."""
    hashes, upper = _mixed(tokens), rows << 32
    for size in range(1, sizes.stop):
        if size > 1:
            hashes = (hashes[:-1] ^ tokens[size - 1 :]) * _ODD_MULTIPLIER
        if size in sizes:
            first, last = upper[: len(hashes)], upper[size - 1 :]
            yield (first | hashes >> 32)[first == last]


def _hashed_words(characters: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each word, and its row."""
    sorts = looked_up(characters, _sort_of_character)
    continues = np.r_[False, (sorts[1:] == _IN_A_WORD) & (sorts[:-1] == _IN_A_WORD)]
    starts = np.flatnonzero(~continues)
    places = np.arange(len(sorts)) - np.repeat(starts, np.diff(starts, append=len(sorts)))
    hashes = np.add.reduceat(_mixed(characters | places.view(np.uint64) << 32), starts)
    is_word = sorts[starts] != _BETWEEN_WORDS
    return hashes[is_word], rows[starts[is_word]]


@cache
def _sort_of_character(character: str) -> int:
    if character == " ":
        return _BETWEEN_WORDS
    # Marks count as letters, because Indic scripts write their vowels with them.
    is_letter = unicodedata.category(character)[0] in "LMN"
    return (
        _IN_A_WORD
        if is_letter and not re.match(f"[{UNSPACED_SCRIPTS}]", character)
        else _A_WORD_ALONE
    )


def _mixed(values: np.ndarray) -> np.ndarray:
    values = values * _ODD_MULTIPLIER
    return (values ^ values >> 32) * _ODD_MULTIPLIER
