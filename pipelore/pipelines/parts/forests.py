"""Random forests and extra trees."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
from sklearn import ensemble

from pipelore.pipelines.parts.learner import Calibration, Learner, as_columns, at, soft_log
from pipelore.pipelines.parts.packed_trees import PackedTrees

# Caps a tree's size on large tables, where a saved forest would otherwise take gigabytes.
MOST_LEAVES = 8_192
_FEWEST_ROWS_FOR_CALIBRATION = 30
_ROWS_PER_BLOCK = 10_000


@dataclass(repr=False, eq=False, kw_only=True)
class Forest(Learner):
    """A forest. With `bootstrap`, its votes are calibrated on the rows that each tree left out.

    Where rows are grouped or in time, smaller forests on inner folds give those votes.
    """

    random_cuts: bool
    bootstrap: bool
    trees: int
    leaf: int
    columns: float  # the share tried at each split; zero for the square root of their number

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        calibrate = self.classify and self.bootstrap and len(y) >= _FEWEST_ROWS_FOR_CALIBRATION
        folds, scored, weights = self._validation(y, sample_weight, groups, times)
        self.forest_ = self._forest(X, self.trees)
        self.forest_.set_params(oob_score=calibrate and not folds)
        self.forest_.fit(X, y, sample_weight)
        self.calibration_ = None
        if not calibrate:
            return self
        if folds:
            # About a third of the trees leave a row out, so these votes are as noisy as theirs.
            small = self._forest(X, max(1, self.trees // 3))
            votes = np.vstack(
                [
                    small.fit(X[train], y[train], at(sample_weight, train)).predict_proba(X[rows])
                    for train, rows in folds
                ]
            )
        else:
            votes = np.nan_to_num(self.forest_.oob_decision_function_[scored])
        self.calibration_ = Calibration().fit(soft_log(votes), y[scored], weights)
        return self

    def _forest(self, X: np.ndarray, trees: int) -> Any:
        makers = {
            (False, False): ensemble.RandomForestRegressor,
            (False, True): ensemble.RandomForestClassifier,
            (True, False): ensemble.ExtraTreesRegressor,
            (True, True): ensemble.ExtraTreesClassifier,
        }
        return makers[self.random_cuts, self.classify](
            trees,
            criterion="entropy" if self.classify else "squared_error",
            min_samples_leaf=self.leaf,
            max_features=max(1, round(self.columns * X.shape[1] or X.shape[1] ** 0.5)),
            max_leaf_nodes=MOST_LEAVES if len(X) > MOST_LEAVES * self.leaf else None,
            bootstrap=self.bootstrap,
            random_state=self.seed,
        )

    def estimate(self, X: np.ndarray) -> np.ndarray:
        votes = self._votes(X.astype(np.float32))
        return self.calibration_(soft_log(votes)) if self.calibration_ else votes

    def _votes(self, X: np.ndarray) -> np.ndarray:
        if isinstance(self.forest_, PackedTrees):
            combined = self.forest_.combined(X, by_median=self.absolute)
            return combined if self.classify else combined[:, 0]
        trees = self.forest_.estimators_
        if self.absolute:
            blocks = np.array_split(X, 1 + len(X) // _ROWS_PER_BLOCK)
            return np.concatenate([_median_of(trees, block) for block in blocks])
        # The forest's own method spends much of its time on handing out its trees.
        method = "predict_proba" if self.classify else "predict"
        total = reduce(np.add, (getattr(tree, method)(X, check_input=False) for tree in trees))
        return total / len(trees)

    def __getstate__(self) -> dict[str, Any]:
        """Its trees are packed once it is saved. Until then they are quicker on many rows."""
        state = super().__getstate__()
        if hasattr(state.get("forest_"), "estimators_"):
            state["forest_"] = PackedTrees.of(self.forest_.estimators_)
        return state


def _median_of(trees: list[Any], X: np.ndarray) -> np.ndarray:
    X = np.ascontiguousarray(X)
    return np.median([tree.predict(X, check_input=False) for tree in trees], axis=0)


@dataclass(repr=False, eq=False, kw_only=True)
class OutOfBag(Learner):
    """A small forest that scores each training row by the trees that left it out."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.forest_ = ensemble.ExtraTreesRegressor(
            60,
            min_samples_leaf=3,
            max_features=0.5,
            max_leaf_nodes=MOST_LEAVES // 4,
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
