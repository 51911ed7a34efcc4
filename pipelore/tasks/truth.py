"""The ground truth that predictions are scored against."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Truth:
    """Target values or class numbers (from zero), with sample weights and the positive class."""

    y: np.ndarray
    weights: np.ndarray | None = None
    positive: int = 1
    rows: np.ndarray | None = None  # their places in the task, by which a user's scorer finds them

    def __getitem__(self, rows: np.ndarray | slice) -> "Truth":
        weights = None if self.weights is None else self.weights[rows]
        places = None if self.rows is None else self.rows[rows]
        return Truth(self.y[rows], weights, self.positive, places)

    def reweighted(self, factors: np.ndarray | None) -> "Truth":
        if factors is None:
            return self
        return replace(self, weights=factors * (1 if self.weights is None else self.weights))

    def mean(self, per_row: np.ndarray) -> float:
        return float(np.average(per_row, weights=self.weights))
