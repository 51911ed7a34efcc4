"""Random forests and extra trees."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from sklearn import ensemble

from pipelore.pipelines.parts.learner import Calibration, Learner, as_columns, soft_log

# Caps a tree's size on large tables, where a saved forest would otherwise take gigabytes.
_MOST_LEAVES = 8_192
_FEWEST_ROWS_FOR_CALIBRATION = 30


@dataclass(repr=False, eq=False, kw_only=True)
class Forest(Learner):
    """A forest. With `bootstrap`, its votes are calibrated on the rows that each tree left out."""

    random_cuts: bool
    bootstrap: bool
    trees: int
    leaf: int
    columns: float  # the share tried at each split; zero for the square root of their number

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        calibrate = self.classify and self.bootstrap and len(y) >= _FEWEST_ROWS_FOR_CALIBRATION
        makers = {
            (False, False): ensemble.RandomForestRegressor,
            (False, True): ensemble.RandomForestClassifier,
            (True, False): ensemble.ExtraTreesRegressor,
            (True, True): ensemble.ExtraTreesClassifier,
        }
        self.forest_ = makers[self.random_cuts, self.classify](
            self.trees,
            criterion="entropy" if self.classify else "squared_error",
            min_samples_leaf=self.leaf,
            max_features=max(1, round(self.columns * X.shape[1] or X.shape[1] ** 0.5)),
            max_leaf_nodes=_MOST_LEAVES if len(y) > _MOST_LEAVES * self.leaf else None,
            bootstrap=self.bootstrap,
            oob_score=calibrate,
            random_state=self.seed,
        ).fit(X, y, sample_weight)
        self.calibration_ = None
        if calibrate:
            votes = np.nan_to_num(self.forest_.oob_decision_function_)
            self.calibration_ = Calibration().fit(soft_log(votes), y, sample_weight)
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        # The forest's own method spends most of a single row's time on handing out its trees.
        X, trees = X.astype(np.float32), self.forest_.estimators_
        method = "predict_proba" if self.classify else "predict"
        total = reduce(np.add, (getattr(tree, method)(X, check_input=False) for tree in trees))
        votes = total / len(trees)
        return self.calibration_(soft_log(votes)) if self.calibration_ else votes


@dataclass(repr=False, eq=False, kw_only=True)
class OutOfBag(Learner):
    """A small forest that scores each training row by the trees that left it out."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.forest_ = ensemble.ExtraTreesRegressor(
            60,
            min_samples_leaf=3,
            max_features=0.5,
            max_leaf_nodes=_MOST_LEAVES // 4,
            bootstrap=True,
            oob_score=True,
            random_state=self.seed,
        ).fit(X, as_columns(y, True) if self.classify else y)
        self.left_out_ = self.forest_.oob_prediction_.reshape(len(X), -1)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict(X).reshape(len(X), -1)

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict(X)
