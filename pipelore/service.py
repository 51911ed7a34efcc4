"""The steps of a run, a recommendation and an ingestion, shared by the CLI, the API and Python.

An interface says how to read the task and where the graph is, and hears of progress through a
`Listener`. This module imports the slow libraries late, so that workers start up meanwhile.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pipelore.errors import PipeloreError, going_on_without
from pipelore.executor.keywords import pipelines_in
from pipelore.executor.options import RunOptions
from pipelore.executor.stopping import stop_on
from pipelore.metalearn.recommend.candidates import Restrictions

if TYPE_CHECKING:
    from pipelore.checks.findings import Finding
    from pipelore.executor.plan import Plan
    from pipelore.executor.result import Result
    from pipelore.executor.results.row_predictions import RowPredictions
    from pipelore.executor.results.trial_rows import TrialRow
    from pipelore.executor.run_set import Results
    from pipelore.executor.search.loop import BestSoFar
    from pipelore.executor.workers.combined import CombinedPool
    from pipelore.executor.workers.pool import WorkerPool
    from pipelore.ingest.report import Report
    from pipelore.ingest.source import Source
    from pipelore.kg.store import Store
    from pipelore.metalearn.features.recommender import DerivedFeature
    from pipelore.metalearn.graph.opening import Location, OnProgress
    from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
    from pipelore.metalearn.recommend.task_context import Recommendation, TaskContext
    from pipelore.option_names import OptionNames
    from pipelore.predictor.storage import Artifacts, Destination
    from pipelore.tasks.criterion import Criterion
    from pipelore.tasks.task import Task
    from pipelore.tasks.task_set import TaskSet

FEATURES_RECOMMENDED = 10
_RUN_OPTIONS = (
    "budget",
    "trials",
    "seed",
    "validation",
    "validation_sheet",
    "test",
    "test_sheet",
    "whole_budget",
    "goal",
    "max_latency",
    "single",
    "cv",
    "scheduler",
)


class Listener:
    """Hears how the work is going. Each method does nothing unless a subclass overrides it."""

    option_names: "OptionNames | None" = None  # for the report's advice, in place of the flags

    def loading_starter(self) -> AbstractContextManager["OnProgress"]:
        """Entered while the graph opens. It may give a callback `(done, total)`."""
        return nullcontext()

    def on_download(self, message: str) -> None:
        """Pretrained weights are being fetched or converted. The budget does not count that."""

    def on_start(self, plan: "Plan", store: "Store") -> None:
        """The graph is open, and the search is about to begin. `plan` is the first target's."""

    def on_leak(self, finding: "Finding") -> None:
        """A column gives the target away. There is still time to stop the run."""

    def on_trial(self, row: "TrialRow") -> None:
        """A trial has ended."""

    def on_stop(self) -> None:
        """A signal asks the run to stop. This is called within the signal's handler."""


_SILENT = Listener()


@dataclass(frozen=True)
class FinishedRun:
    results: "Results"
    artifacts: "Artifacts"  # the record, report, code and out-of-fold predictions, by file name
    moved: str | None  # a notice, if saving moved an earlier model aside
    signal: int  # the one that stopped the run, or 0
    predictions: "RowPredictions | None" = None  # for the rows of `RunOptions.test`

    @property
    def result(self) -> "Result":
        """The first target's, which for one target is all."""
        return self.results.first


class Recommended(NamedTuple):
    task_context: "TaskContext"
    pipelines: list["Recommendation"]
    features: list["DerivedFeature"]


def restrictions_from(given: Mapping[str, Any]) -> Restrictions:
    """The restrictions among values that are named as the command line's options are."""
    return Restrictions(
        only=given["only"], exclude=given["exclude"], catalog_only=given["catalog_only"]
    )


def run_options(given: Mapping[str, Any], **others: Any) -> RunOptions:
    """The run's options among such values. `others` are fields of `RunOptions`, and prevail."""
    named = pipelines_in(given["pipeline"])
    ids, estimators = ([e for e in named if isinstance(e, str) == is_id] for is_id in (True, False))
    searches = bool(estimators or not ids) if given.get("search") is None else given["search"]
    if not (searches or named):
        raise PipeloreError("search=False needs an estimator or an id in --pipeline.")
    return RunOptions(
        restrictions=restrictions_from(given),
        pipelines=[] if searches else ids,
        first=ids if searches else [],
        estimators=estimators,
        searches=searches,
        write=not given["no_write"],
        features=not given.get("no_features"),
        criterion=_criterion_in(given),
        **({name: given[name] for name in _RUN_OPTIONS if name in given} | others),
    )


