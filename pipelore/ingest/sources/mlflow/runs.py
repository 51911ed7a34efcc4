"""Read the runs of an MLflow tracking store. Only their records are read, never a saved model."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from pipelore.errors import PipeloreError, counted, listed, unknown_name
from pipelore.ingest.source import (
    ExternalResult,
    Item,
    Measured,
    Notice,
    Rejected,
    Source,
    SourcePart,
    Suggested,
    external_protocol,
    source_name,
)
from pipelore.ingest.sources.manifest import read_manifest
from pipelore.ingest.sources.mlflow.searches import (
    BEST,
    MEAN,
    RESULTS_FILE,
    SEARCH_SCORES,
    LoggedSearch,
    is_search,
)
from pipelore.ingest.sources.mlflow.store import Run, TrackingStore
from pipelore.ingest.translate.boosters import autologged_booster
from pipelore.ingest.translate.estimators import (
    check_suits,
    takes,
    translate,
    without_other_parameters,
)
from pipelore.ingest.translate.metrics import (
    Direction,
    MetricScale,
    evaluation_in,
    is_on_training_rows,
    known_scale,
    scale_of,
)
from pipelore.ingest.translate.outlines import (
    Outline,
    outline_from_log,
    outline_from_text,
    value_in,
)
from pipelore.pipelines.foreign import UNKNOWN, algorithm_named
from pipelore.pipelines.operators.plain import PLAIN
from pipelore.tables.names import folded
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task import Task, TaskOptions, read_task

_FOR_THE_TABLE = ("problem", "sheet", "header_rows")
_PARENT = "mlflow.parentRunId"
_MODEL_PARAMETERS = ("model", "model_type", "model_name", "algorithm", "estimator", "classifier")


@dataclass(frozen=True, kw_only=True)
class MlflowOptions:
    """Which runs and scores to read. Each field is the command-line option of that name."""

    metric: str | None = None
    direction: Direction | None = None
    experiments: Sequence[str] = ()
    table: Path | None = None
    target: str | None = None
    problem: str | None = None
    manifest: Path | None = None
    sheet: str | None = None
    encoding: str | None = None
    header_rows: int | None = None
    source: str | None = None


def mlflow_source(uri: str, options: MlflowOptions) -> Source:
    metric = _Metric.named(options.metric, options.direction) if options.metric else None
    if bool(options.table) != bool(options.target) or (options.table and options.manifest):
        raise PipeloreError("Give either --table with --target, or --manifest.")
    for name in _FOR_THE_TABLE:
        if getattr(options, name) is not None and not options.table:
            option = f"--{name.replace('_', '-')}"
            raise PipeloreError(f"{option} is for --table. A manifest takes a column {name!r}.")
    if bool(options.metric) != bool(options.table or options.manifest):
        raise PipeloreError(
            "An outcome needs both --metric, which names the validation score, and the "
            "experiment's table: --table with --target, or --manifest. With neither, runs add "
            "only candidate pipelines."
        )
    store = TrackingStore(uri)
    experiments = store.experiments()
    runs_of = lru_cache(1)(lambda name: store.runs(experiments[name]))
    notices: list[str] = []
    tables = _tables(options, experiments, notices)
    chosen = [_find(name, experiments) for name in options.experiments] or list(experiments)
    if options.table:
        chosen = [name for name in chosen if runs_of(name)]
        if len(chosen) > 1 and not options.experiments:
            raise PipeloreError(
                f"Which experiments used {options.table.name}? Name each with --experiment, or map "
                f"them all with --manifest. There are {', '.join(map(repr, chosen))}."
            )
    if metric:
        metric.check_logged(run for name in chosen for run in runs_of(name))

    def read(name: str) -> Iterator[Item]:
        task = tables[name]() if name in tables else None
        return _Experiment(store, experiments[name], name, runs_of(name)).read(task, metric)

    parts = [SourcePart(f"experiment {name!r}", partial(read, name)) for name in chosen]
    return Source(source_name(options.source, f"mlflow:{store.name}"), parts, notices)


def _find(name: str, experiments: Mapping[str, str]) -> str:
    spellings = {id: known for known, id in experiments.items()}
    spellings |= {folded(known): known for known in experiments}
    if name not in experiments and folded(name) not in spellings:
        raise unknown_name("experiment", name, experiments)
    return name if name in experiments else spellings[folded(name)]


def _tables(
    options: MlflowOptions, experiments: Mapping[str, str], notices: list[str]
) -> dict[str, Callable[[], Task]]:
    if options.table and options.target:
        given = {name: getattr(options, name) for name in (*_FOR_THE_TABLE, "target", "encoding")}
        task = read_task(options.table, TaskOptions(**given))
        notices += task.notices
        return dict.fromkeys(experiments, lambda: task)
    tables: dict[str, Callable[[], Task]] = {}
    if not options.manifest:
        return tables
    for entry in read_manifest(options.manifest, notices.append, ["experiment"], options.encoding):
        if "experiment" not in entry.cells:
            raise PipeloreError(f"{entry.place} names no experiment. Add a column 'experiment'.")
        tables[_find(entry.cells["experiment"], experiments)] = entry.task
    return tables


@dataclass(frozen=True)
class _Metric:
    """The validation score that the user named."""

    name: str
    scale: MetricScale  # in a run that is no part of a search

    @classmethod
    def named(cls, name: str, direction: Direction | None) -> "_Metric":
        is_a_scorers = name in SEARCH_SCORES or (name.startswith(MEAN) and not known_scale(name))
        return cls(name, scale_of(name, direction or ("higher" if is_a_scorers else None)))

    def check_logged(self, runs: Iterable[Run]) -> None:
        logged: set[str] = set()
        for run in runs:
            if self.key_in(run) or (is_search(run) and self.name.startswith(MEAN)):
                return
            logged |= {name for name in run.metrics if not is_on_training_rows(name)}
        if logged:
            raise unknown_name("logged metric", self.name, sorted(logged))

    def key_in(self, run: Run) -> str | None:
        """The name under which `run` logged this score."""
        logged = {key: value for key, value in run.metrics.items() if math.isfinite(value)}
        # Autologging puts the estimator's name before a score that came from its own method.
        names = self.name, f"{run.tags.get('estimator_name')}_{self.name}"
        exact = next((name for name in names if name in logged), None)
        if not (parts := evaluation_in(self.name)):
            return exact
        # XGBoost's `validation_0-logloss` is LightGBM's `valid_0-binary_logloss`.
        meant = known_scale(self.name) or parts[1]
        numbered = sorted(
            key
            for key in logged
            if (found := evaluation_in(key))
            and found[0][-1].isdigit()
            and (known_scale(key) or found[1]) == meant
        )
        if not numbered or not parts[0][-1].isdigit():
            return exact
        # Of several sets of rows the training rows usually come first, and then they score better.
        last, sign = numbered[-1], 1 if self.scale.values_rise else -1
        return exact if exact and sign * logged[exact] <= sign * logged[last] else last


class _Experiment:
    def __init__(self, store: TrackingStore, id: str, name: str, runs: Sequence[Run]) -> None:
        self._store, self._id, self._name, self._runs = store, id, name, runs
        self._finished = [run for run in runs if run.status == "FINISHED"]
        children = defaultdict(list)
        for run in self._finished:
            children[run.tags.get(_PARENT)].append(run)
        self._searches = {
            run.id: LoggedSearch(run, children[run.id]) for run in runs if is_search(run)
        }
        self._results: dict[MetricScale, list[ExternalResult]] = defaultdict(list)
        self._rejected: list[Rejected] = []
        self._stand_ins = Counter[str]()  # other names under which runs had the score
        self._cut_searches = 0

    def read(self, task: Task | None, metric: _Metric | None) -> Iterator[Item]:
        left = self._finished
        if task and metric:
            taken = self._score_searches(task, metric.name) if metric.name.startswith(MEAN) else ()
            left = [r for r in left if r.id not in taken and not self._score(r, task, metric)]
        yield from self._rejected
        rankings: dict[Protocol, list[ExternalResult]] = defaultdict(list)
        for scale, results in self._results.items():
            # Two experiments on one table may each have split it in their own way.
            origin = f"mlflow:{self._store.name}/{self._name}"
            rankings[external_protocol(origin, scale)] += results
        yield from (Measured(task, *ranking) for ranking in rankings.items() if task)
        # One that logged no parameter either, such as a parent of other runs, is no pipeline.
        unscored = [translate(self._outline(run)) for run in left if run.params]
        yield from map(Suggested, unscored)

        notices = []
        if len(rankings) > 1:
            notices.append(f"ranked the scores by {listed([p.metric for p in rankings])} apart")
        for key, count in self._stand_ins.items():
            notices.append(f"took {key!r} as the score of {counted(count, 'run')}")
        if self._cut_searches:
            notices.append(
                f"took only the child runs of {self._cut_searches:,} of the searches, whose "
                f"{RESULTS_FILE} with every candidate cannot be read from here"
            )
        if unscored and metric:
            lack = f"no {metric.name!r}" if task else "no table"
            notices.append(
                f"took only the pipelines of {counted(len(unscored), 'run')} with {lack}"
            )
        if unfinished := len(self._runs) - len(self._finished):
            notices.append(f"left out {counted(unfinished, 'unfinished run')}")
        yield from (Notice(f"{self._name}: {notice}.") for notice in notices)

    def _score_searches(self, task: Task, metric: str) -> set[str]:
        """Score every candidate of every search. Returns the ids of the runs that this covers."""
        covered = set()
        for id, search in self._searches.items():
            column = search.column(metric)
            results = self._store.artifact(self._id, search.run, RESULTS_FILE)
            candidates = search.candidates(results, metric) if results else None
            if candidates is None:
                scored = [run for run in search.children if column in run.metrics]
                candidates = [(self._outline(run), run.metrics[column]) for run in scored]
                self._cut_searches += bool(candidates)
            for outline, value in candidates:
                self._add(id, outline, task, search.scale(metric, task.problem), value)
            if candidates:
                covered |= {id, *(run.id for run in search.children)}
        return covered

    def _score(self, run: Run, task: Task, metric: _Metric) -> bool:
        """Add the run's score, and return whether it has one."""
        if not (key := metric.key_in(run)):
            return False
        scale, search = metric.scale, self._searches.get(run.id)
        if search and (key == BEST or _is_by_its_scorer(key, run)):
            scale = search.scale(key, task.problem)
        elif key == f"{MEAN}score" and "rank_test_score" in run.metrics and _PARENT in run.tags:
            # Its search was deleted, and nothing else says what the score measures.
            scale = MetricScale(f"scorer_{run.tags[_PARENT][:8]}", True)
        if not key.endswith(metric.name):
            self._stand_ins[key] += 1
        self._add(run.id, self._outline(run), task, scale, run.metrics[key])
        return True

    def _add(
        self, run: str, outline: Outline, task: Task, scale: MetricScale, value: float
    ) -> None:
        pipeline = translate(outline)
        try:
            check_suits(pipeline, task.problem)
            if math.isfinite(value):
                result = ExternalResult(pipeline, "complete", {scale.metric: (scale.score(value),)})
            else:
                result = ExternalResult(pipeline, "failed", {}, error="Reported")
            self._results[scale].append(result)
        except PipeloreError as error:
            self._rejected.append(Rejected(f"experiment {self._name!r}, run {run}", str(error)))

    def _outline(self, run: Run) -> Outline:
        if search := self._searches.get(run.id):
            return search.best()
        if name := run.tags.get("estimator_name"):
            return without_other_parameters(outline_from_log(name, run.params))
        run_name = run.name or run.tags.get("mlflow.runName", "")
        booster = autologged_booster(run.params, run.metrics)
        return booster or _logged_by_hand(dict(run.params), run_name)


def _is_by_its_scorer(key: str, search: Run) -> bool:
    """Whether `key` was logged by the `score` method of a search with its own `scoring`."""
    is_from_the_method = key.startswith(f"{search.tags['estimator_name']}_score")
    return is_from_the_method and search.params.get("scoring", "None") != "None"


def _logged_by_hand(logged: dict[str, str], run_name: str) -> Outline:
    """The outline of a run that was logged without autologging.

    Its parameters may hold anything, so a text is kept only as a known estimator's setting.
    """
    named_by = next((key for key in _MODEL_PARAMETERS if key in logged), None)
    is_telling = not logged or algorithm_named(run_name) != UNKNOWN
    name = logged.pop(named_by) if named_by else run_name if is_telling else ""
    base = outline_from_text(name or "a model")
    values = {key: value_in(text) for key, text in logged.items()}
    if base.name in PLAIN:
        settings = {key: value for key, value in values.items() if takes(base.name, key)}
    else:
        # In a list, a text tells pipelines apart by its digest, and is not stored.
        settings = {
            key: [value] if isinstance(value, str) else value for key, value in values.items()
        }
    return Outline(base.name, {**base.settings, **settings}, base.arguments)
