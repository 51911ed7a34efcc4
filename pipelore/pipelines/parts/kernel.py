"""Learners that work from distances between rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC, SVR

from pipelore.pipelines.parts.learner import (
    Calibration,
    Learner,
    as_columns,
    at,
    blocks_of,
    soft_log,
)
from pipelore.pipelines.parts.linear import Ridge
from pipelore.tasks.inner_folds import InnerFold, leave_one_out_weights

_WIDTH_SEARCH_ROWS = 500
_WIDTH_SEARCH_PENALTIES = np.logspace(-5, 1, 7)


def typical_distance(X: np.ndarray) -> float:
    """The root mean square distance between two rows, or 1 if all are equal."""
    return float(np.sqrt(2 * X.var(axis=0).sum())) or 1.0


@dataclass(repr=False, eq=False, kw_only=True)
class KernelRidge(Learner):
    """Ridge on a Nyström map of a kernel, whose width is chosen on a sample."""

    kernel: str  # gaussian, matern or laplace
    landmarks: int

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        order = np.random.RandomState(self.seed).permutation(len(X))
        counted = leave_one_out_weights(y, groups, times, self.classify)
        sample = (order if counted is None else order[counted[order] > 0])[:_WIDTH_SEARCH_ROWS]
        distances = euclidean_distances(X[sample]) / typical_distance(X)
        columns = as_columns(y, self.classify)[sample]
        error: Any = _left_out_error
        if counted is None:
            folds = self._inner_folds(y[sample], at(groups, sample), at(times, sample))
            error = partial(_held_out_error, folds=folds)
        width = min(
            (0.25, 0.5, 1.0, 2.0, 4.0),
            key=lambda width: error(self._similarity(distances / width), columns),
        )
        # More rows than the sample's resolve finer detail.
        self.width_ = width * typical_distance(X) * (len(sample) / len(X)) ** 0.1
        self.landmarks_ = X[order[: self.landmarks]]
        among_landmarks = self._to_landmarks(self.landmarks_)
        among_landmarks[np.diag_indices(len(among_landmarks))] = 1 + 1e-7
        root = cholesky(among_landmarks, lower=True)
        mapped = solve_triangular(root, self._to_landmarks(X).T, lower=True, overwrite_b=True).T
        ridge = Ridge(classify=self.classify, seed=self.seed, absolute=self.absolute)
        ridge.fit(mapped, y, sample_weight, groups, times)
        # Folding the map into the coefficients leaves a model of one weight per landmark.
        self.coefficients_ = solve_triangular(root.T, ridge.coefficients_)
        self.intercept_, self.left_out_ = ridge.intercept_, ridge.left_out_
        self.calibration_, self.penalty_ = ridge.calibration_, ridge.penalty_
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        parts = [each @ self.coefficients_ for each in self._similarities(X)]
        return np.concatenate(parts) + self.intercept_

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return self.calibration_(self.scores(X)) if self.calibration_ else self.scores(X)[:, 0]

    def _to_landmarks(self, X: np.ndarray) -> np.ndarray:
        whole = np.empty((len(X), len(self.landmarks_)))
        for block, similarities in zip(blocks_of(whole), self._similarities(X), strict=True):
            block[:] = similarities
        return whole

    def _similarities(self, X: np.ndarray) -> Iterator[np.ndarray]:
        """To the landmarks, for one block of rows after another."""
        # scikit-learn's distances would check all the landmarks for every block and every new row.
        lengths = np.einsum("ij,ij->i", self.landmarks_, self.landmarks_)
        for block in blocks_of(X, len(self.landmarks_)):
            squares = (-2 * block) @ self.landmarks_.T
            squares += np.vecdot(block, block)[:, None]
            squares += lengths
            distances = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
            distances /= self.width_
            yield self._similarity(distances)

    def _similarity(self, distances: np.ndarray) -> np.ndarray:
        if self.kernel == "gaussian":
            return np.exp(-(distances**2))
        if self.kernel == "matern":
            return (1 + 2 * distances) * np.exp(-2 * distances)
        if self.kernel == "laplace":
            return np.exp(-distances / 2)
        raise ValueError(f"There is no kernel {self.kernel!r}.")


def _left_out_error(similarity: np.ndarray, columns: np.ndarray) -> float:
    """The leave-one-out squared error of kernel ridge at its best penalty."""
    strengths, directions = np.linalg.eigh(similarity)
    projected = directions.T @ (columns - columns.mean(axis=0))
    errors, squares = [], directions**2
    for penalty in _WIDTH_SEARCH_PENALTIES:
        inverse = 1 / (np.maximum(strengths, 0) + penalty)
        residuals = directions @ (projected * inverse[:, None]) / (squares @ inverse)[:, None]
        errors.append(float((residuals**2).mean()))
    return min(errors)


def _held_out_error(similarity: np.ndarray, columns: np.ndarray, folds: list[InnerFold]) -> float:
    """The squared error of kernel ridge on `folds`, at its best penalty."""
    errors = np.zeros(len(_WIDTH_SEARCH_PENALTIES))
    for train, held_out in folds:
        strengths, directions = np.linalg.eigh(similarity[np.ix_(train, train)])
        centred = columns - columns[train].mean(axis=0)
        projected = directions.T @ centred[train]
        unseen = similarity[np.ix_(held_out, train)] @ directions
        for place, penalty in enumerate(_WIDTH_SEARCH_PENALTIES):
            estimate = unseen @ (projected / (np.maximum(strengths, 0) + penalty)[:, None])
            errors[place] += ((estimate - centred[held_out]) ** 2).sum()
    return float(errors.min())


@dataclass(repr=False, eq=False, kw_only=True)
class SupportVectors(Learner):
    """A support vector machine with a Gaussian kernel, calibrated on inner folds."""

    c: float
    sharpness: float  # times scikit-learn's "scale" for gamma

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        gamma = self.gamma_ = 2 * self.sharpness / typical_distance(X) ** 2
        if not self.classify:
            self.machine_: Any = SVR(C=self.c, gamma=gamma, epsilon=0.05).fit(X, y, sample_weight)
            return self
        self.machine_ = SVC(
            C=self.c, gamma=gamma, decision_function_shape="ovo", random_state=self.seed
        )
        self.calibration_ = self._fit_calibrated(
            self.machine_, self._margins, X, y, sample_weight, self._inner_folds(y, groups, times)
        )
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return self.calibration_(self._margins(X)) if self.classify else self.machine_.predict(X)

    def _margins(self, X: np.ndarray) -> np.ndarray:
        """Each class's smallest one-vs-one margin, which calibrates better than votes."""
        duels = self.machine_.decision_function(X)
        if duels.ndim == 1:
            return np.c_[-duels, duels]
        margins = np.full((len(X), len(self.machine_.classes_)), np.inf)
        for duel, first, second in zip(duels.T, *np.triu_indices(margins.shape[1], 1), strict=True):
            margins[:, first] = np.minimum(margins[:, first], duel)
            margins[:, second] = np.minimum(margins[:, second], -duel)
        return margins


