"""scikit-learn estimators whose `fit` is a Pipelore run."""

import os
import signal
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pipelore.executor.workers.openmp import explaining_openmp
from pipelore.tables.text_dtype import TEXT_DTYPE

# Unpickling imports this module directly, and so skips the same check in `pipelore.__getattr__`.
with explaining_openmp():
    import lightgbm  # noqa: F401

from pipelore import documents, service
from pipelore.errors import PipeloreError
from pipelore.executor.keywords import check_keywords
from pipelore.executor.run import Result
from pipelore.key_value_options import Entries, as_entries
from pipelore.option_names import ESTIMATORS
from pipelore.pipelines.stored import load_pipeline
from pipelore.predictor.input_checks import examine
from pipelore.predictor.storage import check_destination
from pipelore.progress import LoggedProgress
from pipelore.related.sources import KeptTables, Related
from pipelore.tables.inference.spelling import as_labels, as_text
from pipelore.tables.inference.variants import label_key
from pipelore.tables.io.folders import DiskFolder
from pipelore.tables.io.frames import as_frame
from pipelore.tables.names import clean_names
from pipelore.tables.picture_columns import NewPictures
from pipelore.tasks.protocol import checked_seed
from pipelore.tasks.target import Label, as_label
from pipelore.tasks.task import Task, TaskOptions, read_task

_KINDS_TO_WARN_OF = ("leak", "drift", "identifier")


