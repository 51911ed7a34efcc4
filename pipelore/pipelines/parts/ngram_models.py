"""Linear models and naive Bayes for a sparse matrix of n-grams, each tuned on inner folds."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from pipelore.pipelines.parts.dual import DualProblem, Solution
from pipelore.pipelines.parts.learner import Learner, as_columns
from pipelore.pipelines.parts.score_calibration import MatrixScaling
from pipelore.tasks.inner_folds import InnerFold

_ROWS_THAT_TUNE = 5_000  # more held-out rows would choose no better
_MOST_PENALTIES, _RATIO_OF_PENALTIES, _LEAST_GAIN_OF_A_PENALTY = 6, 4, 0.005
_SMALL_LOSS = 0.1  # a loss near zero can halve for ever, and to no purpose
_FIRST_SMOOTHING, _SMOOTHING_OF_BAYES_WEIGHTS = 0.25, 0.1


def in_quickest_order(X: Any) -> Any:
    """`X` stored along its longer side, so that its products jump about in the shorter array."""
    return (sparse.csc_array if X.shape[0] < X.shape[1] else sparse.csr_array)(X, dtype=np.float32)


class BayesProblem:
    """Multinomial naive Bayes, of each class against the rest. Its penalty is the smoothing."""

    def __init__(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> None:
        self.X = X
        # A column with negative values is one of the table's numbers, and counts nothing.
        self.is_count = (X < 0).sum(axis=0)[:, None] == 0
        inside = X.T @ (weights * targets)
        outside = (X.T @ weights - inside).clip(min=0)
        self.counts = inside * self.is_count, outside * self.is_count

    def log_ratios(self, smoothing: float) -> np.ndarray:
        """For each column and class: the log of its share in the class over that in the rest."""
        inside, outside = (each + smoothing for each in self.counts)
        ratios = inside / outside * (outside.sum(axis=0) / inside.sum(axis=0))
        return np.log(ratios) * self.is_count

    def solve(self, penalty: float, start: Solution | None = None) -> Solution:
        ratios = self.log_ratios(penalty)
        return Solution(ratios, self.X @ ratios)

    def primal(self, solution: Solution) -> tuple[np.ndarray, np.ndarray]:
        return solution.parameters, np.zeros(solution.scores.shape[1], np.float32)


@dataclass(repr=False, eq=False, kw_only=True)
class _NgramLearner(Learner):
    """Relaxes a penalty for as long as inner folds gain by it, and calibrates on those folds."""

    def fit(
        self,
        X: Any,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        X = in_quickest_order(X)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        folds = self._inner_folds(y, groups, times, parts=max(5, len(y) // _ROWS_THAT_TUNE))
        tuned = self._tune(X, y, weights, folds)
        problem = self._problem_of(X, y, weights, slice(None))
        coefficients, self.intercepts_ = problem.primal(problem.solve(self.penalty_, tuned))
        # One byte for each column and class keeps a model of many classes small.
        self.units_ = np.abs(coefficients).max(axis=1, keepdims=True).clip(min=1e-30) / 127
        self.coefficients_ = np.round(coefficients / self.units_).astype(np.int8)
        return self

    def scores(self, X: Any) -> np.ndarray:
        """A column for each class, or one for two classes or for a value."""
        X = sparse.csr_array(X, dtype=np.float32)
        used = np.flatnonzero(np.bincount(X.indices))
        return X[:, used] @ (self.coefficients_[used] * self.units_[used]) + self.intercepts_

    def scores_without(self, X: Any, y: np.ndarray, fold: InnerFold) -> np.ndarray:
        """Scores for a fold's held-out rows, from its training rows at the chosen penalty."""
        train, held_out = fold
        return self._problem_of(X, y, np.ones(len(y)), train).solve(self.penalty_).scores[held_out]

    def estimate(self, X: Any) -> np.ndarray:
        scores = self.scores(X)
        return self.calibration_(scores) if self.calibration_ else scores[:, 0]

    def _tune(
        self, X: Any, y: np.ndarray, weights: np.ndarray, folds: list[InnerFold]
    ) -> Solution | None:
        """Choose the penalty and the calibration. Returns the first fold's solution for them."""
        problems = [self._problem_of(X, y, weights, train) for train, _ in folds]
        rows = np.concatenate([held_out for _, held_out in folds])
        solutions: list[Any] = [None] * len(folds)
        best_loss, best = np.inf, None
        first = self._first_penalty(int(y.max()) + 1 if self.classify else 1)
        for step in range(_MOST_PENALTIES):
            penalty = first / _RATIO_OF_PENALTIES**step
            solutions = [p.solve(penalty, s) for p, s in zip(problems, solutions, strict=True)]
            scores = np.vstack([s.scores[f[1]] for s, f in zip(solutions, folds, strict=True)])
            scaling = MatrixScaling().fit(scores, y[rows], weights[rows]) if self.classify else None
            loss = self._loss(y[rows], scaling(scores) if scaling else scores[:, 0], weights[rows])
            if (gain := best_loss - loss) > 0:
                best_loss, best = loss, solutions[0]
                self.penalty_, self.calibration_ = penalty, scaling
            if gain < _LEAST_GAIN_OF_A_PENALTY * max(loss, _SMALL_LOSS):
                break
        return best

    def _problem_of(
        self, X: Any, y: np.ndarray, weights: np.ndarray, rows: np.ndarray | slice
    ) -> DualProblem | BayesProblem:
        """The problem of learning from `rows`. The others get no weight, which saves a copy."""
        column = np.zeros((len(y), 1), np.float32)
        column[rows, 0] = weights[rows]
        targets = as_columns(y, self.classify).astype(np.float32)
        return self._problem(X, targets[:, 1:] if targets.shape[1] == 2 else targets, column)

    @abstractmethod
    def _first_penalty(self, classes: int) -> float:
        """The strongest one that is worth trying. A value counts as one class."""

    @abstractmethod
    def _problem(
        self, X: Any, targets: np.ndarray, weights: np.ndarray
    ) -> DualProblem | BayesProblem: ...


@dataclass(repr=False, eq=False, kw_only=True)
class NgramLinear(_NgramLearner):
    """Ridge, logistic regression or a linear SVM.

    `bayes_weights` scales each n-gram by its naive Bayes log-count ratio, as NBSVM does.
    """

    loss: str  # squared, logistic or hinge
    bayes_weights: bool = False

    def _first_penalty(self, classes: int) -> float:
        return 1 / classes if self.loss == "logistic" else max(1, 16 / classes**1.5)

    def _problem(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> DualProblem:
        scales = None
        if self.bayes_weights:
            bayes = BayesProblem(X, targets, weights)
            scales = np.where(bayes.is_count, bayes.log_ratios(_SMOOTHING_OF_BAYES_WEIGHTS), 1) ** 2
        if self.classify and self.loss != "logistic":
            targets = targets - 0.5
        return DualProblem(X, targets, weights, "huber" if self.absolute else self.loss, scales)


@dataclass(repr=False, eq=False, kw_only=True)
class NgramBayes(_NgramLearner):
    """Naive Bayes, which does well on few rows and needs no iterations."""

    def _first_penalty(self, classes: int) -> float:
        return _FIRST_SMOOTHING

    def _problem(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> BayesProblem:
        return BayesProblem(X, targets, weights)
