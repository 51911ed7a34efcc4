"""scikit-learn estimators whose `fit` is a Pipelore run."""

import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from pipelore.executor.workers.openmp import explaining_openmp
from pipelore.tables.text_dtype import TEXT_DTYPE

# Unpickling imports this module directly, and so skips the same check in `pipelore.__getattr__`.
with explaining_openmp():
    import lightgbm  # noqa: F401

from pipelore import documents, service
from pipelore.autologging import without_autologging
from pipelore.errors import PipeloreError
from pipelore.executor.keywords import check_keywords, pipelines_in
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
from pipelore.tasks.fit_inputs import (
    FitInputs,
    features_frame,
    fit_inputs,
    given_rows_of,
    group_numbers,
)
from pipelore.tasks.given_rows import can_take
from pipelore.tasks.metrics import is_builtin
from pipelore.tasks.protocol import MOST_FOLDS, checked_seed
from pipelore.tasks.target import Label, as_label
from pipelore.tasks.task import NO_COLUMN, Task, TaskOptions, read_python_task

_KINDS_TO_WARN_OF = ("leak", "drift", "identifier")
_MAY_BE_CODE = ("metric", "cv", "pipeline")


@dataclass(repr=False, eq=False, kw_only=True)
class _Estimator(BaseEstimator):
    budget: float | None = None
    trials: int | None = None
    metric: str | Callable[..., float] | None = None
    group: str | None = None
    time: str | None = None
    kinds: Mapping[str, str] | None = None
    family: str | None = None
    only: str | Sequence[str] = ()
    exclude: str | Sequence[str] = ()
    catalog_only: bool = False
    pipeline: Any = ()  # ids and estimators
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
    cv: Any = None
    search: bool | None = None
    name: str | None = None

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

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if not self._has_code():
            return state
        from pipelore import user_code

        code = user_code.dumps({name: state.pop(name) for name in _MAY_BE_CODE if name in state})
        return state | {"_code": code}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_code" in state:
            from pipelore import user_code

            state = user_code.loads(state.pop("_code")) | state
        former = {"_papers": "_artifacts"}  # as version 0.1.0 pickled it
        super().__setstate__({former.get(name, name): value for name, value in state.items()})

    def _has_code(self) -> bool:
        """Whether a parameter is an object that the user may have written."""
        parts = self.metric, self.cv, *pipelines_in(self.pipeline)
        return not all(isinstance(each, str | Integral | None) for each in parts)

    def _run(self, given: FitInputs, y: pd.Series, **choices: Any) -> Task:
        """`y` is the target as the task is to read it."""
        started = time.monotonic()
        if isinstance(self.cv, Iterator):  # it can be read only once, and cannot be cloned
            self.cv = list(islice(self.cv, MOST_FOLDS + 1))
        parameters = {each.name: getattr(self, each.name) for each in fields(self)}
        check_keywords(parameters)
        progress = LoggedProgress(ESTIMATORS, verbose=bool(self.verbose))
        with ESTIMATORS.in_errors(), without_autologging():
            negated = {"no_write": not self.remember, "no_features": not self.features}
            options = service.run_options(parameters | negated, seed=_as_seed(self.random_state))
            features = features_frame(given.X, fewest_rows=2)
            finished = service.run(
                lambda: self._task(given, features, y, **choices),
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
        metric = result.plan.task.metric
        self.metric_ = metric.label if metric.is_scorer else metric.name
        self.greater_is_better_ = metric.higher_is_better
        document = documents.of_run(result)
        self.scores_, self.status_ = document.scores, document.status
        self.latency_, self.features_ = document.latency, document.features
        self.findings_ = ESTIMATORS.reword(result.findings)
        self.leaderboard_ = pd.DataFrame(result.leaderboard)
        return result.plan.task

    def _task(self, given: FitInputs, features: pd.DataFrame, y: pd.Series, **choices: Any) -> Task:
        check_consistent_length(features, y, given.weights)
        for role, name in (("group", self.group), ("time", self.time)):
            if pd.api.types.is_list_like(name):
                other = ", or pass them as fit(X, y, groups=...)" * (role == "group")
                raise PipeloreError(
                    f"{role} takes the name of a column. Add its values to X{other}."
                )
        added = {"target": y}
        if given.weights is not None:
            added["weight"] = pd.Series(np.asarray(given.weights, dtype=float))
        if given.groups is not None:
            if self.group not in (None, NO_COLUMN):
                raise PipeloreError("Give either group or the groups of fit, and not both.")
            added["group"] = group_numbers(given.groups, len(y))
        frame = pd.concat([features, *added.values()], axis=1)
        wanted = [values.name or role for role, values in added.items()]
        frame.columns = clean_names([*features.columns, *wanted])
        roles: dict[str, Any] = {"group": self.group}
        roles.update(zip(added, frame.columns[features.shape[1] :], strict=True))
        options = TaskOptions(
            metric=self.metric,
            time=self.time,
            kinds=self.kinds or {},
            family=self.family,
            related=self.related or (),
            link=as_entries(self.link),
            cutoff=as_entries(self.cutoff),
            **roles,
            **choices,
        )
        needs_rows = self._has_code() or not is_builtin(self.metric)
        rows_of = partial(given_rows_of, given, features) if needs_rows else None
        return read_python_task(frame, options, self.name, rows_of)

    def _cells(self, X: Any, related: Related | None) -> tuple[pd.DataFrame, Any]:
        """New rows, parsed and as given. A frame's columns go by name, an array's by position."""
        check_is_fitted(self)
        named = as_frame(X)
        frame = features_frame(X if named is None else named)
        is_named = hasattr(self, "feature_names_in_") or (
            set(clean_names(frame.columns)) == set(self._names)
        )
        if named is None or not is_named:
            if frame.shape[1] != self.n_features_in_:
                raise PipeloreError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            X = frame = frame.set_axis(self._names, axis=1)
        given = X if can_take(X) else frame
        check_keywords({"related": related})
        tables = getattr(self, "_related", KeptTables(None, ()))  # old pickles have none
        pictures = NewPictures(self._model.record.table_columns)
        with ESTIMATORS.in_errors():
            frame = pictures.read(frame, DiskFolder())
            new = examine(self._model, tables.added_to(frame, related or ()))
        for notice in (*pictures.notices(), *new.notices, *map(str, new.findings)):
            warnings.warn(ESTIMATORS.reword(notice), stacklevel=3)
        return new.features, given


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

    `metric` also takes a scikit-learn scorer, `cv` a splitter, a number of folds or pairs of row
    positions, and `pipeline` your own estimators. Those are tried first, and compete and blend
    with Pipelore's pipelines, unless `search=False`. `greater_is_better_` says which way `score_`
    points: an error is never negated.

    `related` has other tables by name, such as `{"orders": frame}`. They are used whole in every
    fit and prediction. `predict(X, related=...)` takes newer frames for some or all of them.

    `verbose=1` prints a line for each trial. The same lines always go to the logger "pipelore",
    at level INFO.
    """

    positive: Label | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        given, y = fit_inputs(X, y, sample_weight, groups)
        if len({isinstance(label, str) for label in y.dropna().unique()}) > 1:
            raise PipeloreError("The labels in y mix strings and numbers. Make them all one.")
        labels = np.asarray(y.dropna().tolist())
        check_classification_targets(labels)
        # As categories, labels such as "NA" or "01" are not parsed as missing values or numbers.
        y = y if labels.dtype.kind in "biuf" else y.astype("category")
        task = self._run(given, y, problem="multiclass", positive=self.positive)
        self.classes_ = _without_variants(labels, task.classes)
        place_of = {as_label(label): place for place, label in enumerate(self.classes_)}
        self._places = np.array([place_of[label] for label in task.classes])
        return self

    def predict_proba(self, X: Any, *, related: Related | None = None) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        cells, given = self._cells(X, related)
        probabilities = np.zeros((len(cells), len(self.classes_)))
        probabilities[:, self._places] = self._model.estimate(cells, given)
        return probabilities

    @available_if(lambda self: getattr(self.metric, "_response_method", "") == "decision_function")
    def decision_function(self, X: Any, *, related: Related | None = None) -> np.ndarray:
        """The log-odds that the scorer in `metric` was given. Other models lack this method."""
        from pipelore.tasks.scorer import log_odds

        return log_odds(self.predict_proba(X, related=related))

    def predict(self, X: Any, *, related: Related | None = None) -> np.ndarray:
        cells = self._cells(X, related)
        return self.classes_[self._places[self._model.class_numbers(*cells)]]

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self._run(*fit_inputs(X, y, sample_weight, groups), problem="regression")
        return self

    def predict(self, X: Any, *, related: Related | None = None) -> np.ndarray:
        cells = self._cells(X, related)
        return self._model.predict(*cells)

    def _apply_postprocessing(self, last_step: Any) -> None:
        if (floor := self._model.floor) is not None:
            last_step.bounds_ = np.maximum(last_step.bounds_, floor)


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
