"""The estimator for numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from pipelore.estimators.base import PipeloreEstimator
from pipelore.estimators.inputs import targets_in
from pipelore.related.sources import Related


@dataclass(repr=False, eq=False, kw_only=True)
class PipeloreRegressor(RegressorMixin, PipeloreEstimator):
    """Like `PipeloreClassifier`, for one numeric target or several."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, test: Any = None
    ) -> Self:
        targets = targets_in(X, y, sample_weight, groups)
        self._run(targets, test, problem="regression", metric=self.metric)
        return self

    def predict(self, X: Any, *, related: Related | None = None) -> np.ndarray:
        """A value for each row. Several targets have a column each."""
        columns = [values for values, _ in self._predicted(X, related)]
        return np.column_stack(columns) if len(columns) > 1 else columns[0]

    def predict_interval(
        self, X: Any, level: float = 0.9, *, related: Related | None = None
    ) -> pd.DataFrame:
        """`lower` and `upper`, between which the share `level` of the true values should lie."""
        return self._extras(X, *self._cells(X, related), interval=level)

    def _apply_postprocessing(self, last_step: Any, target: int) -> None:
        model = self._models[target]
        if (floor := model.floor) is not None:
            last_step.bounds_ = np.maximum(last_step.bounds_, floor)
        last_step.adjustment_ = model.record.adjustment
