"""Linear models and naive Bayes for a sparse matrix of n-grams, each tuned on inner folds."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from pipelore.pipelines.parts.dual import DualProblem
from pipelore.pipelines.parts.learner import Calibration, Learner, as_columns
from pipelore.tasks.inner_folds import InnerFold

_ROWS_THAT_TUNE = 5_000  # more held-out rows would choose no better
_LEAST_GAIN_OF_A_SETTING = 0.002
_STRONGEST_PENALTIES = {"squared": 27.0, "hinge": 27.0, "huber": 27.0, "logistic": 3.0}
_SMOOTHINGS = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)


def score_columns(y: np.ndarray, classify: bool) -> np.ndarray:
    """The target with a column for each score that is learned. Two classes need only one."""
    columns = as_columns(y, classify).astype(np.float32)
    return columns[:, 1:] if columns.shape[1] == 2 else columns


def by_class(scores: np.ndarray) -> np.ndarray:
    """Scores with a column for each class, which undoes `score_columns`."""
    return np.c_[-scores, scores].astype(float) if scores.shape[1] == 1 else scores.astype(float)


@dataclass(repr=False, eq=False, kw_only=True)
class ScoringLearner(Learner):
    """A learner whose scores are values, or are calibrated into probabilities."""

    @abstractmethod
    def scores(self, X: Any) -> np.ndarray:
        """A column for each of `score_columns`."""

    def estimate(self, X: Any) -> np.ndarray:
        return self._estimate_from(self.scores(X), self.calibration_)

    def _estimate_from(self, scores: np.ndarray, calibration: Calibration | None) -> np.ndarray:
        return calibration(by_class(scores)) if calibration else scores[:, 0]

    def _tune(
        self, settings: Sequence[float], held_out: Iterator[np.ndarray], y: np.ndarray, weights: Any
    ) -> float:
        """Go through `settings` while their `held_out` scores improve, and calibrate the best."""
        best_loss, best = np.inf, settings[0]
        for setting, scores in zip(settings, held_out, strict=True):
            calibration = Calibration().fit(by_class(scores), y, weights) if self.classify else None
            loss = self._loss(y, self._estimate_from(scores, calibration), weights)
            gain = best_loss - loss
            if gain > 0:
                best_loss, best, self.calibration_ = loss, setting, calibration
            if gain < _LEAST_GAIN_OF_A_SETTING * loss:
                break
        return best


@dataclass(repr=False, eq=False, kw_only=True)
class _SparseLinear(ScoringLearner):
    def fit(
        self,
        X: Any,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        X, targets = sparse.csr_array(X, dtype=np.float32), score_columns(y, self.classify)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        folds = self._inner_folds(y, groups, times, parts=max(5, len(y) // _ROWS_THAT_TUNE))
        paths = [self._path(X, targets, _only(weights, train)) for train, _ in folds]
        rows = np.concatenate([held_out for _, held_out in folds])
        held_out = (_held_out_scores(each, folds) for each in zip(*paths, strict=True))
        self.setting_ = self._tune(self._settings(), held_out, y[rows], weights[rows])
        self.coefficients_, self.intercepts_ = self.solved(X, targets, _only(weights, slice(None)))
        return self

    def scores(self, X: Any) -> np.ndarray:
        return sparse.csr_array(X, dtype=np.float32) @ self.coefficients_ + self.intercepts_

    def scores_without(self, X: Any, y: np.ndarray, fold: InnerFold) -> np.ndarray:
        """Scores for a fold's held-out rows, from its training rows and the chosen setting."""
        targets, weights = score_columns(y, self.classify), _only(np.ones(len(y)), fold[0])
        coefficients, intercepts = self.solved(X, targets, weights)
        return X[fold[1]] @ coefficients + intercepts

    @abstractmethod
    def _settings(self) -> Sequence[float]:
        """The strengths of regularisation to try, the strongest first."""

    @abstractmethod
    def _path(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
        """For each setting, the scores of all rows."""

    @abstractmethod
    def solved(
        self, X: Any, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the intercepts at the chosen setting."""


def _only(weights: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """`weights` as a column, with 0 outside `rows`. It saves copying the matrix for each fold."""
    column = np.zeros((len(weights), 1), np.float32)
    column[rows, 0] = weights[rows]
    return column


def _held_out_scores(by_fold: Sequence[np.ndarray], folds: list[InnerFold]) -> np.ndarray:
    return np.vstack([scores[rows] for scores, (_, rows) in zip(by_fold, folds, strict=True)])


@dataclass(repr=False, eq=False, kw_only=True)
class NgramLinear(_SparseLinear):
    """Ridge, logistic regression or a linear SVM, with the penalty relaxed while that helps.

    `bayes_weights` scales each n-gram by its naive Bayes log-count ratio, as NBSVM does.
    """

    loss: str  # squared, logistic or hinge
    bayes_weights: bool = False

    def _settings(self) -> Sequence[float]:
        return [_STRONGEST_PENALTIES[self.loss] / 3**step for step in range(8)]

    def _path(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
        problem, dual = self._problem(X, targets, weights), None
        for penalty in self._settings():
            dual, scores = problem.solve(penalty, dual)
            yield scores

    def solved(
        self, X: Any, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        problem = self._problem(X, targets, weights)
        return problem.primal(problem.solve(self.setting_).dual)

    def _problem(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> DualProblem:
        scales = None
        if self.bayes_weights:
            scales = np.abs(_log_count_ratios(abs(X), targets, weights, 0.1))
        return DualProblem(X, targets, weights, "huber" if self.absolute else self.loss, scales)


@dataclass(repr=False, eq=False, kw_only=True)
class NgramBayes(_SparseLinear):
    """Multinomial naive Bayes, each class against the rest, with the smoothing that does best."""

    def _settings(self) -> Sequence[float]:
        return _SMOOTHINGS

    def _path(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
        return (X @ _log_count_ratios(X, targets, weights, each) for each in _SMOOTHINGS)

    def solved(
        self, X: Any, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        ratios = _log_count_ratios(X, targets, weights, self.setting_)
        return ratios, np.zeros(targets.shape[1], np.float32)


def _log_count_ratios(
    X: Any, targets: np.ndarray, weights: np.ndarray, smoothing: float
) -> np.ndarray:
    """For each column and class: the log of its share in that class over its share in the rest."""
    inside = X.T @ (weights * targets)
    outside = X.T @ weights - inside
    inside, outside = (counts.clip(min=0) + smoothing for counts in (inside, outside))
    return np.log(inside / inside.sum(axis=0)) - np.log(outside / outside.sum(axis=0))