def run(
    read_task: Callable[[], "Task | TaskSet"],
    options: RunOptions,
    *,
    started: float,
    graph: "Location" = None,
    starter: bool = True,
    out: Path | None = None,
    check_out: Callable[[Path], object] = lambda out: None,
    workers: int | None = None,
    signals: Sequence[int] = (),
    stop: threading.Event | None = None,
    listener: Listener = _SILENT,
    on_blend: Callable[["BestSoFar"], None] | None = None,
) -> FinishedRun:
    """Start the workers, read the task, plan, open the graph, search, and save the model in `out`.

    The budget began at `started`, on the clock of `time.monotonic`, and downloads do not count.
    `check_out` may refuse `out` before any work is done. One of `signals`, or setting `stop`, ends
    the search with the best model so far, or raises `KeyboardInterrupt` if there is none.
    `on_blend` hears of each target's best blend so far, which is to be used before the run ends.
    """
    from pipelore.executor.workers.pool import WorkerPool

    with WorkerPool(workers) as local, _with_a_cluster(local, options.scheduler) as combined:
        from pipelore.predictor.storage import check_destination

        destination = None
        if out is not None:
            check_out(out)
            destination = check_destination(out)
        read = read_task()

        from pipelore.executor.targets.steps import execute_set, plan_set, with_all_weights
        from pipelore.metalearn.graph.opening import open_graph_for_run
        from pipelore.tasks.task_set import TaskSet

        tasks, plans = plan_set(TaskSet.of(read), options, _with_estimators)
        budget = plans[0].budget
        with listener.loading_starter() as on_progress:
            store = open_graph_for_run(graph, budget, starter=starter, on_progress=on_progress)
        with store, ExitStack() as stack:
            plans, seconds = with_all_weights(plans, store, local.size, listener.on_download)
            stopping = stack.enter_context(stop_on(*signals, event=stop, on_stop=listener.on_stop))
            listener.on_start(plans[0], store)
            results = execute_set(
                tasks,
                plans,
                store,
                combined or local,
                started + seconds,
                on_trial=lambda _, row: listener.on_trial(row),
                on_leak=listener.on_leak,
                stop=stopping.event,
                on_blend=on_blend,
            )
            if combined:
                results = replace(
                    results,
                    own_decisions=[*results.own_decisions, combined.summary],
                    own_notices=[*results.own_notices, *combined.notices],
                )
            artifacts, moved, predictions = _finish(results, destination, listener.option_names)
    return FinishedRun(results, artifacts, moved, stopping.received, predictions)


def recommend(
    task: "Task",
    restrictions: Restrictions,
    *,
    top: int,
    top_features: int,
    seed: int,
    graph: "Location" = None,
    starter: bool = True,
    cache: "KnowledgeCache | None" = None,
    listener: Listener = _SILENT,
) -> Recommended:
    """Profile and check the task, and rank pipelines and derived features. Nothing is remembered.

    A server, which keeps its graph open, gives that graph's `cache` in place of `graph`.
    """
    from pipelore.metalearn.recommend.task_context import context_for
    from pipelore.tasks.sizing import splits_for

    reasons: Sequence[str] = ()
    if task.options.describe:
        from pipelore.executor.described import described_run

        asked = RunOptions(restrictions=restrictions)
        described, told = described_run(asked, task.options.describe)
        # The last of those notices is on explainability, which is all that bears on a ranking.
        reasons = told[-1:] if described.restrictions != restrictions else ()
        restrictions = described.restrictions
    protocol = splits_for(task, None, seed).protocol
    with _knowledge(graph, starter, cache, listener) as cache:
        task_context = context_for(cache, task, protocol, restrictions)
    task_context = replace(task_context, notices=(*reasons, *task_context.notices))
    features = []
    if top_features and not restrictions.catalog_only:  # as a run would then derive none
        with going_on_without("derived features"):
            features = task_context.feature_recommender(task).recommend(top_features)
    return Recommended(task_context, task_context.recommend(top, protocol.seed), features)


