"""The ground truth that predictions are scored against."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Truth:
    """Target values or class numbers (from zero), with sample weights and the positive class."""

    y: np.ndarray
    weights: np.ndarray | None = None
    positive: int = 1

    def __getitem__(self, rows: np.ndarray | slice) -> "Truth":
        weights = None if self.weights is None else self.weights[rows]
        return Truth(self.y[rows], weights, self.positive)

    def reweighted(self, factors: np.ndarray | None) -> "Truth":
        if factors is None:
            return self
        return Truth(self.y, factors * (1 if self.weights is None else self.weights), self.positive)

    def mean(self, per_row: np.ndarray) -> float:
        return float(np.average(per_row, weights=self.weights))
