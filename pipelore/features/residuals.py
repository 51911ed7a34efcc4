"""Measure what a column would add to a model, by a smoothed histogram of the model's residuals.

This is one Newton step of boosting on that column alone. The rows lie in blocks, and each block is
scored by the step that the others give.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from pipelore.features.binning import BINS

_WIDTHS = 5.0, 1.5, 0.01  # of the smoothing kernels, in bins
_ROWS_OF_THE_PENALTY = 20.0
_MOST_DEVIATIONS = 2.5
_TINY = 1e-30


class Effect(NamedTuple):
    gain: float  # as a share of the model's loss
    z: float  # how clearly the steps agree with the residuals, in standard errors
    z_of_last: float  # the same in the last block alone


def _kernels() -> np.ndarray:
    """[widths, bins, bins] weights by which a bin borrows from its neighbours."""
    gaps = np.subtract.outer(np.arange(BINS), np.arange(BINS))
    kernels = np.tile(np.eye(BINS + 1), (len(_WIDTHS), 1, 1))
    kernels[:, :BINS, :BINS] = [np.exp(-0.5 * (gaps / width) ** 2) for width in _WIDTHS]
    return kernels


_KERNELS = _kernels()


class Residuals:
    """A step either shifts the prediction or scales it, which finds interactions with the rest.

    Shapes name W kernel widths, F such factors, O outputs of the model, and B blocks.
    """

    def __init__(
        self,
        gradients: np.ndarray,
        hessians: np.ndarray,
        margins: np.ndarray,
        blocks: np.ndarray,
        loss: float,
    ) -> None:
        """The first three are [O, rows]. Gradients point towards a lower `loss`, which is a sum."""
        self._blocks, self._loss, self._hessians = blocks, loss + _TINY, hessians
        self._first_cells, self._cells = blocks * (BINS + 1), (blocks.max() + 1) * (BINS + 1)
        centred = margins - margins.mean(axis=1, keepdims=True)
        slopes = centred / (centred.std(axis=1, keepdims=True) + 1e-12)
        self._factors = np.stack([slopes**0, slopes.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)])
        self._penalty = _ROWS_OF_THE_PENALTY * hessians.mean() + _TINY
        self._set(gradients)

    def copy(self) -> Self:
        return copy(self)

    def effect_of(self, bins: np.ndarray) -> Effect:
        _, _, (agreement, curvature, noise) = self._best_step(bins)
        rate = np.clip(agreement.sum() / (curvature.sum() + _TINY), 0.5, 1.0)
        return Effect(
            gain=float((rate * agreement.sum() - rate**2 * curvature.sum() / 2) / self._loss),
            z=float(agreement.sum() / np.sqrt(noise.sum() + _TINY)),
            z_of_last=float(agreement[-1] / np.sqrt(noise[-1] + _TINY)),
        )

    def absorb(self, bins: np.ndarray) -> None:
        """Take the column's step, so that a column that repeats it has no effect."""
        steps, factor, _ = self._best_step(bins)
        self._set(self._gradients - steps.mean(axis=1)[:, bins] * factor * self._hessians)

    def _set(self, gradients: np.ndarray) -> None:
        # A block's own bias is no merit of any column.
        self._gradients = gradients.copy()
        for factor in self._factors:
            for g, h, f in zip(self._gradients, self._hessians, factor, strict=True):
                bias = np.bincount(self._blocks, g * f) / (
                    np.bincount(self._blocks, h * f**2) + 1e-9
                )
                g -= bias[self._blocks] * h * f
        g, h = self._factors * self._gradients, self._factors**2 * self._hessians
        self._weights = np.array([g, h, g**2]).reshape(-1, len(self._blocks))

    def _best_step(self, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Its [O, B, bins] sizes, its factor, and each block's agreement, curvature and noise."""
        cells = self._first_cells + bins
        sums = np.array([np.bincount(cells, each, self._cells) for each in self._weights])
        sums = sums.reshape(3, *self._factors.shape[:2], -1, BINS + 1)  # [3, F, O, B, bins]
        of_others = sums[:2].sum(axis=3, keepdims=True) - sums[:2]
        g, h = of_others[:, None] @ _KERNELS[:, None, None]
        steps = g / (h + self._penalty)  # [W, F, O, B, bins]
        terms = (np.array([steps, steps**2, steps**2]) * sums[:, None]).sum(axis=(3, 5))
        z = terms[0].sum(axis=2) / np.sqrt(terms[2].sum(axis=2) + _TINY)
        width, factor = np.unravel_index(z.argmax(), z.shape)
        return steps[width, factor], self._factors[factor], terms[:, width, factor]
