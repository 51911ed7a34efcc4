"""Linear learners that choose the strength of their own penalty."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV, LogisticRegression
from sklearn.model_selection import KFold

from pipelore.pipelines.parts.learner import (
    Calibration,
    Learner,
    as_columns,
    at,
    blocks_of,
    probabilities_of,
)
from pipelore.pipelines.sklearn_versions import logistic_penalty, penalty_count
from pipelore.tasks.inner_folds import InnerFold

_REWEIGHTINGS = 2
_COLUMNS_AT_ONCE = 48
_NEWTON_STEPS, _WIDEST_LOG_RATE = 4, 8.0


class _RidgePath:
    """Weighted ridge regression at any penalty, from one decomposition."""

    def __init__(self, X: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> None:
        self.weights, self.roots = weights, np.sqrt(weights)[:, None]
        self.centre, self.means = (weights @ each / weights.sum() for each in (X, columns))
        self.Z, self.targets = X - self.centre, self.roots * (columns - self.means)
        self.Z *= self.roots
        self.basis, self.strengths = _principal_directions(self.Z)
        self.projected = self.basis.T @ self.targets

    def solution(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the intercept."""
        shrunk = self.projected / (self.strengths + penalty)[:, None]
        coefficients = self.Z.T @ (self.basis @ shrunk)
        return coefficients, self.means - self.centre @ coefficients

    def left_out_residuals(self, penalties: np.ndarray) -> Iterator[np.ndarray]:
        """For each penalty, each row's residual under the model of all the other rows."""
        kept = self.strengths[:, None] / (self.strengths[:, None] + penalties)
        leverages = np.vstack([block**2 @ kept for block in blocks_of(self.basis)])
        leverages += (self.weights / self.weights.sum())[:, None]
        # Leaving a row out divides its residual by one minus its leverage.
        divisors = np.maximum(1 - leverages, 1e-10) * self.roots.clip(1e-12)
        # A product takes as long for a few columns as for one, so penalties share it.
        count = max(1, _COLUMNS_AT_ONCE // self.targets.shape[1])
        for start in range(0, len(penalties), count):
            shares = kept.T[start : start + count]
            fitted = self.basis @ np.hstack([each[:, None] * self.projected for each in shares])
            for place, own in enumerate(np.hsplit(fitted, len(shares)), start):
                yield (self.targets - own) / divisors[:, [place]]


@dataclass(repr=False, eq=False, kw_only=True)
class Ridge(Learner):
    """Least squares with the penalty that does best with each row left out in turn.

    Where rows are grouped or in time, inner folds choose it instead. Classes are fitted as columns
    of ones and zeros, and calibrated on those held-out scores, which costs far less than a logistic
    model on many columns. scikit-learn's `RidgeCV` gives the same fit, but repeats its largest
    product for every penalty.

    For rates it is a Poisson regression, by iteratively reweighted least squares.
    """

    can_fit_rates = True

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        given = np.ones(len(y)) if sample_weight is None else sample_weight
        columns = as_columns(y, self.classify)
        penalties = np.logspace(-5, 5, 21) * (_mean_variance(X) or 1.0)
        folds, scored, usual_weights = self._validation(y, sample_weight, groups, times)
        scored_weights = usual_weights
        weights, expected = given, (y + y.mean()) / 2
        for _ in range(_NEWTON_STEPS if self.rates else 1 + _REWEIGHTINGS * self.absolute):
            if self.rates:
                columns, weights = (np.log(expected) + y / expected - 1)[:, None], given * expected
                scored_weights = usual_weights * expected[scored]
            path = _RidgePath(X, columns, weights)
            residuals = (
                _held_out_residuals(X, columns, weights, folds, penalties)
                if folds
                else (each[scored] for each in path.left_out_residuals(penalties))
            )
            penalty, residual = min(
                zip(penalties, residuals, strict=True),
                key=lambda pair: self._errors(pair[1]).sum(axis=1) @ scored_weights,
            )
            [left_out] = path.left_out_residuals(np.array([penalty]))
            weights = _towards_median(left_out[:, 0], given) if self.absolute else given
            if self.rates:
                expected = _as_rates(columns - left_out)[:, 0]
        self.penalty_, self.left_out_ = penalty, columns - left_out
        self.coefficients_, self.intercept_ = path.solution(penalty)
        self.calibration_ = None
        if self.classify:
            held_out = columns[scored] - residual
            self.calibration_ = Calibration().fit(held_out, y[scored], scored_weights)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coefficients_ + self.intercept_

    def estimate(self, X: np.ndarray) -> np.ndarray:
        scores = _as_rates(self.scores(X)) if self.rates else self.scores(X)
        return self.calibration_(scores) if self.calibration_ else scores[:, 0]


def _mean_variance(X: np.ndarray) -> float:
    centre = X.mean(axis=0)
    return float(sum(np.square(block - centre).sum() for block in blocks_of(X)) / X.size)


def _as_rates(logs: np.ndarray) -> np.ndarray:
    """Rates from their logarithms, within sane multiples of the mean rate, which is 1."""
    return np.exp(logs.clip(-_WIDEST_LOG_RATE, _WIDEST_LOG_RATE))


def _towards_median(residuals: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Weights under which least squares comes close to least absolute error (a step of IRLS)."""
    sizes = np.abs(residuals)
    factors = 1 / np.maximum(sizes, float(np.median(sizes)) or float(sizes.mean()) or 1.0)
    factors = factors if weights is None else factors * weights
    return factors / factors.mean()


def _held_out_residuals(
    X: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    folds: list[InnerFold],
    penalties: np.ndarray,
) -> Iterator[np.ndarray]:
    """For each penalty, the residuals of the folds' held-out rows, one fold after another."""
    parts = [
        (_RidgePath(X[train], columns[train], weights[train]), X[rows], columns[rows])
        for train, rows in folds
    ]
    for penalty in penalties:
        residuals = []
        for path, unseen, truth in parts:
            coefficients, intercept = path.solution(penalty)
            residuals.append(truth - unseen @ coefficients - intercept)
        yield np.vstack(residuals)


def _principal_directions(Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and squared singular values, from the smaller Gram matrix."""
    is_wide = Z.shape[1] >= len(Z) - 1
    strengths, vectors = np.linalg.eigh(Z @ Z.T if is_wide else Z.T @ Z)
    is_real = strengths > 1e-13 * strengths.max()
    strengths, vectors = strengths[is_real], vectors[:, is_real]
    return vectors if is_wide else Z @ (vectors / np.sqrt(strengths)), strengths


@dataclass(repr=False, eq=False, kw_only=True)
class ElasticNet(Learner):
    """A sparse linear model of values, with the penalty that does best on inner folds."""

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        folds = (
            KFold(4, shuffle=True, random_state=self.seed)
            if groups is None and times is None
            else self._inner_folds(y, groups, times, used=4)
        )
        self.model_ = ElasticNetCV(l1_ratio=0.9, cv=folds, tol=1e-3, **penalty_count(30))
        self.model_.fit(X, y, sample_weight)
        for _ in range(_REWEIGHTINGS * self.absolute):
            self.model_.fit(X, y, _towards_median(y - self.estimate(X), sample_weight))
        self.penalty_ = self.model_.alpha_
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return X @ self.model_.coef_ + self.model_.intercept_


@dataclass(repr=False, eq=False, kw_only=True)
class Logistic(Learner):
    """Logistic regression, with the penalty relaxed for as long as inner folds gain by it."""

    sparse: bool = False

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        folds = self._inner_folds(y, groups, times)
        models = [self._model() for _ in folds]
        best_loss, best_c = np.inf, 1.0
        with warnings.catch_warnings():
            # Stopping short of the optimum is one more penalty, and the inner folds judge it too.
            warnings.simplefilter("ignore", ConvergenceWarning)
            for c in np.logspace(-2.5, 3, 12) * (3 if self.sparse else 1):
                loss = 0.0
                for model, (train, held_out) in zip(models, folds, strict=True):
                    model.set_params(C=c).fit(X[train], y[train], at(sample_weight, train))
                    estimate = model.predict_proba(X[held_out])
                    loss += self._loss(y[held_out], estimate, at(sample_weight, held_out))
                if loss > best_loss * 1.01:
                    break
                # Until a first coefficient leaves zero, every sparse model is equally useless.
                if loss < best_loss * 0.999 or not models[0].coef_.any():
                    best_loss, best_c = loss, c
            self.model_ = self._model().set_params(C=best_c, max_iter=300).fit(X, y, sample_weight)
        self.penalty_ = 1 / best_c
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return probabilities_of(X @ self.model_.coef_.T + self.model_.intercept_)

    def _model(self) -> LogisticRegression:
        if self.sparse:
            return LogisticRegression(
                **logistic_penalty(l1_ratio=0.9),
                solver="saga",
                tol=5e-3,
                max_iter=40,
                warm_start=True,
                random_state=self.seed,
            )
        return LogisticRegression(warm_start=True)
