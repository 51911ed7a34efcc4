"""Run trials fold by fold on a pool, and hand each over as it finishes."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from pipelore.executor.own_estimators import OwnEstimator
from pipelore.executor.trials.encoding import Encodings
from pipelore.executor.trials.trial import PruneReason, Trial, TrialRequest, outcome_of, with_scorer
from pipelore.executor.workers.jobs import Encoded, Failure, Fit, Job, TrainingData
from pipelore.executor.workers.pool import Limits, Pool
from pipelore.features.training_rows import TrainingRows
from pipelore.pipelines.mutations import capped
from pipelore.pipelines.tuned import usual_of
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task

Chooser = Callable[[Sequence[str]], TrialRequest | None]
Pending = Future[Fit | Failure | None]

_OUT_OF_TIME = Failure("timeout", "Timeout", "The budget ended before its last fold.")


@dataclass(eq=False)
class _Running:
    request: TrialRequest
    splits: Splits
    jobs: list[Job]
    futures: list[Pending] = field(default_factory=list)
    pruned: PruneReason | None = None

    def is_waiting(self) -> bool:
        return all(future.done() for future in self.futures)

    def abandon_if_failed(self, done: Pending) -> None:
        if not done.cancelled() and (done.exception() or not isinstance(done.result(), Fit)):
            for future in self.futures:
                future.cancel()


@dataclass(frozen=True)
class TrialRunner:
    """Where one task's trials run. Fitted pipelines are kept only if there is a `folder`."""

    pool: Pool
    task: Task
    splits: Splits
    source: str
    run: str | None = None
    folder: Path | None = None
    times_a_row: bool = False
    # Once it is set, running trials are called off, which says nothing of their pipelines.
    stop: threading.Event = field(default_factory=threading.Event)
    encodings: Encodings | None = None  # if they are shared with other runners
    on_chunk: Callable[[Encoded], None] = lambda chunk: None
    saved_weights: Sequence[Path] = ()
    own: Sequence[OwnEstimator] = ()  # each is fitted in place of its pipeline, on `task.given`
    _running: list[_Running] = field(default_factory=list, init=False)
    _encoding: list[TrialRequest] = field(default_factory=list, init=False)  # waiting for that

    def start(self, request: TrialRequest) -> None:
        """Start its first folds or, if its encoders' cache lacks values, wait for those."""
        if all(each.is_complete for each in self._encodings.of(request.pipeline)):
            started = self._added(request)
            self._submit(started, started.jobs[:1] if request.prune else started.jobs)
        else:
            self._encoding.append(request)

    def _added(self, request: TrialRequest) -> _Running:
        splits = request.splits or self.splits
        jobs = []
        for number, fold in enumerate(splits.folds):
            validation = fold.validation if len(fold.validation) else None
            part = f"{splits.protocol.id[:8]}-{'all' if validation is None else number}"
            file = self.folder and self.folder / f"{request.pipeline.id}-{part}.pkl.zst"
            jobs.append(
                Job(
                    request.pipeline,
                    fold.train,
                    validation,
                    splits.protocol.seed,
                    file,
                    scores_training=number == 0,
                    times_a_row=number == 0 and self.times_a_row,
                    deadline=request.deadline if len(splits.folds) == 1 else math.inf,
                    train_weights=fold.train_weights,
                    validation_weights=fold.validation_weights,
                    features=request.features_for(None if validation is None else number),
                )
            )
        self._running.append(started := _Running(request, splits, jobs))
        return started

    def trials(
        self, choose: Chooser, on_withdrawn: Callable[[str], None] = lambda id: None
    ) -> Iterator[Trial]:
        """Yield trials as they finish, until none is running and `choose` has no more.

        `choose` is asked whenever a worker is free, and is told the ids of the running pipelines.
        `on_withdrawn` hears of one that never started, as its encoding would take too long.
        """
        running = self._running
        while True:
            chunks = self._encode(on_withdrawn)
            for started in [each for each in running if each.is_waiting()]:
                if not self._goes_on(started):
                    running.remove(started)
                    if trial := self._conclude(started):
                        yield trial
            busy = [future for each in running for future in each.futures if not future.done()]
            if any(each.is_waiting() for each in running):
                continue
            is_free = len(busy) < self.pool.size and not (chunks or self.stop.is_set())
            if is_free and (request := choose([each.request.pipeline.id for each in running])):
                self.start(request)
            elif not (running or chunks):
                return
            else:
                wait([*busy, *chunks], return_when=FIRST_COMPLETED)

    def _encode(self, on_withdrawn: Callable[[str], None]) -> list[Future[Any]]:
        """Go on with the encoders that trials wait for, and return their running chunks."""
        chunks: list[Future[Any]] = []
        for request in list(self._encoding):
            needed, limits = self._encodings.of(request.pipeline), self._limits(request, math.inf)
            for each in needed:
                each.collect(self.on_chunk)
            lacking = [each for each in needed if not each.is_complete]
            failed = next((each for each in lacking if each.trouble), None)
            is_too_slow = not request.may_encode(self._encodings.seconds_left(lacking))
            if lacking and not (failed or is_too_slow or limits.is_overdue()):
                local = self.pool.local
                assert local is not None  # the cache is one machine's
                submit = partial(local.encode, self._training_data, limits=limits)
                lacking[0].feed(submit, local.size)
            if own := [chunk for each in lacking for chunk in each.running]:
                chunks += own
                continue
            self._encoding.remove(request)
            if not lacking:
                self.start(request)
            elif failed:
                # The graph counts this error as the machine's, and not as the pipeline's.
                message = f"Encoding with {failed.encoder.name} failed with {failed.trouble}."
                self._added(request).futures.append(future := Pending())
                future.set_result(Failure("failed", "OSError", message))
            elif is_too_slow:
                on_withdrawn(request.pipeline.id)
        return chunks

    def _limits(self, request: TrialRequest, cpu_seconds: float) -> Limits:
        return Limits(cpu_seconds, lambda: self.stop.is_set() or request.is_overdue())

    @cached_property
    def _encodings(self) -> Encodings:
        return self.encodings or Encodings(self.task)

    @cached_property
    def _training_data(self) -> TrainingData:
        task = self.task
        rows = TrainingRows.of(task, self.splits.units)
        classes, objective = len(task.classes), task.metric.objective
        own = None
        if self.own:
            from pipelore.executor.workers.own_rows import OwnData

            own = OwnData.of(self.own, task, self.splits.units)
        facts = task.problem, classes, objective
        return TrainingData(rows, *facts, self.saved_weights, own, task.metric.name)

    def _submit(self, started: _Running, jobs: Sequence[Job]) -> None:
        # Folds differ in cost, so each may take more than an even share.
        share = min(1.0, 1.5 / len(started.jobs))
        limits = self._limits(started.request, started.request.cpu_seconds * share)
        futures = [self.pool.submit(self._training_data, job, limits) for job in jobs]
        started.futures += futures
        for future in futures:
            future.add_done_callback(started.abandon_if_failed)

    def _goes_on(self, started: _Running) -> bool:
        """Start the other folds of a trial whose first has finished, unless it is pruned."""
        rest, first = started.jobs[len(started.futures) :], started.futures[0]
        if not (rest and started.request.prune and isinstance(fit := first.result(), Fit)):
            return False
        [scored] = with_scorer(self.task, started.splits, [fit])
        started.pruned = started.request.prune(scored)
        if started.pruned is None:
            self._submit(started, rest)
        return started.pruned is None

    def _conclude(self, started: _Running) -> Trial | None:
        results = [None if future.cancelled() else future.result() for future in started.futures]
        is_whole = sum(isinstance(result, Fit) for result in results) == len(started.jobs)
        if not any(results) or (self.stop.is_set() and not is_whole):
            return None
        results += [None] * (len(started.jobs) - len(results))
        failures = [result for result in results if isinstance(result, Failure)]
        if started.pruned:
            failures.append(Failure("partial", "", started.pruned.message))
        failure = failures[0] if failures else _OUT_OF_TIME if None in results else None

        request, splits = started.request, started.splits
        if isinstance(first := results[0], Fit) and first.was_cut and first.best_iteration:
            request = replace(request, pipeline=capped(request.pipeline, first.best_iteration))
        results = with_scorer(self.task, splits, results)
        outcome = outcome_of(self.task, request, splits, results, failure, self.pool.megabytes)
        enriches = request.pipeline.plain.id if request.pipeline.is_enriched else None
        outcome = structs.replace(outcome, source=self.source, run=self.run, enriches=enriches)
        fits = [result for result in results if isinstance(result, Fit)]
        files = tuple(job.save_to for job in started.jobs if job.save_to)
        predictions = [fit.prediction for fit in fits if fit.prediction is not None]
        for file in files if failure else ():
            file.unlink(missing_ok=True)
        return Trial(
            request.pipeline,
            splits,
            outcome,
            prediction=np.concatenate(predictions) if predictions and not failure else None,
            files=() if failure else files,
            file_megabytes=max((each.stat().st_size for each in files if not failure), default=0)
            / 1e6,
            cause=f"{failure.error}: {failure.message}".removeprefix(": ") if failure else None,
            converged=all(fit.converged for fit in fits),
            tuned=usual_of([fit.tuned for fit in fits]),
            added_megabytes=max((fit.added_megabytes for fit in fits), default=0.0),
            clock_seconds=sum(fit.clock_seconds for fit in fits),
            screening_seconds=sum(fit.screening_seconds for fit in fits),
            row_seconds=max((fit.row_seconds for fit in fits), default=0.0),
            screenings=tuple(fit.screening for fit in fits if fit.screening),
            own=next((each for each in self.own if each.pipeline == request.pipeline), None),
            cut_from=None if request == started.request else started.request.pipeline,
        )
