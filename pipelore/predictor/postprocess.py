"""What happens to a blend's weighted mean before it is a prediction."""

from dataclasses import dataclass

import numpy as np

from pipelore.tasks.adjustments import Adjustment


@dataclass(frozen=True)
class PostProcessor:
    """Temperature scaling, clipping, class factors and an adjustment. By default, none."""

    inverse_temperature: float = 1.0
    class_factors: tuple[float, ...] | np.ndarray | None = None  # for two classes, a threshold
    floor: float | None = None
    adjustment: Adjustment | None = None

    def estimates(self, blended: np.ndarray) -> np.ndarray:
        """Calibrated probabilities, or adjusted and clipped values."""
        scaled = temperature_scaled(blended, self.inverse_temperature)
        if self.adjustment and blended.ndim == 1:
            scaled = self.adjustment.apply(scaled)
        return scaled if self.floor is None else np.maximum(scaled, self.floor)

    def decisions(self, blended: np.ndarray) -> np.ndarray:
        """The values, or scores of the classes of which each row's largest is its label."""
        estimates = self.estimates(blended)
        if self.adjustment and blended.ndim == 2:
            return self.adjustment.apply(estimates)
        return estimates if self.class_factors is None else estimates * self.class_factors


def temperature_scaled(probabilities: np.ndarray, inverse_temperature: float) -> np.ndarray:
    """Temperature scaling. Above 1 it makes probabilities more confident, and below 1 less."""
    if inverse_temperature == 1:
        return probabilities
    powers = probabilities**inverse_temperature
    return powers / powers.sum(axis=1, keepdims=True)