@dataclass(repr=False, eq=False, kw_only=True)
class _Estimator(BaseEstimator):
    budget: float | None = None
    trials: int | None = None
    metric: str | None = None
    group: str | None = None
    time: str | None = None
    kinds: Mapping[str, str] | None = None
    family: str | None = None
    only: str | Sequence[str] = ()
    exclude: str | Sequence[str] = ()
    catalog_only: bool = False
    pipeline: str | Sequence[str] = ()
    whole_budget: bool = False
    goal: float | None = None
    max_latency: float | None = None
    single: bool = False
    remember: bool = False
    graph: str | os.PathLike[str] | None = None
    starter: bool = True
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None
    verbose: int = 0  # an estimator that was pickled without it finds this default on the class
    related: Related | None = None
    link: Entries = None
    cutoff: Entries = None
    features: bool = True

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, which `pipelore predict` reads, with the run's report.

        Only an untouched model of the same task is replaced. Another is moved aside and named.
        """
        check_is_fitted(self)
        is_complete = getattr(self, "status_", "complete") == "complete"  # old pickles have none
        with ESTIMATORS.in_errors():
            destination = check_destination(Path(folder))
            moved = destination.save(self._model, self._artifacts, replaces=is_complete)
        if moved:
            warnings.warn(moved, stacklevel=2)

    @property
    def pipeline_(self) -> Pipeline:
        """With `single=True`, the fitted scikit-learn pipeline."""
        check_is_fitted(self)
        files = [file for member in self._model.record.members for file in member.files]
        if len(files) > 1:
            raise AttributeError("The model is a blend. Fit it with single=True for one pipeline.")
        pipeline = load_pipeline(self._model.pickles[files[0]], self._model.pretrained)
        self._apply_postprocessing(pipeline[-1])
        return pipeline

    def _apply_postprocessing(self, last_step: Any) -> None:
        """Make a pipeline's last step predict as the model does."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.non_deterministic = self.trials is None
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        former = {"_papers": "_artifacts"}  # as version 0.1.0 pickled it
        super().__setstate__({former.get(name, name): value for name, value in state.items()})

    def _run(self, X: Any, y: pd.Series, sample_weight: Any, **given: Any) -> Task:
        started = time.monotonic()
        parameters = {each.name: getattr(self, each.name) for each in fields(self)}
        check_keywords(parameters)
        progress = LoggedProgress(ESTIMATORS, verbose=bool(self.verbose))
        with ESTIMATORS.in_errors():
            negated = {"no_write": not self.remember, "no_features": not self.features}
            options = service.run_options(parameters | negated, seed=_as_seed(self.random_state))
            features = _as_frame(X, fewest_rows=2)
            finished = service.run(
                lambda: self._task(features, y, sample_weight, **given),
                options,
                started=started,
                graph=self.graph,
                starter=self.starter,
                workers=self.n_jobs,
                signals=[signal.SIGINT],
                listener=progress,
            )
        result = finished.result
        progress.summarise(result)
        serious = [str(each) for each in result.findings if each.kind in _KINDS_TO_WARN_OF]
        doubts = () if result.assessment.beats_a_constant else result.record.verdicts[:1]
        for notice in (*result.notices, *_caveats(result), *serious, *doubts):
            warnings.warn(ESTIMATORS.reword(notice), stacklevel=3)

        self._model, self._artifacts = result.model, finished.artifacts
        self._related = KeptTables(result.model.record.related, self.related or ())
        self._names = clean_names(features.columns)
        self.n_features_in_ = features.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in features.columns):
            self.feature_names_in_ = features.columns.to_numpy(dtype=object)
        self.score_, self.interval_ = result.record.score, result.record.interval
        document = documents.of_run(result)
        self.scores_, self.status_ = document.scores, document.status
        self.latency_, self.features_ = document.latency, document.features
        self.findings_ = ESTIMATORS.reword(result.findings)
        self.leaderboard_ = pd.DataFrame(result.leaderboard)
        return result.plan.task

    def _task(self, features: pd.DataFrame, y: pd.Series, sample_weight: Any, **given: Any) -> Task:
        check_consistent_length(features, y, sample_weight)
        for role, name in (("group", self.group), ("time", self.time)):
            if pd.api.types.is_list_like(name):
                raise PipeloreError(f"{role} takes the name of a column. Add its values to X.")
        added = {"target": y}
        if sample_weight is not None:
            added["weight"] = pd.Series(np.asarray(sample_weight, dtype=float))
        frame = pd.concat([features, *added.values()], axis=1)
        wanted = [values.name or role for role, values in added.items()]
        frame.columns = clean_names([*features.columns, *wanted])
        roles = dict(zip(added, frame.columns[features.shape[1] :], strict=True))
        options = TaskOptions(
            metric=self.metric,
            group=self.group,
            time=self.time,
            kinds=self.kinds or {},
            family=self.family,
            related=self.related or (),
            link=as_entries(self.link),
            cutoff=as_entries(self.cutoff),
            **roles,
            **given,
        )
        return read_task(frame, options)

    def _cells(self, X: Any, related: Related | None) -> pd.DataFrame:
        """Check and parse new rows. A frame's columns are found by name, an array's by position."""
        check_is_fitted(self)
        named = as_frame(X)
        frame = _as_frame(X if named is None else named)
        is_named = hasattr(self, "feature_names_in_") or (
            set(clean_names(frame.columns)) == set(self._names)
        )
        if named is None or not is_named:
            if frame.shape[1] != self.n_features_in_:
                raise PipeloreError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            frame = frame.set_axis(self._names, axis=1)
        check_keywords({"related": related})
        tables = getattr(self, "_related", KeptTables(None, ()))  # old pickles have none
        pictures = NewPictures(self._model.record.table_columns)
        with ESTIMATORS.in_errors():
            frame = pictures.read(frame, DiskFolder())
            new = examine(self._model, tables.added_to(frame, related or ()))
        for notice in (*pictures.notices(), *new.notices, *map(str, new.findings)):
            warnings.warn(ESTIMATORS.reword(notice), stacklevel=3)
        return new.features


