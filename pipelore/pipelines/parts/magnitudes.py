"""Bring numbers of an extreme unit or offset into the range in which learners can tell them apart.

Trees work in single precision and ignore gaps under 1e-7, which loses farads and Unix times.
"""

from typing import NamedTuple, Self

import numpy as np

_ROWS_SAMPLED = 512
# An offset of more than so many spreads takes half the digits of single precision.
_LARGEST_OFFSET = 2.0**12
# As powers of two: the spreads that are left alone, and where smaller and larger ones are moved.
_USUAL_SPREADS, _NEW_SPREADS = (-10, 27), (0, 16)
_LARGEST_MAGNIFIED = 30


class Rescaling(NamedTuple):
    """Shifts columns and multiplies them by powers of two. Ordinary columns stay as they are."""

    offsets: np.ndarray
    exponents: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, largest_magnified: int = _LARGEST_MAGNIFIED) -> Self:
        """No value is magnified past two to the power of `largest_magnified`."""
        sample = X[:: 1 + len(X) // _ROWS_SAMPLED]
        centres = np.nan_to_num(_medians(sample))
        deviations = np.abs(sample - centres)
        spreads = _medians(np.where(deviations > 0, deviations, np.nan))
        widest = np.fmax(np.fmax.reduce(X) - centres, centres - np.fmin.reduce(X))
        # A sample may miss the few cells of a column that differ from the rest.
        spreads = np.where(np.isnan(spreads), widest, spreads)
        varies = spreads > 0
        offsets = np.where(varies & (np.abs(centres) / _LARGEST_OFFSET > spreads), centres, 0.0)
        sizes, largest = np.frexp(spreads)[1], np.frexp(widest)[1]
        is_extreme = varies & (sizes != sizes.clip(*_USUAL_SPREADS))
        # In coarse steps, so that columns of one unit mostly keep one unit.
        exponents = (sizes.clip(*_NEW_SPREADS) - sizes) // 4 * 4
        exponents = np.minimum(exponents, np.maximum(0, largest_magnified - largest))
        return cls(offsets, np.where(is_extreme, exponents, 0))

    @property
    def changed(self) -> np.ndarray:
        """The positions of the columns that it moves."""
        return np.flatnonzero((self.offsets != 0) | (self.exponents != 0))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return np.ldexp(X - self.offsets, self.exponents) if len(self.changed) else X


def rescaled(X: np.ndarray) -> np.ndarray:
    return Rescaling.of(X).apply(X)


def _medians(X: np.ndarray) -> np.ndarray:
    """Each column's lower median, or NaN. `nanmedian` would warn, and is slow on wide tables."""
    middles = np.maximum((~np.isnan(X)).sum(axis=0) - 1, 0) // 2
    return np.sort(X, axis=0)[middles, np.arange(X.shape[1])]
