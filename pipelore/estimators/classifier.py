"""The estimator for classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from pipelore.errors import PipeloreError
from pipelore.estimators.base import PipeloreEstimator
from pipelore.estimators.inputs import Target, columns_of, targets_in
from pipelore.estimators.label_scorers import for_each_label
from pipelore.option_names import ESTIMATORS
from pipelore.predictor.loading import SavedModel
from pipelore.predictor.outputs import Outputs
from pipelore.related.sources import Related
from pipelore.tables.inference.spelling import as_labels, as_text
from pipelore.tables.inference.variants import label_key
from pipelore.tables.text_dtype import TEXT_DTYPE
from pipelore.tasks.target import Label, as_label


@dataclass(repr=False, eq=False, kw_only=True)
class PipeloreClassifier(ClassifierMixin, PipeloreEstimator):
    """Tries the pipelines that the graph recommends, and predicts with a blend of the best.

    The parameters are the options of `pipelore run`. Outcomes reach the graph only with
    `remember=True`, since an outer cross-validation would otherwise learn from its own folds.
    After `fit`, `score_` estimates the model's score within `interval_`, `leaderboard_` lists the
    trials and `findings_` what the data checks found. Where the score depends on what the new rows
    are, `scores_` has one for each case, and `score_` is the cautious one.

    `features_` lists the derived features that the model reads, each with its gain and the past
    tasks that suggested it. With `features=False`, none is derived.

    `metric` also takes a scikit-learn scorer, `cv` a splitter, a number of folds or pairs of row
    positions, and `pipeline` your own estimators. Those are tried first, and compete and blend
    with Pipelore's pipelines, unless `search=False`. `greater_is_better_` says which way `score_`
    points: an error is never negated.

    `related` has other tables by name, such as `{"orders": frame}`. They are used whole in every
    fit and prediction. `predict(X, related=...)` takes newer frames for some or all of them.

    A `y` with several columns has a target in each, as for a multi-label task. `classes_` and
    `predict_proba` are then lists, `score_` is the mean, and `targets_` has each target's score.

    For two classes, `cost={"fp": 1, "fn": 20}`, `min_recall` or `min_precision` chooses the
    `threshold_` out of fold, and `operating_point_` says what to expect there.

    `fit(X, y, test=rows)` validates as those rows need, and keeps their `predictions_`.

    `verbose=1` prints a line for each trial. The same lines always go to the logger "pipelore",
    at level INFO.
    """

    positive: Label | None = None
    cost: str | Mapping[str, float] | None = None
    min_recall: float | None = None
    min_precision: float | None = None

    @property
    def threshold_(self) -> Any:
        """The probability from which a row is called positive. None unless it is binary."""
        return self.model_.threshold_

    @property
    def operating_point_(self) -> Any:
        """What to expect at that threshold, and the trade-off with others."""
        return self.model_.operating_point_

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, test: Any = None
    ) -> Self:
        targets = targets_in(X, y, sample_weight, groups)
        labels = [_labels_in(each.values) for each in targets]
        # As categories, labels such as "NA" or "01" are not parsed as missing values or numbers.
        targets = [
            each if own.dtype.kind in "biuf" else Target(each.given, each.values.astype("category"))
            for each, own in zip(targets, labels, strict=True)
        ]
        are_indicators = len(labels) > 1 and all(set(each.tolist()) <= {0, 1} for each in labels)
        with ESTIMATORS.in_errors():
            metric = for_each_label(self.metric) if are_indicators else self.metric
        self._run(targets, test, problem="multiclass", positive=self.positive, metric=metric)
        found = list(map(_classes_of, labels, (each.record.classes for each in self._models)))
        self.classes_ = self._unwrapped([classes for classes, _ in found])
        self._places = self._unwrapped([places for _, places in found])
        return self

    def predict_proba(self, X: Any, *, related: Related | None = None) -> Any:
        """The probability of each class, in the order of `classes_`; a list for several targets."""
        predicted, by_target = self._predicted(X, related), []
        for (estimates, _), (classes, places) in zip(predicted, self._classes, strict=True):
            by_target.append(np.zeros((len(estimates), len(classes))))
            by_target[-1][:, places] = estimates
        return self._unwrapped(by_target)

    @available_if(lambda self: getattr(self.metric, "_response_method", "") == "decision_function")
    def decision_function(self, X: Any, *, related: Related | None = None) -> Any:
        """The log-odds that the scorer in `metric` was given. Other models lack this method."""
        from pipelore.tasks.scorer import log_odds

        probabilities = self.predict_proba(X, related=related)
        if not isinstance(probabilities, list):
            return log_odds(probabilities)
        odds = list(map(log_odds, probabilities))
        return np.column_stack(odds) if all(each.ndim == 1 for each in odds) else odds

    def predict(
        self, X: Any, *, threshold: float | None = None, related: Related | None = None
    ) -> np.ndarray:
        """A label for each row, in a column for each target. `threshold` overrules its own."""
        model = None
        if threshold is not None:
            check_is_fitted(self)
            with ESTIMATORS.in_errors():
                saved = SavedModel.of(self._model, self._artifacts)
                model = Outputs(threshold=threshold).fitted_to(saved.model)
        predicted = zip(self._predicted(X, related, model), self._classes, strict=True)
        columns = [classes[places[numbers]] for (_, numbers), (classes, places) in predicted]
        if len(columns) == 1:
            return columns[0]
        is_alike = len({each.dtype.kind in "biuf" for each in columns}) == 1
        return np.column_stack([each if is_alike else each.astype(object) for each in columns])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With several targets, a row is right if all of its known labels are."""
        check_is_fitted(self)
        if len(self._models) == 1:
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        true = np.column_stack([np.asarray(each, dtype=object) for each in columns_of(y)])
        if true.shape != predicted.shape:
            raise PipeloreError(f"y must have the shape {predicted.shape}, not {true.shape}.")
        is_right = np.where(pd.isna(true), predicted, true) == predicted
        return float(np.average(is_right.all(axis=1), weights=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _classes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each target, its `classes_` and the place there of each of its model's classes."""
        if len(self._models) == 1:
            return [(self.classes_, self._places)]
        return list(zip(self.classes_, self._places, strict=True))

    def _apply_postprocessing(self, last_step: Any, target: int) -> None:
        record, (classes, places) = self._models[target].record, self._classes[target]
        factors = np.array(record.class_factors or np.ones(len(places)))
        numbers = last_step.classes_
        last_step.relabel(classes[places[numbers]], factors[numbers], record.inverse_temperature)
        if adjustment := record.adjustment:
            levels = tuple(numbers[last_step.order_].tolist())
            last_step.adjustment_ = replace(adjustment, levels=levels)


def _labels_in(y: pd.Series) -> np.ndarray:
    if len({isinstance(label, str) for label in y.dropna().unique()}) > 1:
        raise PipeloreError("The labels in y mix strings and numbers. Make them all one.")
    labels = np.asarray(y.dropna().tolist())
    check_classification_targets(labels)
    return labels


def _classes_of(labels: np.ndarray, learned: Sequence[Label]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes as `labels` have them, and the place there of each `learned` one."""
    # Among several targets, one that is never set is given the classes of the others.
    seen = set(map(as_label, np.unique(labels)))
    if unseen := [each for each in learned if each not in seen]:
        labels = np.append(labels, unseen)
    classes = _without_variants(labels, learned)
    place_of = {as_label(label): place for place, label in enumerate(classes)}
    return classes, np.array([place_of[label] for label in learned])


def _without_variants(labels: np.ndarray, learned: Sequence[Label]) -> np.ndarray:
    """The distinct `labels`, with only the learned spelling of those that read as one class."""
    classes, counts = np.unique(labels, return_counts=True)
    if classes.dtype.kind in "biuf":
        return classes
    read = pd.Series(as_labels(as_text(pd.Series(classes))), dtype=TEXT_DTYPE).fillna("")
    keys = [label_key(each) for each in read]
    chosen = {as_label(classes[place]): place for place in counts.argsort(kind="stable")}
    kept = {chosen[label] for label in learned}
    taken = {keys[place] for place in kept}
    return classes[[place in kept or key not in taken for place, key in enumerate(keys)]]