@dataclass(repr=False, eq=False, kw_only=True)
class Neighbours(Learner):
    """Nearest neighbours, weighted by distance, as many as do best on held-out rows."""

    power: int  # of the Minkowski distance

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        self.columns_ = as_columns(y, self.classify)
        self.weights_ = np.ones(len(y)) if sample_weight is None else sample_weight
        self.closest_ = 0.01 * typical_distance(X)
        self.index_ = NearestNeighbors(n_neighbors=min(64, len(y) - 1), p=self.power).fit(X)
        folds, scored, weights = self._validation(y, sample_weight, groups, times)
        distances, rows = self._search_folds(X, folds) if folds else self.index_.kneighbors()
        counted = slice(None) if folds else scored
        best_error = np.inf
        for count in (2, 4, 8, 16, 32, 64):
            votes = self._votes(distances[:, :count], rows[:, :count])
            error = self._errors(votes[counted] - self.columns_[scored]).sum(axis=1) @ weights
            if error < best_error:
                best_error, self.count_, self.left_out_ = error, min(count, rows.shape[1]), votes
        if self.classify:
            scores = soft_log(self.left_out_[counted])
            self.calibration_ = Calibration().fit(scores, y[scored], weights)
        return self

    def _search_folds(self, X: np.ndarray, folds: list[InnerFold]) -> list[np.ndarray]:
        """For the held-out rows: the distances to their nearest training rows, and those rows."""
        count = min(self.index_.n_neighbors, *(len(train) for train, _ in folds))
        found = []
        for train, held_out in folds:
            index = NearestNeighbors(n_neighbors=count, p=self.power).fit(X[train])
            distances, rows = index.kneighbors(X[held_out])
            found.append((distances, train[rows]))
        return [np.vstack(parts) for parts in zip(*found, strict=True)]

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self._votes(*self.index_.kneighbors(X, self.count_))

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return (
            self.calibration_(soft_log(self.scores(X))) if self.classify else self.scores(X)[:, 0]
        )

    def _votes(self, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weights = self.weights_[rows] / (distances + self.closest_)
        votes = sum(
            weights[:, [rank]] * self.columns_[rows[:, rank]] for rank in range(rows.shape[1])
        )
        return votes / weights.sum(axis=1, keepdims=True)
