"""Run the catalog on a task to add its outcomes to the graph. No model is kept."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from pipelore.executor.downloads import fetch_weights
from pipelore.executor.ensemble.blend import fit_blend
from pipelore.executor.options import check_budget
from pipelore.executor.results.encodings import encoding_records
from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.trials.encoding import Encodings
from pipelore.executor.trials.recorder import Recorder
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import TrialRequest
from pipelore.executor.workers import pool as workers
from pipelore.executor.workers.cluster import ClusterPool
from pipelore.executor.workers.pool import Pool
from pipelore.features.screening import FEWEST_ROWS, ScreeningRequest
from pipelore.ingest.source import TaskToSolve
from pipelore.kg.records import Outcome
from pipelore.kg.store import Store
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.metalearn.profiles.profile import profiled_record, table_record
from pipelore.metalearn.recommend.costs import Costs
from pipelore.metalearn.recommend.specialisation import (
    CLEAR_CHANCE,
    has_other_columns,
    specialised_chance,
)
from pipelore.pipelines.catalog import QUICKEST, REFERENCE, catalog, general
from pipelore.pipelines.registry import required_kinds
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.splits import Splits, on_every_row, split
from pipelore.tasks.task import Task

HOLDOUT_FROM_ROWS = 10_000
TRIAL_LIMIT = 600.0
_SHARE_FOR_FEATURES = 0.2
_CORES_PER_TASK = 8
_MOST_TASKS_AT_ONCE = 256
_BUDGETS_FOR_ENCODING = 2.0
_MOST_OUTCLASSED = 8  # general pipelines, on a table that is all about its text or pictures
_NOT_ON_A_CLUSTER = "Pipelines with a pretrained encoder are left out on a cluster."


def _ignore(notice: str) -> None:
    pass


@contextmanager
def open_solver(
    open_store: Callable[[], Store],
    source: str,
    *,
    budget: float | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    dry_run: bool = False,
    on_notice: Callable[[str], None] = _ignore,
) -> Iterator["Solver"]:
    """Start the workers, then open the graph while they warm up, and yield a `Solver`."""
    check_budget(budget)
    with ExitStack() as stack:
        pool: Pool | None = None
        if scheduler and not dry_run:
            pool = stack.enter_context(ClusterPool(scheduler))
        elif not dry_run:
            pool = stack.enter_context(workers.WorkerPool())
        store = stack.enter_context(open_store())
        yield Solver(
            store=store, pool=pool, source=source, seed=seed, budget=budget, on_notice=on_notice
        )


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Runs the catalog on tasks. It skips what the graph holds, so an ingestion can be resumed."""

    store: Store
    pool: Pool | None  # None for a dry run
    source: str
    seed: int = 0
    budget: float | None = None  # CPU seconds for each task; None for the whole catalog
    screens: bool = True  # whether to screen derived features too
    on_notice: Callable[[str], None] = _ignore

    def splits_for(self, task: Task) -> Splits:
        return split(task, folds=3 if task.rows < HOLDOUT_FROM_ROWS else 1, seed=self.seed)

    def untried(self, task: Task, splits: Splits) -> dict[str, PipelineSpec]:
        return self._untried(task, self._known(task, splits))

    def solve_each(
        self, tasks: Iterable[tuple[TaskToSolve, Splits]]
    ) -> Iterator[tuple[Task, list[Outcome]]]:
        """Solve `tasks`, several at once if the pool has more cores than one task can use."""

        def solve(unsolved: TaskToSolve, splits: Splits) -> tuple[Task, list[Outcome]]:
            return unsolved.task, self.solve(unsolved.task, splits, unsolved.provenance)

        def parallel_tasks() -> int:
            """How many tasks to solve at once, which grows as workers join a cluster."""
            return 1 + (self.pool.size - 1) // _CORES_PER_TASK if self.pool else 1

        threads = ThreadPoolExecutor(_MOST_TASKS_AT_ONCE, "pipelore-task")
        running: set[Future[tuple[Task, list[Outcome]]]] = set()
        try:
            for each in tasks:
                if parallel_tasks() == 1 and not running:
                    yield solve(*each)
                    continue
                running.add(threads.submit(solve, *each))
                while len(running) >= min(parallel_tasks(), _MOST_TASKS_AT_ONCE):
                    finished, running = wait(running, 1.0, FIRST_COMPLETED)
                    yield from (future.result() for future in finished)
            yield from (future.result() for future in as_completed(running))
        finally:
            # They end when the pool is closed.
            threads.shutdown(wait=False, cancel_futures=True)

    def solve(
        self, task: Task, splits: Splits, provenance: Mapping[str, str] | None = None
    ) -> list[Outcome]:
        """Run the untried pipelines on `task` within the budget, and return the new outcomes."""
        known, budget, limit = self._known(task, splits), self.budget, self._limit
        pipelines = self._untried(task, known)
        if not pipelines or self.pool is None:
            return []
        spent = sum(outcome.seconds for outcome in known.values())
        record, encodings = profiled_record(task, provenance), Encodings(task)
        pipelines = self._with_usable_encoders(pipelines, encodings)
        costs = Costs(cached_results(self.store).past_results, pipelines)
        expected = costs.seconds(record.profile, splits.protocol).tolist()
        seconds = dict(zip(pipelines, expected, strict=True))
        chance = specialised_chance(record.profile)
        waiting = self._order(task, pipelines, seconds, limit if budget else np.inf, chance)
        if budget and chance >= CLEAR_CHANCE:
            tried = sum(each.id in known for each in general(task.problem))
            plain = [each for each in waiting if not required_kinds(each)]
            surplus = plain[max(0, _MOST_OUTCLASSED - tried) :]
            waiting = [each for each in waiting if each not in surplus]

        def choose(running: Sequence[str]) -> TrialRequest | None:
            if not waiting or (budget and spent + sum(seconds[id] for id in running) >= budget):
                return None
            pipeline = waiting.pop(0)
            return TrialRequest(pipeline, 2 * limit if pipeline == REFERENCE else limit)

        recorder = Recorder(self.store, table_record(task, self.store), record, splits.protocol)
        trials = []
        runner = TrialRunner(self.pool, task, splits, self.source, encodings=encodings)
        for trial in runner.trials(choose):
            recorder.record(trial)
            trials.append(trial)
            spent += trial.outcome.seconds

        finished = {t.pipeline.id: t.prediction for t in trials if t.prediction is not None}
        # Predictions are not stored, so a task that was solved in two goes gets no blend.
        if finished and not any(outcome.status == "complete" for outcome in known.values()):
            ids = sorted(finished)
            predictions = np.array([finished[id] for id in ids])
            blend = fit_blend(predictions, task.truth[splits.validated], task.metric)
            recorder.record_blend(dict(zip(ids, blend.weights.tolist(), strict=True)))
        truth = task.truth[splits.validated]
        recorder.record_encodings(encoding_records(encodings, trials, truth, task.metric))
        can_screen = self.screens and task.rows >= FEWEST_ROWS and has_other_columns(record.profile)
        if trials and can_screen and not self.store.screenings([task.id]):
            self._screen(task, splits, recorder)
        derive(self.store)
        return [trial.outcome for trial in trials]

    def _with_usable_encoders(
        self, pipelines: dict[str, PipelineSpec], encodings: Encodings
    ) -> dict[str, PipelineSpec]:
        """Those whose encoders have weights and fit in a budget of their own, cheapest first."""
        needed = {id: encodings.of(pipeline) for id, pipeline in pipelines.items()}
        by_cost = sorted(encodings, key=lambda each: each.guessed_seconds_left)
        totals = accumulate(each.guessed_seconds_left for each in by_cost)
        most = _BUDGETS_FOR_ENCODING * (self.budget or math.inf)
        wanted = [each for each, total in zip(by_cost, totals, strict=True) if total <= most]
        if wanted and not (self.pool and self.pool.local):
            self.on_notice(_NOT_ON_A_CLUSTER)  # whose machines share no cache
            wanted = []
        for notice in fetch_weights((each.encoder for each in wanted), self.on_notice):
            self.on_notice(notice)
        usable = {each for each in wanted if each.has_weights}
        return {id: each for id, each in pipelines.items() if usable.issuperset(needed[id])}

    def _screen(self, task: Task, splits: Splits, recorder: Recorder) -> None:
        """Screen derived features on all the rows, in a trial that has no score to record."""
        assert self.pool is not None
        screening = ScreeningRequest(seconds=_SHARE_FOR_FEATURES * self._limit)
        waiting = [TrialRequest(QUICKEST.enriched, cpu_seconds=self._limit, features=screening)]
        runner = TrialRunner(self.pool, task, on_every_row(splits, task.rows), self.source)
        for trial in runner.trials(lambda _: waiting.pop() if waiting else None):
            if trial.screenings and trial.screenings[0].screened:
                recorder.record_screening(trial.screenings[0], splits.protocol, self.source)

    @property
    def _limit(self) -> float:
        return self.budget / 2 if self.budget else TRIAL_LIMIT

    def _known(self, task: Task, splits: Splits) -> dict[str, Outcome]:
        return WarmStart.read(self.store, task.id, splits.protocol, task.metric).own

    def _untried(self, task: Task, known: Mapping[str, Outcome]) -> dict[str, PipelineSpec]:
        if self.budget and sum(outcome.seconds for outcome in known.values()) >= self.budget:
            return {}
        return {
            pipeline.id: pipeline
            for pipeline in catalog(task.problem, {column.kind for column in task.columns})
            if pipeline.id not in known or _deserves_another_try(known[pipeline.id], self._limit)
        }

    def _order(
        self,
        task: Task,
        pipelines: Mapping[str, PipelineSpec],
        seconds: Mapping[str, float],
        limit: float,
        chance: float,
    ) -> list[PipelineSpec]:
        """Order the pipelines: the reference, then at random with cheap ones favoured.

        The order ignores which pipelines are good, so a partly measured catalog is an unbiased
        sample. Specialised pipelines together are drawn with the `chance` that one of them wins.
        """
        random = np.random.default_rng([self.seed, int(task.id, 16)])
        priorities = {id: random.exponential() * seconds[id] ** 0.5 for id in pipelines}
        own = [id for id, pipeline in pipelines.items() if required_kinds(pipeline)]
        for id in own:
            priorities[id] *= (1 - chance) / chance * len(own) / len(general(task.problem))
        # A reference that is outclassed is not worth waiting for.
        needed = [REFERENCE.id] if chance < CLEAR_CHANCE else []
        ids = [id for id in pipelines if seconds[id] < 0.7 * limit or id in needed]
        return [
            pipelines[id] for id in sorted(ids, key=lambda id: (id != REFERENCE.id, priorities[id]))
        ]


def _deserves_another_try(outcome: Outcome, limit: float) -> bool:
    return not outcome.is_conclusive and limit > 4 * outcome.seconds
