"""Match the words of a description with the names of past tasks and of their columns.

The likeness is the cosine between vectors of words, weighted by inverse document frequency. Each
family is one document, so that the copies of a data set do not make its words common.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipelore.descriptions.words import key_words
from pipelore.metalearn.data.task_results import TaskResults

_LEAST_LIKENESS = 0.15
_MOST_EXTRA_VOTES = 4.0
_WEIGHT_OF_COLUMNS = 0.5  # beside the words of the task's name and target
_MOST_WORDS_SHOWN = 4


class WordMatches(NamedTuple):
    """Each has an entry for each past task."""

    votes: np.ndarray  # a factor on its weight: 1 unless words match
    words: list[tuple[str, ...]]  # as the description has them, the most telling first


class WordIndex:
    def __init__(self, past: Sequence[TaskResults]) -> None:
        weights, families = [], defaultdict(set)
        for each in past:
            # A family that the user did not name is a hash.
            family = "" if set(each.family) <= set("0123456789abcdef") else each.family
            own = dict.fromkeys(key_words(each.column_names), _WEIGHT_OF_COLUMNS)
            weights.append(
                own | dict.fromkeys(key_words(f"{each.name} {family} {each.target}"), 1.0)
            )
            for stem in weights[-1]:
                families[stem].add(each.family)
        total = len({each.family for each in past})
        self._rarity = {stem: math.log(1 + total / len(own)) for stem, own in families.items()}
        self._vectors = [self._vector(each) for each in weights]

    def match(self, description: str) -> WordMatches:
        written = key_words(description)
        counts = Counter(
            {stem: len(each) for stem, each in written.items() if stem in self._rarity}
        )
        asked = self._vector({stem: 1 + math.log(count) for stem, count in counts.items()})
        votes = np.ones(len(self._vectors))
        words: list[tuple[str, ...]] = [()] * len(votes)
        for row, vector in enumerate(self._vectors):
            shared = {
                stem: weight * asked[stem] for stem, weight in vector.items() if stem in asked
            }
            if (likeness := sum(shared.values())) >= _LEAST_LIKENESS:
                votes[row] += _MOST_EXTRA_VOTES * likeness
                telling = sorted(shared, key=shared.__getitem__, reverse=True)[:_MOST_WORDS_SHOWN]
                words[row] = tuple(written[stem][0] for stem in telling)
        return WordMatches(votes, words)

    def _vector(self, weights: dict[str, float]) -> dict[str, float]:
        weighted = {stem: weight * self._rarity[stem] for stem, weight in weights.items()}
        length = math.hypot(*weighted.values())
        return {stem: weight / length for stem, weight in weighted.items()}
