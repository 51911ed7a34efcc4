"""A worker process: it reads jobs from standard input and answers on standard output."""

import gc
import importlib
import os
import pickle
import shutil
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sklearn
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from pipelore.encoders.weights import using_saved_weights
from pipelore.executor.workers.jobs import Encoded, EncodingJob, Failure, Fit, Job, TrainingData
from pipelore.executor.workers.parent_watch import exit_with
from pipelore.features.feature import Feature
from pipelore.features.screening import ScreeningRequest, screen
from pipelore.features.training_rows import TrainingRows
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.registry import active_steps, operators, spare_read_by
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.stored import as_stored
from pipelore.pipelines.tuned import tuned_in
from pipelore.predictor.model import predict_with
from pipelore.tasks.metrics import DEFAULT_METRICS, scored_metrics

if TYPE_CHECKING:
    from pipelore.executor.workers.own_rows import OwnData

_TRAINING_ROWS_SCORED, _ROWS_ENCODED_FOR_TIMING = 500, 5

_loaded_encoders: set[str] = set()


def serve() -> None:
    """Do jobs until the input closes. The process's one argument is its parent's id."""
    scratch: list[Path] = []  # where the latest job saves, which a killed run cannot remove

    def tidy_up() -> None:
        for folder in scratch:
            shutil.rmtree(folder, ignore_errors=True)

    watcher = exit_with(int(sys.argv[1]), tidy_up)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # Libraries print, even from C; that must not reach the channel for replies.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # This process runs nothing but trials, and their scores say more than their warnings.
    warnings.simplefilter("ignore")
    # A forest would check its parameters once per tree, and the collector walk every module.
    sklearn.set_config(skip_parameter_validation=True)
    gc.freeze()
    gc.enable()

    def reply(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    with suppress(EOFError, BrokenPipeError):
        while True:
            message = pickle.load(sys.stdin.buffer)
            if isinstance(message, TrainingData):
                training_data = message
                continue
            steps: tuple[Any, Any] = _load_encoder, _encode
            if isinstance(message, Job):
                steps = _import_libraries, _perform
                scratch[:] = [message.save_to.parent] if message.save_to else []
            prepare, perform = steps
            failure = _guarded(prepare, training_data, message)
            reply("started")
            reply(failure or _guarded(perform, training_data, message))
    if scratch:
        watcher.join()


def _guarded(work: Any, training_data: TrainingData, job: Job | EncodingJob) -> Any:
    started = time.process_time()
    try:
        with using_saved_weights(training_data.saved_weights):
            return work(training_data, job)
    except (Exception, SystemExit) as error:
        kinds = [kind for kind in (ImportError, OSError) if isinstance(error, kind)]
        return Failure(
            "out_of_memory" if isinstance(error, MemoryError) else "failed",
            (kinds[0] if kinds else type(error)).__name__,
            str(error).strip().partition("\n")[0],
            time.process_time() - started,
        )


def _load_encoder(training_data: TrainingData, job: EncodingJob) -> None:
    """Encode one value before the clock starts, as that loads the network."""
    if job.encoder.name not in _loaded_encoders:
        job.encoder.compute(job.values[:1])
        _loaded_encoders.add(job.encoder.name)


def _encode(training_data: TrainingData, job: EncodingJob) -> Encoded:
    started, on_the_clock = time.process_time(), time.monotonic()
    job.encoder.fill_cache(job.values)
    return Encoded(time.process_time() - started, time.monotonic() - on_the_clock)


def _import_libraries(training_data: TrainingData, job: Job) -> None:
    """Build the pipeline once before its clock starts, as that imports what it needs."""
    if own := training_data.own_for(job):
        own.model(job.pipeline.id)
        return
    columns = training_data.rows.columns
    for step in active_steps(job.pipeline, {column.kind for column in columns}):
        if library := operators()[step.operator].library:
            importlib.import_module(library)
    build(job.pipeline, columns, training_data.problem, job.seed, spare=training_data.rows.nameable)


def _perform(training_data: TrainingData, job: Job) -> Fit:
    if training_data.own_for(job):
        # Each worker has one core, and the limits would not see processes that it started.
        with parallel_config(backend="sequential"):
            return _fit(training_data, job, ())
    if not isinstance(job.features, ScreeningRequest):
        return _fit(training_data, job, job.features)
    rows = training_data.rows[job.train]
    truth = rows.truth.reweighted(job.train_weights)
    if training_data.objective == "rmsle":
        truth = replace(truth, y=np.log1p(truth.y))
    started = time.process_time()
    screening = screen(replace(rows, truth=truth), job.features, job.seed)
    seconds = time.process_time() - started
    fitted = _fit(training_data, job, tuple(screening.kept))
    return replace(fitted, screening=screening, screening_seconds=seconds)


class _Unfitted(NamedTuple):
    pipeline: Any
    inputs: Callable[[np.ndarray], Any]  # for some rows
    fit: Callable[[], object]


def _built(training_data: TrainingData, job: Job, features: tuple[Feature, ...]) -> _Unfitted:
    data = training_data.rows
    spare = data.nameable if job.pipeline.composition else data.spare
    named = spare_read_by(job.pipeline, data.columns, spare)
    frame = data.frame_for(features if job.pipeline.is_enriched else (), named)
    facts = training_data.problem, job.seed, training_data.objective
    derived = features, spare, training_data.class_count
    pipeline = build(job.pipeline, data.columns, *facts, *derived)

    def fit_it() -> None:
        trained = data.truth[job.train].reweighted(job.train_weights)
        fit(
            pipeline,
            frame.iloc[job.train],
            trained.y,
            weights=trained.weights,
            groups=None if data.units is None else data.units[job.train],
            times=None if data.times is None else data.times[job.train],
            deadline=job.deadline,
        )

    return _Unfitted(pipeline, lambda rows: frame.iloc[rows], fit_it)


def _users_own(own: "OwnData", job: Job) -> _Unfitted:
    model, rows = own.model(job.pipeline.id), own.rows[job.train]
    if job.train_weights is not None:
        rows = replace(
            rows, weights=job.train_weights * (1 if rows.weights is None else rows.weights)
        )
    return _Unfitted(Pipeline([("model", model)]), own.features, partial(model.fit, rows, job.seed))


def _fit(training_data: TrainingData, job: Job, features: tuple[Feature, ...]) -> Fit:
    data, own = training_data.rows, training_data.own_for(job)
    pipeline, inputs, fit_it = _users_own(own, job) if own else _built(training_data, job, features)

    def predict(rows: np.ndarray) -> np.ndarray:
        prediction = predict_with(pipeline, inputs(rows), training_data.class_count)
        if not np.isfinite(prediction).all():
            raise FloatingPointError("It predicted a value that is not finite.")
        return prediction

    np.random.seed(job.seed)  # for steps that take no seed
    started, on_the_clock = time.process_time(), time.monotonic()
    trained = data.truth[job.train].reweighted(job.train_weights)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        fit_it()
    fitted = time.process_time()
    prediction = None if job.validation is None else predict(job.validation)
    predicted = time.process_time()

    scores = {}
    if job.validation is not None and prediction is not None:
        truth = data.truth[job.validation].reweighted(job.validation_weights)
        scores = {
            metric.name: metric.score(truth, prediction)
            for metric in scored_metrics(training_data.problem, training_data.metric)
        }
    training_loss = None
    if job.scores_training:
        some = slice(None, None, 1 + len(job.train) // _TRAINING_ROWS_SCORED)
        metric = DEFAULT_METRICS[training_data.problem]
        score = metric.score(trained[some], predict(job.train[some]))
        training_loss = None if score is None else metric.loss(score)
    if job.save_to is not None:
        job.save_to.write_bytes(as_stored(pipeline))
    learner = getattr(pipeline[-1], "learner_", None)
    row_seconds = 0.0
    if job.times_a_row:
        row_seconds = min(timeit.repeat(partial(predict, job.train[:1]), number=1, repeat=3))
        row_seconds += _seconds_to_encode_a_row(job.pipeline, data)
    return Fit(
        prediction,
        scores,
        training_loss,
        fit_seconds=fitted - started,
        predict_seconds=predicted - fitted,
        clock_seconds=time.monotonic() - on_the_clock,
        best_iteration=getattr(learner, "best_iteration_", None),
        converged=getattr(learner, "converged_", not caught),
        was_cut=getattr(learner, "was_cut_", False),
        tuned=tuned_in(pipeline),
        row_seconds=row_seconds,
    )


def _seconds_to_encode_a_row(pipeline: PipelineSpec, rows: TrainingRows) -> float:
    """What a new row takes beyond a training row, whose vectors are in the cache."""
    seconds = 0.0
    for encoder in encoders_of(pipeline):
        for name in (column.name for column in rows.columns if column.kind == encoder.kind):
            values = rows.frame[name].dropna().iloc[:_ROWS_ENCODED_FOR_TIMING]
            # The median leaves out the call that loads the network.
            timings = [timeit.timeit(partial(encoder.compute, [v]), number=1) for v in values]
            seconds += float(np.median(timings or 0.0))
    return seconds
