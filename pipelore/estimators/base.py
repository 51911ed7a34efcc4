"""What both estimators share: their parameters, the run, new rows, saving and pickling."""

import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pipelore import documents, service
from pipelore.autologging import without_autologging
from pipelore.errors import PipeloreError
from pipelore.estimators.inputs import Target, joined_table, rows_to_predict
from pipelore.executor.keywords import check_keywords, pipelines_in
from pipelore.executor.result import Result
from pipelore.executor.targets.merging import merged_sentences
from pipelore.executor.validation.operating_points import in_words
from pipelore.key_value_options import Entries, as_entries
from pipelore.option_names import ESTIMATORS
from pipelore.pipelines.stored import load_pipeline
from pipelore.predictor.given_layout import as_pandas
from pipelore.predictor.input_checks import examine
from pipelore.predictor.loading import SavedModel
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, models_of, reader_of
from pipelore.predictor.outputs import Outputs
from pipelore.predictor.quick_rows import predict_one_row
from pipelore.predictor.storage import check_destination
from pipelore.progress import LoggedProgress
from pipelore.related.sources import KeptTables, Related
from pipelore.tables.io.folders import DiskFolder
from pipelore.tables.io.frames import as_frame
from pipelore.tables.names import clean_names
from pipelore.tables.picture_columns import NewPictures
from pipelore.tasks.fit_inputs import features_frame, given_rows_of
from pipelore.tasks.given_rows import GivenRows, can_take
from pipelore.tasks.metric_spellings import is_builtin
from pipelore.tasks.protocol import MOST_FOLDS, checked_seed
from pipelore.tasks.task import NO_COLUMN, Task, TaskOptions
from pipelore.tasks.task_set import TaskSet, read_python_tasks
from pipelore.trained_model import TrainedModel

_KINDS_TO_WARN_OF = ("leak", "drift", "identifier")
_MAY_BE_CODE = ("metric", "cv", "pipeline")


