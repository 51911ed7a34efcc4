"""Find the words that count most, by a linear surrogate of the model.

The surrogate learns the model's held-out predictions from the words that each text has. So it
explains any blend, also one of character n-grams or embeddings, which have no weights for words.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.pipelines.parts.tokens import UNSPACED_SCRIPTS
from pipelore.tasks.target import Label

_MOST_ROWS, _MOST_CHARACTERS, _CHARACTERS_OF_A_TEXT = 5_000, 600_000, 2_000
_MOST_COLUMNS, _MOST_CLASSES, _MOST_WORDS = 5, 12, 12
_FEWEST_TEXTS = 5  # with a word; a rarer one may be a person's name
_PENALTY = 5.0
_LEAST_STANDARD_ERRORS = 3.0
# Scripts without spaces give each pair of characters. `\w` lacks the vowel signs of Indic scripts.
_PAIR = f"[{UNSPACED_SCRIPTS}]{{2}}"
_WORD_PATTERN = rf"(?=({_PAIR}))|((?:(?![{UNSPACED_SCRIPTS}])[\w'\u0300-\u036f\u0900-\u0dff])+)"


class Word(NamedTuple):
    text: str
    column: str
    effect: float  # on a class's probability, or on the value, when a text has the word
    texts: int  # that have it


class WordList(NamedTuple):
    title: str
    words: list[Word]  # the one that explains most comes first


def telling_words(
    texts: pd.DataFrame, estimates: np.ndarray, classes: Sequence[Label]
) -> list[WordList]:
    """The words for each of the commonest `classes`, or those that raise and lower a value.

    `estimates` has the model's prediction for each row of `texts`.
    """
    if texts.empty:
        return []
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import Ridge

    texts = _sample(texts.iloc[:, :_MOST_COLUMNS].reset_index(drop=True))
    rows = [list(_words_in(row)) for row in texts.to_dict("records")]
    counter = CountVectorizer(analyzer=list, binary=True, min_df=_FEWEST_TEXTS, dtype=np.float64)
    try:
        presence = counter.fit_transform(rows)
    except ValueError:  # no word is common enough
        return []
    estimates = estimates[texts.index].reshape(len(texts), -1)
    shown = np.sort(np.argsort(-estimates.sum(axis=0), kind="stable")[:_MOST_CLASSES])
    surrogate = Ridge(_PENALTY, solver="sparse_cg", tol=1e-2).fit(presence, estimates[:, shown])
    # A word is listed if its effect is beyond chance, and more than a trifle.
    unexplained = estimates[:, shown] - surrogate.predict(presence).reshape(len(rows), -1)
    least = np.maximum(_LEAST_STANDARD_ERRORS * unexplained.std(0), estimates[:, shown].std(0))
    names, counts = sorted(counter.vocabulary_), np.bincount(presence.indices)

    def listed(title: str, place: int, sign: int = 1) -> WordList:
        effects = surrogate.coef_.reshape(len(shown), -1)[place]
        strengths = sign * effects * np.sqrt(counts * (1 - counts / len(rows)))
        best = np.argsort(-strengths, kind="stable")[:_MOST_WORDS]
        best = best[strengths[best] > least[place]]
        found = zip((names[at] for at in best), effects[best], counts[best], strict=True)
        return WordList(title, [Word(text, column, e, n) for (text, column), e, n in found])

    if classes:
        lists = [listed(str(classes[number]), place) for place, number in enumerate(shown)]
    else:
        lists = [listed("Higher", 0), listed("Lower", 0, sign=-1)]
    return [each for each in lists if each.words]


def _sample(texts: pd.DataFrame) -> pd.DataFrame:
    """Few and short enough texts to be read in a fraction of a second."""
    texts = texts.sample(min(len(texts), _MOST_ROWS), random_state=0).fillna("")
    texts = texts.apply(lambda cells: cells.str.slice(0, _CHARACTERS_OF_A_TEXT))
    lengths = sum(cells.str.len().to_numpy() for _, cells in texts.items())
    return texts[np.cumsum(lengths) <= _MOST_CHARACTERS]


def _words_in(row: dict[Hashable, str]) -> Iterator[tuple[str, str]]:
    for column, text in row.items():
        for pair, word in re.findall(_WORD_PATTERN, text.lower()):
            if found := pair or word.strip("'"):
                yield found, str(column)
