"""Turn a linear model's scores into probabilities, more freely than by one temperature."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

_MOST_CLASSES_MIXED = 20  # beyond it, a weight for each pair of classes would fit only noise
_PENALTY_ON_MIXING = 5.0
_MOST_CALIBRATION_STEPS = 40


class MatrixScaling:
    """softmax(a * scores + b * asinh(scores) + scores @ mixing + offsets), on standardised scores.

    The bend lets a small lead count for much, which matters most with many classes. The mixing
    lets classes borrow from their neighbours, as ratings of four and five stars should. It must be
    fitted on scores of rows that the scorer did not learn from. One column stands for two classes.
    """

    def fit(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        self.spread = float(_centred_by_row(scores).std(axis=0).mean()) or 1.0
        straight, bent = self._inputs(scores)
        classes = straight.shape[1]
        mixed = classes**2 if 2 < classes <= _MOST_CLASSES_MIXED else 0
        penalties = np.r_[0, 0, np.ones(classes), np.full(mixed, _PENALTY_ON_MIXING)]
        # Softened labels keep the slopes finite when the scores separate the classes.
        doubt = 1.0 / (len(y) + 2)
        wanted = np.eye(classes, dtype=np.float32)[y] * (1 - doubt) + doubt / classes
        weights = (weights / weights.mean()).astype(np.float32)[:, None]

        def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(_logits(parameters.astype(np.float32), straight, bent), axis=1)
            errors = (np.exp(logs) - wanted) * weights
            by_slope = np.vdot(errors, straight), np.vdot(errors, bent)
            by_mixing = (straight.T @ errors).ravel() if mixed else []
            gradient = np.r_[by_slope, errors.sum(axis=0), by_mixing] + 2 * penalties * parameters
            return penalties @ parameters**2 - (wanted * logs * weights).sum(dtype=float), gradient

        # Held-out scores of pure noise run against the labels; positive slopes ignore that.
        bounds = [(0.01, None)] * 2 + [(None, None)] * (classes + mixed)
        start = np.r_[0.5, 1.0, np.zeros(classes + mixed)]
        options = {"maxiter": _MOST_CALIBRATION_STEPS, "ftol": 1e-5}
        found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options)
        self.parameters = found.x
        return self

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(_logits(self.parameters, *self._inputs(scores)), axis=1)

    def _inputs(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        standard = _centred_by_row(scores) / self.spread
        return standard, np.arcsinh(standard)


def _centred_by_row(scores: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        return np.c_[-scores, scores]
    return scores - scores.mean(axis=1, keepdims=True)


def _logits(parameters: np.ndarray, straight: np.ndarray, bent: np.ndarray) -> np.ndarray:
    classes = straight.shape[1]
    slopes, offsets, mixing = np.split(parameters, [2, 2 + classes])
    logits = slopes[0] * straight + slopes[1] * bent + offsets
    return logits + straight @ mixing.reshape(classes, classes) if len(mixing) else logits