@dataclass(repr=False, eq=False, kw_only=True)
class PipeloreEstimator(BaseEstimator):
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
    describe: str | None = None
    scheduler: str | None = None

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
    def model_(self) -> TrainedModel:
        """The fitted model, as `pipelore.load` would give it once it is saved."""
        check_is_fitted(self)
        tables = getattr(self, "_related", KeptTables(None, ()))  # old pickles have none
        return TrainedModel(SavedModel.of(self._model, self._artifacts), tables)

    @property
    def importance_(self) -> Any:
        """How much the loss rises when each column is shuffled, as a frame."""
        return self.model_.importance_

    @property
    def out_of_fold_(self) -> pd.DataFrame | None:
        """The predictions that gave `score_`. The index has the rows' positions in `X`."""
        return self.model_.out_of_fold_

    def explain(self, X: Any, top: int = 3, *, related: Related | None = None) -> pd.DataFrame:
        """Each row's `top` reasons: a column in `reason_1`, its effect in `effect_1`, and so on."""
        return self._extras(X, *self._cells(X, related), explain=top)

    def _extras(self, X: Any, features: pd.DataFrame, given: Any, **wanted: Any) -> pd.DataFrame:
        with ESTIMATORS.in_errors():
            table = Outputs(**wanted).extras(self._model, features, as_pandas(given))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    @property
    def pipeline_(self) -> Any:
        """With `single=True`, the fitted scikit-learn pipeline.

        For several targets it is a list, which has None for a target that gets a constant.
        """
        check_is_fitted(self)
        return self._unwrapped([self._pipeline(at) for at in range(len(self._models))])

    def _pipeline(self, target: int) -> Pipeline | None:
        model = self._models[target]
        files = [file for member in model.record.members for file in member.files]
        if len(files) > 1:
            raise AttributeError("The model is a blend. Fit it with single=True for one pipeline.")
        if not files:
            return None
        pipeline = load_pipeline(model.pickles[files[0]], model.pretrained)
        self._apply_postprocessing(pipeline[-1], target)
        return pipeline

    def _apply_postprocessing(self, last_step: Any, target: int) -> None:
        """Make a pipeline's last step predict as the model for the target at that place does."""
        raise NotImplementedError

    @property
    def _models(self) -> tuple[Model, ...]:
        return models_of(self._model)

    @staticmethod
    def _unwrapped(by_target: list[Any]) -> Any:
        """As in scikit-learn, one target has its value alone, and several have a list."""
        return by_target if len(by_target) > 1 else by_target[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.multi_output = True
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

    def _run(self, targets: Sequence[Target], test: Any, **choices: Any) -> None:
        started = time.monotonic()
        if isinstance(self.cv, Iterator):  # it can be read only once, and cannot be cloned
            self.cv = list(islice(self.cv, MOST_FOLDS + 1))
        parameters = {each.name: getattr(self, each.name) for each in fields(self)}
        check_keywords(parameters)
        progress = LoggedProgress(ESTIMATORS, verbose=bool(self.verbose))
        with ESTIMATORS.in_errors(), without_autologging():
            negated = {"no_write": not self.remember, "no_features": not self.features}
            features = features_frame(targets[0].given.X, fewest_rows=2)
            options = service.run_options(
                parameters | negated,
                seed=_as_seed(self.random_state),
                test=rows_to_predict(test, features),
            )
            finished = service.run(
                lambda: self._tasks(features, targets, **choices),
                options,
                started=started,
                graph=self.graph,
                starter=self.starter,
                workers=self.n_jobs,
                signals=[signal.SIGINT],
                listener=progress,
            )
        progress.summarise(finished.results)
        for notice in _warnings_of(finished):
            warnings.warn(ESTIMATORS.reword(notice), stacklevel=3)

        self._keep(finished)
        self._names = clean_names(features.columns)
        self.n_features_in_ = features.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in features.columns):
            self.feature_names_in_ = features.columns.to_numpy(dtype=object)

    def _keep(self, finished: service.FinishedRun) -> None:
        """Set the fitted attributes that come from the run."""
        results, predictions = finished.results, finished.predictions
        self._model = results.model
        self._artifacts = dict[str, str | bytes](finished.artifacts)
        self._artifacts.update(predictions.artifacts() if predictions else {})
        self._related = KeptTables(reader_of(self._model).record.related, self.related or ())
        document = documents.of_run(results)
        metric = results.metric or results.first.plan.task.metric
        self.score_, self.interval_ = document.score, document.interval
        self.metric_ = metric.label if metric.is_scorer else document.task.metric
        self.greater_is_better_ = results.metric and metric.higher_is_better
        self.scores_, self.status_ = document.scores, document.status
        self.latency_, self.features_ = document.latency, document.features
        self.findings_ = ESTIMATORS.reword(document.findings)
        self.predictions_ = predictions.table if predictions else None
        self.n_outputs_ = len(results.tasks.targets)
        self.targets_ = ESTIMATORS.reword(document.targets)
        self.leaderboard_ = pd.DataFrame(
            {"target": name} | vars(row) if results.is_several else vars(row)
            for name, result in results.by_target.items()
            for row in result.leaderboard
        )

    def _tasks(self, features: pd.DataFrame, targets: Sequence[Target], **choices: Any) -> TaskSet:
        for role, name in (("group", self.group), ("time", self.time)):
            if pd.api.types.is_list_like(name):
                other = ", or pass them as fit(X, y, groups=...)" * (role == "group")
                raise PipeloreError(
                    f"{role} takes the name of a column. Add its values to X{other}."
                )
        table = joined_table(features, targets)
        if "group" in table.roles and self.group not in (None, NO_COLUMN):
            raise PipeloreError("Give either group or the groups of fit, and not both.")
        roles: dict[str, Any] = {"group": self.group} | table.roles
        options = TaskOptions(
            target=table.targets if len(targets) > 1 else table.targets[0],
            describe=self.describe,
            time=self.time,
            kinds=self.kinds or {},
            family=self.family,
            related=self.related or (),
            link=as_entries(self.link),
            cutoff=as_entries(self.cutoff),
            **roles,
            **choices,
        )

        def rows_of(task: Task) -> GivenRows:
            return given_rows_of(targets[table.targets.index(task.target)].given, features, task)

        needs_rows = self._has_code() or not is_builtin(self.metric)
        return read_python_tasks(table.frame, options, self.name, rows_of if needs_rows else None)

    def _predicted(
        self, X: Any, related: Related | None, model: AnyModel | None = None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each target, the estimates and the class numbers."""
        if "_model" not in self.__dict__:  # scikit-learn's check takes a part of one row's time
            check_is_fitted(self)
        model, row = model or self._model, X
        if not hasattr(self, "feature_names_in_"):
            is_one_row = isinstance(X, np.ndarray) and X.shape == (1, self.n_features_in_)
            row = dict(zip(self._names, X[0].tolist(), strict=True)) if is_one_row else None
        elif type(X) is not pd.DataFrame:
            row = None
        if related is None and (found := predict_one_row(model, row)):
            told = {t.record.target: e.notices for t, e in zip(self._models, found, strict=True)}
            for notice in merged_sentences(told) if any(told.values()) else ():
                warnings.warn(ESTIMATORS.reword(notice), stacklevel=3)
            return [(each.estimates, each.class_numbers) for each in found]
        cells = self._cells(X, related, stacklevel=4)
        return [each.finished(*cells) for each in models_of(model)]

    def _cells(
        self, X: Any, related: Related | None, stacklevel: int = 3
    ) -> tuple[pd.DataFrame, Any]:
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
        pictures = NewPictures(reader_of(self._model).record.table_columns)
        with ESTIMATORS.in_errors():
            frame = pictures.read(frame, DiskFolder())
            new = examine(self._model, tables.added_to(frame, related or ()))
        for notice in (*pictures.notices(), *new.notices, *map(str, new.findings)):
            warnings.warn(ESTIMATORS.reword(notice), stacklevel=stacklevel)
        return new.features, given


def _warnings_of(finished: service.FinishedRun) -> Iterator[str]:
    results = finished.results
    yield from results.notices
    yield from finished.predictions.notices if finished.predictions else ()
    if results.was_stopped:
        yield "The search was interrupted. The model is the best of the trials that had finished."
    if not results.meets_latency:
        yield (
            f"The fastest model takes {results.latency:,.1f} ms for a row, which is over "
            f"max_latency={results.latency_limit:g}."
        )
    yield from (str(each) for each in results.findings if each.kind in _KINDS_TO_WARN_OF)
    yield from merged_sentences({name: _doubts(each) for name, each in results.by_target.items()})


def _doubts(result: Result) -> list[str]:
    """The verdicts that say that the model is of no use, or does not do what was asked."""
    doubts = [] if result.assessment.beats_a_constant else [*result.record.verdicts[:1]]
    if (point := result.record.operating_point) and point.is_alarming:
        doubts += in_words(point)
    return doubts


def _as_seed(random_state: int | np.random.RandomState | None) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return checked_seed(random_state or 0)
