"""Definitions that a short script copies. Each is a brief form of one in `pipelines.parts`."""

import warnings
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import QuantileTransformer, StandardScaler

from pipelore.explaining.plain.feature_parts import days


def as_labels(cells: pd.Series) -> pd.Series:
    text = cells.astype("string").fillna("").str.strip().str.removesuffix(".0").astype(object)
    return text.mask(text.str.lower().isin(["?", "n/a", "#n/a", "nan", "null"]), "")


def as_numbers(cells: pd.Series) -> pd.Series:
    text = as_labels(cells).str.replace(r"^[$€£]|,(?=\d{3}\b)|^[-.]$", "", regex=True).str.lower()
    text = text.replace(["true", "yes", "t", "y"], "1").replace(["false", "no", "f", "n"], "0")
    return pd.to_numeric(text.replace(["na", "none", "inf", "-inf"], "")).astype(float)


def as_dates(cells: pd.Series, spelling: str) -> pd.Series:
    cells = cells if cells.dtype.kind == "M" else as_labels(cells).replace("NA", "")
    return pd.to_datetime(cells, format=spelling, utc=True).dt.tz_localize(None)


def date_parts(dates: pd.Series) -> pd.DataFrame:
    own, angle = dates.dt, 2 * np.pi * dates.dt.day_of_year / 365.25
    parts = {"days": days(dates), "month": own.month, "day": own.day, "dow": own.day_of_week}
    parts |= {"hour": own.hour + own.minute / 60, "sin": np.sin(angle), "cos": np.cos(angle)}
    return pd.DataFrame(parts, dtype=float).add_prefix(f"{dates.name}: ")


@dataclass(repr=False, eq=False)
class CrossFitted(TransformerMixin, BaseEstimator):
    """Calls `add(X, seen, y)` with the training rows as `seen`, but never with a row's own fold."""

    add: Any

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.X_, self.y_ = X, pd.Series(np.asarray(y))
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any) -> pd.DataFrame:
        folds = KFold(10, shuffle=True, random_state=0).split(self.fit(X, y).X_)
        return pd.concat(self.add(X.take(a), X.take(b), self.y_[b]) for b, a in folds).sort_index()

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.add(X.copy(), self.X_, self.y_)


class RobustScale(StandardScaler):
    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        deviation = super().fit(X).scale_
        low, self.mean_, high = np.quantile(X, [0.16, 0.5, 0.84], axis=0)
        self.scale_ = np.where(high > low, (high - low) / 2, deviation)
        return self


def squash(X: np.ndarray, limit: float = 3) -> np.ndarray:
    """Bend outliers smoothly towards plus or minus `limit`."""
    return X / np.sqrt(1 + (X / limit) ** 2)


class NormalScores(QuantileTransformer):
    def transform(self, X: np.ndarray) -> np.ndarray:
        return ndtri(0.02 + 0.96 * super().transform(X))


