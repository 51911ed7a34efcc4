"""Fit an L2-penalised linear model by conjugate gradients on its dual coefficients.

The coefficients of such a model are a sum of its training rows, `X.T @ dual`. So the solver keeps
a number for each row and class, where scikit-learn's keep dozens for each n-gram and class. A step
costs two sparse products in single precision, for all the classes together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

_FEWEST_STEPS, _MOST_STEPS, _MOST_LINE_STEPS = 2, 40, 8
_TOLERANCE = 0.3  # the gradient's length, as a share of the penalty's part in it
_LINE_TOLERANCE = 0.05  # the slope along a line, as a share of that at its start
_INTERCEPT_SQUARED = 0.05  # of a constant feature, where a row's others have length 1
_HUBER_BEND = 0.3  # in standard deviations of the target

# A loss's derivative by each score, given the scores and the targets.
Derivative = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _logistic_derivative(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        return expit(scores) - targets
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True) - targets


def _squared_hinge_derivative(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    errors = scores - targets
    return errors * ((errors < 0) == (targets > 0))


def _huber_derivative(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return (scores - targets).clip(-_HUBER_BEND, _HUBER_BEND)


DERIVATIVES: dict[str, Derivative] = {
    "squared": np.subtract,
    "logistic": _logistic_derivative,
    "hinge": _squared_hinge_derivative,
    "huber": _huber_derivative,
}


class Solution(NamedTuple):
    parameters: np.ndarray  # in the solver's own form, with a column for each score
    scores: np.ndarray  # of every row, also those without weight


@dataclass(frozen=True)
class DualProblem:
    """Minimise `sum(weights * loss(scores, targets)) + penalty / 2 * sum(coefficients**2)`.

    A row of weight 0 is held out. `freedoms` divides the penalty, for each column and score.
    """

    X: sparse.csr_array | sparse.csc_array
    targets: np.ndarray  # [row, score]
    weights: np.ndarray  # [row, 1]
    loss: str
    freedoms: np.ndarray | None = None

    def solve(self, penalty: float, start: Solution | None = None) -> Solution:
        """Polak-Ribière conjugate gradients. `start` may be of another penalty or other rows."""
        dual = np.zeros_like(self.targets) if start is None else start.parameters.copy()
        scores = self._offsets + (dual if start is None else self._scores_of(dual))
        direction = shift = last_gradient = np.zeros_like(dual)
        last_size = np.inf
        for step in range(_MOST_STEPS):
            gradient = self._derivative(scores) + penalty * dual
            moved = self._scores_of(gradient)
            size = float(np.vdot(gradient, moved))
            enough = (_TOLERANCE * penalty) ** 2 * np.vdot(dual, scores - self._offsets)
            if size <= (enough if step >= _FEWEST_STEPS else 0):
                break
            momentum = max(0.0, (size - float(np.vdot(last_gradient, moved))) / last_size)
            direction, shift = momentum * direction - gradient, momentum * shift - moved
            length = self._line_search(penalty, gradient, Solution(dual, scores), direction, shift)
            dual += length * direction
            scores += length * shift
            last_gradient, last_size = gradient, size
        return Solution(dual, scores)

    def primal(self, solution: Solution) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of the columns of `X`, and the intercepts."""
        coefficients, intercepts = self._primal_of(solution.parameters)
        return coefficients, intercepts + self._offsets

    def _primal_of(self, dual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        coefficients = self.X.T @ dual
        if self.freedoms is not None:
            coefficients *= self.freedoms
        return coefficients, _INTERCEPT_SQUARED * dual.sum(axis=0)

    def _scores_of(self, dual: np.ndarray) -> np.ndarray:
        coefficients, intercepts = self._primal_of(dual)
        return self.X @ coefficients + intercepts

    @cached_property
    def _offsets(self) -> np.ndarray:
        """The best constant scores, which are not penalised."""
        means = (self.weights.T @ self.targets)[0] / self.weights.sum()
        if self.loss != "logistic":
            return means
        shares = means.clip(1e-6, 1 - 1e-6)
        return np.log(shares if len(shares) > 1 else shares / (1 - shares))

    def _derivative(self, scores: np.ndarray) -> np.ndarray:
        return self.weights * DERIVATIVES[self.loss](scores, self.targets)

    def _line_search(
        self,
        penalty: float,
        gradient: np.ndarray,
        start: Solution,
        direction: np.ndarray,
        shift: np.ndarray,
    ) -> float:
        """How far along `direction` the slope is about zero, by the secant method.

        A step of length 1 moves the scores by `shift`.
        """
        first = float(np.vdot(gradient, shift))
        if first >= 0:
            return 0.0
        along, bend = (penalty * float(np.vdot(each, shift)) for each in (start[0], direction))
        # No loss here curves more than squared error, so its best step is never too long.
        length = -first / (float(np.vdot(self.weights * shift, shift)) + max(bend, 0.0) or 1.0)
        last, last_slope = 0.0, first
        for _ in range(_MOST_LINE_STEPS):
            of_the_loss = float(np.vdot(self._derivative(start.scores + length * shift), shift))
            slope = of_the_loss + along + length * bend
            if abs(slope) <= -_LINE_TOLERANCE * first or slope == last_slope:
                break
            proposed = length - slope * (length - last) / (slope - last_slope)
            last, last_slope = length, slope
            length = min(max(proposed, length / 8), length * 8)
        return length
