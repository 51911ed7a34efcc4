"""Call a user's scikit-learn scorer on stored predictions.

A scorer takes `(estimator, X, y)`, but a blend is chosen from out-of-fold predictions, of which no
one estimator is the source. So the scorer gets a stand-in that answers with those predictions.
"""

import inspect
import math
import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from pipelore.tables.io.frames import as_frame
from pipelore.tasks.given_rows import GivenRows, take
from pipelore.tasks.truth import Truth

_TINY = 1e-300


class Scorer:
    """The `compute` of a metric. Its scores have the sign that the user's own function gives."""

    def __init__(self, scoring: Any, given: GivenRows) -> None:
        self._scoring, self._given = scoring, given
        # scikit-learn has no public way to ask a scorer what it was made of.
        self.function = getattr(scoring, "_score_func", scoring)
        self.is_made = self.function is not scoring  # by `make_scorer`
        module = str(getattr(self.function, "__module__", ""))
        self.is_scikit_learns = module.startswith("sklearn.metrics.")
        self.settings: dict[str, Any] = getattr(scoring, "_kwargs", {})
        self.higher_is_better = getattr(scoring, "_sign", 1) > 0
        self.takes_weights = "sample_weight" in parameters_of(self.function)
        self.methods: set[str] = set()  # of the estimator, which it has called so far
        self.floor: float | None = None  # to which lower predictions are raised
        self.last_error: str | None = None
        self._known: dict[tuple[int, int], float] = {}

    @property
    def reads_labels(self) -> bool:
        """Whether it has asked for predicted labels, and for nothing else."""
        return bool(len(self._given.classes)) and self.methods == {"predict"}

    def __call__(self, truth: Truth, prediction: np.ndarray) -> float | None:
        """The score, or None if the scorer fails on these predictions or gives no finite number."""
        read = prediction.argmax(axis=1) if self.reads_labels else prediction
        # A search asks about the same rows and labels again and again.
        key = hash(np.asarray(truth.rows).tobytes()), hash(read.tobytes())
        if key not in self._known:
            try:
                self._known[key] = self.score(truth, prediction)
            except Exception as error:
                self._known[key], self.last_error = math.nan, f"{type(error).__name__}: {error}"
        return self._known[key] if math.isfinite(self._known[key]) else None

    def cost(self, truth: Truth, prediction: np.ndarray) -> float:
        """The score, turned so that lower is better. An undefined one is the worst."""
        score = self(truth, prediction)
        return math.inf if score is None else -score if self.higher_is_better else score

    def score(self, truth: Truth, prediction: np.ndarray) -> float:
        """The score, or whatever error the scorer raises."""
        given, rows = self._given, truth.rows
        assert rows is not None
        prediction = prediction.copy() if self.floor is None else prediction.clip(self.floor)
        weighs = self.takes_weights and given.weights is not None
        weights = take(given.weights, rows) if weighs else None
        if self.is_scikit_learns and self.reads_labels and self.takes_weights:
            # They read only the confusion matrix, so one weighted row can stand for each cell.
            cells = truth.y * len(given.classes) + prediction.argmax(axis=1)
            _, firsts, cell_of_row = np.unique(cells, return_index=True, return_inverse=True)
            rows, prediction = rows[firsts], prediction[firsts]
            weights = np.bincount(cell_of_row, weights)
        y = take(given.target, rows)
        # What `make_scorer` gives only hands `X` on, so it is spared the copy.
        X = rows[:, None] if self.is_made else given.features(rows)
        kind = _Classifier if len(given.classes) else _Regressor
        estimator = kind(X, prediction, given.classes, self.methods)
        extra = {} if weights is None else {"sample_weight": weights}
        # Thresholds are tried at which a class is never predicted, and metrics warn of that.
        with (
            warnings.catch_warnings(action="ignore"),
            config_context(assume_finite=True, skip_parameter_validation=bool(self.methods)),
        ):
            value = self._scoring(
                estimator, X, np.asarray(y) if self.is_scikit_learns else y, **extra
            )
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "biuf":
            raise TypeError(f"It must return one number, and not a {type(value).__name__}.")
        return float(np.asarray(value).item()) * (1 if self.higher_is_better else -1) + 0.0


def parameters_of(function: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # some compiled functions have no signature
        return {}


class _StandIn(BaseEstimator):
    def __init__(
        self, X: Any, prediction: np.ndarray, labels: np.ndarray, called: set[str]
    ) -> None:
        self.X, self.prediction, self.labels, self.called = X, prediction, labels, called

    def fit(self, X: Any, y: Any, **others: Any) -> None:
        raise TypeError("It fits the estimator, but is given only a model's predictions.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _answer(self, method: str, X: Any) -> np.ndarray:
        """The predictions for `X`, which must be the scored rows or some of them."""
        self.called.add(method)
        if X is self.X:
            return self.prediction
        known, first_rows = self._hashes
        places = pd.Index(known).get_indexer(_row_hashes(X))
        if (places < 0).any():
            raise TypeError("It predicts changed rows, but only those of X have predictions.")
        return self.prediction[first_rows[places]]

    @cached_property
    def _hashes(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(_row_hashes(self.X), return_index=True)


class _Regressor(RegressorMixin, _StandIn):
    def predict(self, X: Any) -> np.ndarray:
        return self._answer("predict", X)


class _Classifier(ClassifierMixin, _StandIn):
    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self.labels)

    def predict(self, X: Any) -> np.ndarray:
        return self.labels[self._answer("predict", X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._answer("predict_proba", X)[:, np.argsort(self.labels)]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return np.log(np.maximum(self.predict_proba(X), _TINY))

    def decision_function(self, X: Any) -> np.ndarray:
        return log_odds(self.predict_proba(X))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Probabilities in the shape of scikit-learn's `decision_function`."""
    logs = np.log(np.maximum(probabilities, _TINY))
    return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs


def _row_hashes(X: Any) -> np.ndarray:
    frame = pd.DataFrame(X) if (named := as_frame(X)) is None else named
    return pd.util.hash_pandas_object(frame.astype(object).map(repr), index=False).to_numpy()