def recommend_each(
    tasks: "TaskSet",
    restrictions: Restrictions,
    *,
    graph: "Location" = None,
    starter: bool = True,
    cache: "KnowledgeCache | None" = None,
    listener: Listener = _SILENT,
    **amounts: Any,
) -> dict[str, Recommended]:
    """`recommend` for each target that can be learned, by its name. The graph is read once."""
    with _knowledge(graph, starter, cache, listener) as cache:
        return {
            task.target: recommend(task, restrictions, cache=cache, **amounts)
            for task in tasks.tasks
        }


def ingest(
    source: "Source",
    open_graph: Callable[[], "Store"],
    *,
    solving: Mapping[str, Any] | None,
    dry_run: bool,
    on_notice: Callable[[str], None],
    on_progress: Callable[[int, int], None],
) -> "Report":
    """Add `source` to the graph. If it has tasks to solve, `solving` are the solver's options."""
    from pipelore.ingest import intake

    with ExitStack() as stack:
        if solving is None:
            solver, store = None, stack.enter_context(open_graph())
        else:
            from pipelore.ingest.solver import open_solver

            opened = open_solver(
                open_graph, source.name, dry_run=dry_run, on_notice=on_notice, **solving
            )
            solver = stack.enter_context(opened)
            store = solver.store
        return intake.ingest(
            source,
            store,
            solver=solver,
            dry_run=dry_run,
            on_notice=on_notice,
            on_progress=on_progress,
        )


@contextmanager
def _knowledge(
    graph: "Location", starter: bool, cache: "KnowledgeCache | None", listener: Listener
) -> Iterator["KnowledgeCache"]:
    """`cache`, or else that of `graph`, which is open within the block."""
    from pipelore.metalearn.graph.opening import open_graph
    from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache

    if cache is not None:
        yield cache
        return
    with listener.loading_starter() as on_progress:
        store = open_graph(graph, starter=starter, on_progress=on_progress)
    with store:
        yield KnowledgeCache(store)


def _with_a_cluster(
    local: "WorkerPool", scheduler: str | None
) -> AbstractContextManager["CombinedPool | None"]:
    if not scheduler:
        return nullcontext()
    from pipelore.executor.workers.combined import CombinedPool

    return CombinedPool(local, scheduler)


def _criterion_in(given: Mapping[str, Any]) -> "Criterion | None":
    if all(given.get(name) is None for name in ("cost", "min_recall", "min_precision")):
        return None  # which spares importing NumPy before the workers have started
    from pipelore.tasks.criterion import Criterion

    return Criterion.among(given)


def _with_estimators(options: RunOptions, task: "Task") -> RunOptions:
    if not options.estimators:
        return options
    from pipelore.ingest.live_estimators import with_estimators

    return with_estimators(options, task)


def _finish(
    results: "Results", destination: "Destination | None", names: "OptionNames | None"
) -> tuple["Artifacts", str | None, "RowPredictions | None"]:
    """The artifacts, the notice from saving, and the predictions for the test rows.

    The model is saved first, since predicting many rows may use up the memory and end the process.
    """
    from pipelore.explaining.artifacts import artifacts_of_run

    artifacts, test = artifacts_of_run(results, names), results.first.plan.test
    if test is None:
        return artifacts, _save(results, artifacts, destination), None
    from pipelore.executor.results.row_predictions import predictions_for
    from pipelore.predictor.storage import PREDICTIONS_FILE

    moved = _save(results, artifacts, destination, [PREDICTIONS_FILE])
    predictions = predictions_for(test, results.model)
    if destination and (files := predictions.artifacts()):
        try:
            destination.add(results.model, files)
        except PipeloreError as error:
            notices = [*predictions.notices, f"The predictions were not saved. {error}"]
            predictions = replace(predictions, notices=notices, table=None, csv=b"")
    return artifacts, moved, predictions


def _save(
    results: "Results",
    artifacts: "Artifacts",
    destination: "Destination | None",
    later: Sequence[str] = (),
) -> str | None:
    if destination is None:
        return None
    is_complete = results.status == "complete"
    try:
        return destination.save(results.model, artifacts, replaces=is_complete, later=later)
    except PipeloreError as error:
        remedy = f" `pipelore rerun {results.id} --out FOLDER` makes it again."
        is_recorded = results.first.plan.options.write
        raise PipeloreError(f"{error}{remedy if is_recorded else ''}") from error
