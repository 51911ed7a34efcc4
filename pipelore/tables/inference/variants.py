"""Variants of a label: spellings that differ only in letter case, width or stray spaces."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from pipelore.tables.inference.spelling import NARROW
from pipelore.tables.text_dtype import TEXT_DTYPE

# A space between two letters or digits parts words, and so is not stray.
_STRAY_SPACING = re.compile(r"[\u200b\u2060\ufeff]|(?<!\w) | (?!\w)")


def label_key(label: str) -> str:
    """The normalised form that all the variants of a label share."""
    is_plain = label.isascii() and " " not in label
    return label.lower() if is_plain else _STRAY_SPACING.sub("", label.translate(NARROW)).casefold()


def merged(labels: pd.Categorical) -> pd.Categorical:
    """`labels` with the variants of each in their commonest spelling."""
    categories = labels.categories.tolist()
    if len(set(map(label_key, categories))) == len(categories):
        return labels
    counts = np.bincount(labels.codes + 1, minlength=len(categories) + 1)[1:]
    commonest = {label_key(categories[at]): categories[at] for at in counts.argsort(kind="stable")}
    return _renamed(labels, [commonest[label_key(label)] for label in categories])


def respelled(labels: pd.Categorical, known: Iterable[str]) -> pd.Categorical:
    """`labels` with each variant of a `known` label spelled as that one is."""
    categories, spellings = labels.categories.tolist(), set(known)
    if spellings.issuperset(categories):
        return labels
    return _renamed(labels, list(map(respelling(spellings), categories)))


def respelling(known: Iterable[str]) -> Callable[[str], str]:
    """A function that spells a variant of a `known` label as that one is."""
    spellings = set(known)
    by_key = {label_key(label): label for label in sorted(spellings)}
    return lambda label: label if label in spellings else by_key.get(label_key(label), label)


def _renamed(labels: pd.Categorical, names: list[str]) -> pd.Categorical:
    categories = pd.Index(sorted(set(names)), dtype=TEXT_DTYPE)
    codes = np.append(categories.get_indexer(names), -1)
    return pd.Categorical.from_codes(codes[labels.codes], categories)