@dataclass(repr=False, eq=False)
class Ramps(TransformerMixin, BaseEstimator):
    """Adds a piecewise-linear encoding, between quantiles, of each column with several values."""

    pieces: int

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        varied = [place for place, values in enumerate(X.T) if len(set(values)) > 2]
        shares = np.linspace(0, 1, 1 + np.clip(1000 // max(1, len(varied)), 2, self.pieces))
        self.knots_ = {place: np.unique(np.quantile(X[:, place], shares)) for place in varied}
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        ramps = [(X[:, [at]] - knots[:-1]) / np.diff(knots) for at, knots in self.knots_.items()]
        return np.hstack([X, *(each.clip(0, 1) - 0.5 for each in ramps)])


def as_columns(y: Any, classify: bool) -> np.ndarray:
    """The target as centred columns: one for each class, or one of values."""
    columns = (pd.get_dummies(y) if classify else pd.DataFrame(y)).to_numpy(dtype=float)
    return (columns - columns.mean(axis=0)) / (columns - columns.mean(axis=0)).std()


def importances(X: Any, y: Any, classify: bool) -> np.ndarray:
    rows = np.random.RandomState(0).permutation(len(X))[:2000]
    forest = ExtraTreesRegressor(24, min_samples_leaf=5, max_features=50, random_state=0)
    forest.fit(np.nan_to_num(X)[rows], as_columns(y, classify)[rows].squeeze())
    return forest.feature_importances_


@dataclass(repr=False, eq=False)
class WeighByRelevance(TransformerMixin, BaseEstimator):
    """Stretches the columns that matter, so that distances depend on them most."""

    classify: bool

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.weights_ = importances(X, y, self.classify) + 1e-6
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X * np.sqrt(self.weights_ / self.weights_.mean())


@dataclass(repr=False, eq=False)
class MostRelevant(TransformerMixin, BaseEstimator):
    count: int
    classify: bool

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.kept_ = np.sort(np.argsort(-importances(X, y, self.classify))[: self.count])
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.kept_]


@dataclass(repr=False, eq=False)
class Varied(TransformerMixin, BaseEstimator):
    fewest_values: int

    def fit(self, X: Any, y: Any = None) -> Self:
        self.kept_ = pd.DataFrame(X).nunique().to_numpy() >= self.fewest_values
        return self

    def transform(self, X: Any) -> np.ndarray:
        return np.asarray(X)[:, self.kept_]


class Frequencies(TransformerMixin, BaseEstimator):
    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.counts_ = {name: labels.value_counts() for name, labels in X.items()}
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        return np.log([X[name].map(each).fillna(1) for name, each in self.counts_.items()]).T


def arithmetic(X: np.ndarray) -> np.ndarray:
    a, b = (X[:, side] for side in np.triu_indices(X.shape[1], 1))
    return np.hstack([a + b, a - b, a * b, a / np.where(b == 0, np.nan, b)])


def products(X: np.ndarray) -> np.ndarray:
    a, b = (X[:, side] for side in np.triu_indices(X.shape[1]))
    return 0.3 * a * b


@dataclass(repr=False, eq=False)
class LearnDistance(TransformerMixin, BaseEstimator):
    """Stretches what a kernel model's prediction depends on, as recursive feature machines do."""

    classify: bool
    rounds: int
    rotate: bool = False

    def fit(self, X: np.ndarray, y: Any) -> Self:
        rows = np.random.RandomState(0).permutation(len(X))[:1200]
        columns, self.stretch_ = as_columns(y, self.classify)[rows], np.eye(X.shape[1])
        for _ in range(self.rounds):
            Z = X[rows] @ self.stretch_
            distances = euclidean_distances(Z) / np.sqrt(8 * Z.var(axis=0).sum())
            weights = np.linalg.solve(np.exp(-distances) + 0.02 * np.eye(len(Z)), columns)
            pull = np.exp(-distances) / np.where(distances > 1e-5, distances, np.inf)
            gradients = np.vstack([pull * w @ Z - Z * (pull @ w)[:, None] for w in weights.T])
            outer = self.stretch_ @ gradients.T @ gradients @ self.stretch_
            sizes, axes = np.linalg.eigh(outer if self.rotate else np.diag(np.diag(outer)))
            self.stretch_ = axes * (sizes.clip(0) / sizes.mean()) ** 0.4 @ axes.T
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X @ self.stretch_


@dataclass(repr=False, eq=False)
class Scores(TransformerMixin, BaseEstimator):
    """Stacking: a regressor's predictions as columns. Training rows get those of other folds."""

    model: Any
    classify: bool

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.model_ = clone(self.model).fit(X, as_columns(y, self.classify))
        return self

    def fit_transform(self, X: np.ndarray, y: Any) -> np.ndarray:
        columns, folds = as_columns(y, self.classify), KFold(10, shuffle=True, random_state=0)
        return cross_val_predict(self.fit(X, y).model, X, columns, cv=folds).reshape(len(X), -1)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X).reshape(len(X), -1)


@dataclass(repr=False, eq=False)
class Annealed(BaseEstimator):
    """The mean of networks that train for `stages` of at most 12, with a falling learning rate."""

    network: Any
    stages: int
    count: int = 1

    def fit(self, X: np.ndarray, y: Any) -> Self:
        seeds = map(np.random.RandomState, range(self.count))
        self.networks_ = [clone(self.network).set_params(random_state=each) for each in seeds]
        for network, stage in product(self.networks_, range(self.stages)):
            rate = self.network.learning_rate_init * (1 + np.cos(np.pi * (stage + 0.5) / 12)) / 2
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                network.set_params(learning_rate_init=rate, warm_start=True).fit(X, y)
        self.classes_ = getattr(network, "classes_", np.empty(0))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.mean([each.predict_proba(X) for each in self.networks_], axis=0)

    def predict(self, X: np.ndarray) -> np.ndarray:
        if len(self.classes_):
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return np.mean([each.predict(X) for each in self.networks_], axis=0)


@dataclass(repr=False, eq=False)
class SoftVotes(ClassifierMixin, BaseEstimator):
    """Scores the classes so that one with no vote is not ruled out."""

    voters: Any

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.voters_, self.classes_ = clone(self.voters).fit(X, y), np.unique(y)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return np.log(self.voters_.predict_proba(X) + 0.02 / len(self.classes_))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.voters_.predict(X)


@dataclass(repr=False, eq=False)
class LeastMargins(ClassifierMixin, BaseEstimator):
    """Scores a class by its least margin against any other, which calibrates better than votes."""

    machine: Any

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.machine_, self.classes_ = clone(self.machine).fit(X, y), np.unique(y)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        margins, count = self.machine_.decision_function(X), len(self.classes_)
        margins, owners = np.hstack([margins, -margins]), np.hstack(np.triu_indices(count, 1))
        return np.column_stack([margins[:, owners == each].min(axis=1) for each in range(count)])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.machine_.predict(X)
