"""A user's own estimator as a member of a blend. Models pickle these classes.

It gets the user's `X` and labels as they were given, under the scikit-learn settings of its `fit`.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import has_fit_parameter

from pipelore import user_code
from pipelore.pipelines.parts.adapters import adjusted
from pipelore.pipelines.parts.fit_arguments import is_a_search, keyword_for_weights
from pipelore.pipelines.parts.learner import Calibration, at
from pipelore.predictor.given_layout import GivenLayout
from pipelore.predictor.postprocess import temperature_scaled
from pipelore.tasks.given_rows import take
from pipelore.tasks.inner_folds import inner_folds

_INNER_PARTS, _FEWEST_AGREEING = 4, 0.9
_WITH_CODE = ("estimator", "estimator_", "layout")


@dataclass(frozen=True, eq=False)
class OwnRows:
    """Training rows. Only the first four reach the estimator."""

    X: Any
    y: Any
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    units: np.ndarray | None = None  # which inner folds keep together
    times: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "OwnRows":
        others = (at(each, rows) for each in (self.weights, self.groups, self.units, self.times))
        return OwnRows(take(self.X, rows), take(self.y, rows), *others)


@dataclass(repr=False, eq=False)
class OwnModel(BaseEstimator):
    estimator: Any
    layout: GivenLayout
    config: dict[str, Any]

    adjustment_ = None  # the model's, once the pipeline is used alone

    def fit(self, rows: OwnRows, seed: int = 0) -> Self:
        self.estimator_ = self._fitted_copy(rows)
        return self

    def _fitted_copy(self, rows: OwnRows) -> Any:
        with config_context(**self.config):
            fitted, extra = unfitted_copy(self.estimator), {}
            if rows.weights is not None and (keyword := weights_keyword(fitted, self.config)):
                extra[keyword] = rows.weights
            if rows.groups is not None and _takes_groups(fitted, self.config):
                extra["groups"] = rows.groups
            fitted.fit(rows.X, rows.y, **extra)
        return fitted

    def _call(self, fitted: Any, method: str, X: Any) -> np.ndarray:
        # It gets a copy, as a transformer may change its input in place.
        with config_context(**self.config):
            answer = np.asarray(getattr(fitted, method)(take(X, np.arange(len(X)))))
        if answer.shape[:1] != (len(X),):
            raise ValueError(f"{method} gave the shape {answer.shape} for {len(X):,} rows.")
        return answer

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        own = {name: state.pop(name) for name in _WITH_CODE if name in state}
        return state | {"code": user_code.dumps(own)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(user_code.loads(state.pop("code")) | state)


@dataclass(repr=False, eq=False)
class OwnRegressor(RegressorMixin, OwnModel):
    bounds_ = -np.inf, np.inf  # of its predictions

    def predict(self, X: Any) -> np.ndarray:
        values = self._call(self.estimator_, "predict", X).astype(float).reshape(len(X))
        return adjusted(values.clip(*self.bounds_), self.adjustment_)


@dataclass(repr=False, eq=False)
class OwnClassifier(ClassifierMixin, OwnModel):
    """Its classes are the numbers of the user's `labels`, until `relabel` gives them others.

    An estimator without probabilities gets some by temperature scaling of its margins, or else of
    its votes, on inner folds. That leaves the order of the rows and the likeliest class as it is.
    """

    labels: np.ndarray

    def fit(self, rows: OwnRows, seed: int = 0) -> Self:
        self.classes_ = self.order_ = np.arange(len(self.labels))
        self.factors_, self.inverse_temperature_ = np.ones(len(self.labels)), 1.0
        super().fit(rows[np.arange(len(rows.y))])
        self.calibration_: Calibration | None = None
        if not hasattr(self.estimator_, "predict_proba"):
            self._calibrate(rows, seed)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        if self.calibration_ is None:
            probabilities = self._by_class(self.estimator_, "predict_proba", X, 0.0)
            if probabilities.min() < 0 or not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3):
                raise ValueError("predict_proba gave rows that are no probabilities.")
        else:
            probabilities = self.calibration_(self._margins(self.estimator_, X))
        return temperature_scaled(probabilities, self.inverse_temperature_)[:, self.order_]

    def predict(self, X: Any) -> np.ndarray:
        scores = self.predict_proba(X) * self.factors_
        return self.classes_[adjusted(scores, self.adjustment_).argmax(axis=1)]

    def relabel(
        self, labels: np.ndarray, factors: np.ndarray, inverse_temperature: float = 1.0
    ) -> None:
        """Give each class a label, and a factor on its probability when a label is picked."""
        self.order_, self.inverse_temperature_ = np.argsort(labels), inverse_temperature
        self.classes_, self.factors_ = labels[self.order_], factors[self.order_]

    def _calibrate(self, rows: OwnRows, seed: int) -> None:
        y, used = self._numbers(rows.y), _INNER_PARTS if len(rows.y) < 1_000 else 1
        folds = inner_folds(
            y, rows.units, rows.times, classify=True, seed=seed, parts=_INNER_PARTS, used=used
        )
        fits = [(self._fitted_copy(rows[train]), take(rows.X, held)) for train, held in folds]
        self.has_margins_ = all(self._has_margins(*each) for each in fits)
        margins = np.vstack([self._margins(*each) for each in fits])
        scored = np.concatenate([held for _, held in folds])
        weights = None if rows.weights is None else rows.weights[scored] / rows.weights.mean()
        self.calibration_ = Calibration().fit(margins, y[scored], weights, shifts=False)

    def _has_margins(self, fitted: Any, X: Any) -> bool:
        """Whether it has a margin for each class, and not, say, for each pair of classes."""
        if not hasattr(fitted, "decision_function"):
            return False
        try:
            likeliest = self._by_class(fitted, "decision_function", X).argmax(axis=1)
        except ValueError:
            return False
        predicted = self._numbers(self._call(fitted, "predict", X))
        return bool(np.mean(likeliest == predicted) >= _FEWEST_AGREEING)

    def _margins(self, fitted: Any, X: Any) -> np.ndarray:
        if self.has_margins_:
            return self._by_class(fitted, "decision_function", X)
        return np.eye(len(self.labels))[self._numbers(self._call(fitted, "predict", X))]

    def _by_class(
        self, fitted: Any, method: str, X: Any, unseen: float | None = None
    ) -> np.ndarray:
        """A column for each class. One that training lacked gets `unseen`, or the row's least."""
        answer = self._call(fitted, method, X).astype(float)
        answer = np.c_[-answer, answer] if answer.ndim == 1 else answer
        places = self._numbers(getattr(fitted, "classes_", np.sort(self.labels)))
        if answer.shape[1:] != places.shape:
            raise ValueError(f"{method} must give a column for each of the {len(places)} classes.")
        columns = np.empty((len(X), len(self.labels)))
        columns[:] = answer.min(axis=1, keepdims=True) if unseen is None else unseen
        columns[:, places] = answer
        return columns

    def _numbers(self, labels: Any) -> np.ndarray:
        number_of = {label: number for number, label in enumerate(self.labels.tolist())}
        try:
            return np.array([number_of[label] for label in np.ravel(labels).tolist()], dtype=int)
        except KeyError as error:
            raise ValueError(f"It gives the label {error}, which y does not have.") from None


def unfitted_copy(estimator: Any) -> Any:
    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # its constructor copies a setting, as CatBoost's does `cat_features`
        return deepcopy(estimator)


def weights_keyword(estimator: Any, config: dict[str, Any]) -> str | None:
    """The argument of `fit` by which sample weights reach the model, if there is one."""
    if _is_routed(estimator, config):
        return "sample_weight" if _requests(estimator, "sample_weight") else None
    return keyword_for_weights(estimator)


def _takes_groups(estimator: Any, config: dict[str, Any]) -> bool:
    if _is_routed(estimator, config):
        return _requests(estimator, "groups")
    return has_fit_parameter(estimator, "groups") or is_a_search(estimator)


def _is_routed(estimator: Any, config: dict[str, Any]) -> bool:
    """Whether it hands on only the metadata that its parts have requested."""
    if not (config["enable_metadata_routing"] and hasattr(estimator, "get_metadata_routing")):
        return False
    return isinstance(estimator.get_metadata_routing(), MetadataRouter)


def _requests(estimator: Any, name: str) -> bool:
    return bool(estimator.get_metadata_routing().consumes("fit", [name]))