@dataclass(repr=False, eq=False, kw_only=True)
class PipeloreClassifier(ClassifierMixin, _Estimator):
    """Tries the pipelines that the graph recommends, and predicts with a blend of the best.

    The parameters are the options of `pipelore run`. Outcomes reach the graph only with
    `remember=True`, since an outer cross-validation would otherwise learn from its own folds.
    After `fit`, `score_` estimates the model's score within `interval_`, `leaderboard_` lists the
    trials and `findings_` what the data checks found. Where the score depends on what the new rows
    are, `scores_` has one for each case, and `score_` is the cautious one.

    `features_` lists the derived features that the model reads, each with its gain and the past
    tasks that suggested it. With `features=False`, none is derived.

    `related` has other tables by name, such as `{"orders": frame}`. They are used whole in every
    fit and prediction. `predict(X, related=...)` takes newer frames for some or all of them.

    `verbose=1` prints a line for each trial. The same lines always go to the logger "pipelore",
    at level INFO.
    """

    positive: Label | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = _as_series(y)
        if len({isinstance(label, str) for label in y.dropna().unique()}) > 1:
            raise PipeloreError("The labels in y mix strings and numbers. Make them all one.")
        labels = np.asarray(y.dropna().tolist())
        check_classification_targets(labels)
        # As categories, labels such as "NA" or "01" are not parsed as missing values or numbers.
        y = y if labels.dtype.kind in "biuf" else y.astype("category")
        task = self._run(X, y, sample_weight, problem="multiclass", positive=self.positive)
        self.classes_ = _without_variants(labels, task.classes)
        place_of = {as_label(label): place for place, label in enumerate(self.classes_)}
        self._places = np.array([place_of[label] for label in task.classes])
        return self

    def predict_proba(self, X: Any, *, related: Related | None = None) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        cells = self._cells(X, related)
        probabilities = np.zeros((len(cells), len(self.classes_)))
        probabilities[:, self._places] = self._model.estimate(cells)
        return probabilities

    def predict(self, X: Any, *, related: Related | None = None) -> np.ndarray:
        cells = self._cells(X, related)
        return self.classes_[self._places[self._model.class_numbers(cells)]]

    def _apply_postprocessing(self, last_step: Any) -> None:
        factors = np.array(self._model.record.class_factors or np.ones(len(self._places)))
        numbers = last_step.classes_
        last_step.relabel(
            self.classes_[self._places[numbers]],
            factors[numbers],
            self._model.record.inverse_temperature,
        )


@dataclass(repr=False, eq=False, kw_only=True)
class PipeloreRegressor(RegressorMixin, _Estimator):
    """Like `PipeloreClassifier`, for a numeric target."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._run(X, _as_series(y), sample_weight, problem="regression")
        return self

    def predict(self, X: Any, *, related: Related | None = None) -> np.ndarray:
        cells = self._cells(X, related)
        return self._model.predict(cells)

    def _apply_postprocessing(self, last_step: Any) -> None:
        if self._model.is_never_negative:
            last_step.bounds_ = np.maximum(last_step.bounds_, 0.0)


def _caveats(result: Result) -> Iterator[str]:
    if result.was_stopped:
        yield "The search was interrupted. The model is the best of the trials that had finished."
    if not result.meets_latency:
        yield (
            f"The fastest model takes {result.latency:,.1f} ms for a row, which is over "
            f"max_latency={result.plan.options.max_latency:g}."
        )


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


def _as_seed(random_state: int | np.random.RandomState | None) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return checked_seed(random_state or 0)


def _as_frame(X: Any, fewest_rows: int = 1) -> pd.DataFrame:
    if (frame := as_frame(X)) is not None:
        return frame.reset_index(drop=True)
    array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows)
    return pd.DataFrame(array).infer_objects()


def _as_series(y: Any) -> pd.Series:
    if isinstance(y, pd.Series):
        return y.reset_index(drop=True)
    if isinstance(name := getattr(y, "name", None), str) and hasattr(y, "to_pandas"):
        return y.to_pandas().rename(name)
    return pd.Series(column_or_1d(y, warn=True)).infer_objects()
