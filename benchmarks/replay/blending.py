"""Ensemble selection as a run does it, with a Gram matrix in place of the predictions."""

import math
from collections.abc import Sequence

import numpy as np

from pipelore.executor.ensemble.blend import MOST_OF_ITS_OWN_NOISE, RIVALS, ROUNDS, SHORTLIST


def weights_for(gram: np.ndarray, tried: Sequence[int], rows: int) -> np.ndarray:
    """The weight of every pipeline in a blend of those `tried`."""
    shortlist = np.array(sorted(tried, key=lambda each: gram[each, each])[:SHORTLIST])
    own = gram[np.ix_(shortlist, shortlist)]
    noise, counts = _noise(own[: 1 + RIVALS, : 1 + RIVALS], rows), np.zeros(len(own))
    for _ in range(ROUNDS):
        counts[np.argmin(2 * own @ counts + own.diagonal() + 2 * noise * counts)] += 1
    return np.bincount(shortlist, counts / ROUNDS, len(gram))


def losses_with_each(known: np.ndarray, unseen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The blend's loss by the Gram matrix `unseen`, if each pipeline in turn joined it.

    The newcomer gets the share that is best by `known`, and the others keep their proportions.
    """
    loss, shared = weights @ known @ weights, known @ weights
    apart = loss - 2 * shared + known.diagonal()
    share = np.clip((loss - shared) / np.where(apart > 0, apart, np.inf), 0, 1)
    loss, shared = weights @ unseen @ weights, unseen @ weights
    return (1 - share) ** 2 * loss + 2 * share * (1 - share) * shared + share**2 * unseen.diagonal()


def _noise(gram: np.ndarray, rows: int) -> float:
    """The standard error of the first's lead over its rivals, if the errors were Gaussian."""
    first, shared, rivals = gram[0, 0], gram[0, 1:], gram.diagonal()[1:]
    spreads = np.sqrt(np.maximum(2 * first**2 + 2 * rivals**2 - 4 * shared**2, 0))
    spread = float(np.median(spreads)) if len(rivals) else 0.0
    return min(spread, MOST_OF_ITS_OWN_NOISE * math.sqrt(2) * first) / math.sqrt(rows)
