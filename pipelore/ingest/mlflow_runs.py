"""The runs of an MLflow tracking store. Only their records are read, and never a saved model."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pipelore.errors import PipeloreError, counted, require_extra, unknown_name
from pipelore.ingest.manifest import read_manifest
from pipelore.ingest.outlines import Outline, outline_from_log, outline_from_text, value_in
from pipelore.ingest.scales import Direction, Scale, is_on_training_rows, scale_of
from pipelore.ingest.source import (
    Item,
    Measured,
    Notice,
    Part,
    Rejected,
    Result,
    Source,
    Suggested,
    outside_protocol,
    source_name,
)
from pipelore.ingest.translation import check_suits, takes, translate
from pipelore.pipelines.foreign import UNKNOWN, algorithm_named
from pipelore.pipelines.plain import PLAIN
from pipelore.tables.names import folded
from pipelore.tables.task import Task, TaskOptions, read_task

RUNS_PER_PAGE = 1_000

_MODEL_PARAMETERS = ("model", "model_type", "model_name", "algorithm", "estimator", "classifier")


@dataclass(frozen=True, kw_only=True)
class MlflowOptions:
    """Each field is the command-line option of that name."""

    metric: str | None = None
    direction: Direction | None = None
    experiments: Sequence[str] = ()
    table: Path | None = None
    target: str | None = None
    problem: str | None = None
    manifest: Path | None = None
    source: str | None = None


def mlflow_source(uri: str, options: MlflowOptions) -> Source:
    require_extra("mlflow")
    scale = scale_of(options.metric, options.direction) if options.metric else None
    if bool(options.table) != bool(options.target) or (options.table and options.manifest):
        raise PipeloreError("Give either --table with --target, or --manifest.")
    if options.problem and not options.table:
        raise PipeloreError("--problem is for --table. A manifest takes a column 'problem'.")
    if bool(scale) != bool(options.table or options.manifest):
        raise PipeloreError(
            "An outcome needs both --metric, which names the validation score, and the "
            "experiment's table: --table with --target, or --manifest. With neither, runs add "
            "only candidate pipelines."
        )
    tracking = _Tracking(uri)
    experiments = tracking.experiments()
    notices: list[str] = []
    tables = _tables(options, experiments, notices)
    chosen = [_find(name, experiments) for name in options.experiments] or list(experiments)
    if options.table:
        chosen = [name for name in chosen if tracking.has_runs(experiments[name])]
        if len(chosen) > 1 and not options.experiments:
            raise PipeloreError(
                f"Which experiments used {options.table.name}? Name each with --experiment, or map "
                f"them all with --manifest. There are {', '.join(map(repr, chosen))}."
            )
    if options.metric and scale:
        _check_logged(options.metric, [tracking.runs(experiments[name]) for name in chosen])
    parts = [
        Part(
            f"experiment {name!r}",
            partial(_read, tracking, experiments[name], tables.get(name), options.metric, scale),
        )
        for name in chosen
    ]
    return Source(source_name(options.source, f"mlflow:{tracking.name}"), parts, notices)


class _Tracking:
    def __init__(self, uri: str) -> None:
        parts = urlsplit(uri)
        is_local = len(parts.scheme) < 2 or parts.scheme in ("file", "sqlite")
        written = uri if len(parts.scheme) < 2 else unquote(parts.path)
        if is_local:
            path = Path(written[1:] if parts.scheme == "sqlite" else written).expanduser().resolve()
            # MLflow would create an empty store there.
            if not path.exists():
                raise PipeloreError(f"There is no MLflow store at {path}. Check the path.")
            uri = f"sqlite:///{path}" if path.is_file() else path.as_uri()
            self.name = f"{path.parent.name}/{path.name}"
        else:
            self.name = parts.netloc.rpartition("@")[2] + parts.path.rstrip("/")
        # Its defaults retry a wrong address for minutes, and refuse a plain folder of runs.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        os.environ.setdefault("MLFLOW_ALLOW_FILE_STORE", "true")
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        from mlflow import MlflowClient

        with self._plain_errors():
            self._client = MlflowClient(uri)

    def experiments(self) -> dict[str, Any]:
        return {each.name: each for each in self._pages(self._client.search_experiments)}

    def runs(self, experiment: Any) -> Iterator[Any]:
        search = partial(
            self._client.search_runs, [experiment.experiment_id], order_by=["start_time ASC"]
        )
        return self._pages(search)

    def has_runs(self, experiment: Any) -> bool:
        return next(self.runs(experiment), None) is not None

    def _pages(self, search: Callable[..., Any]) -> Iterator[Any]:
        token = None
        while True:
            with self._plain_errors():
                page = search(max_results=RUNS_PER_PAGE, page_token=token)
            yield from page
            if not (token := page.token):
                return

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each kind of store has errors of its own
            reason = re.sub(r"//[^/\s]*@", "//", str(error).strip().partition("\n")[0])[:300]
            raise PipeloreError(f"Cannot read MLflow at {self.name}: {reason}") from error


def _find(name: str, experiments: Mapping[str, Any]) -> str:
    spellings = {each.experiment_id: known for known, each in experiments.items()}
    spellings |= {folded(known): known for known in experiments}
    if name not in experiments and folded(name) not in spellings:
        raise unknown_name("experiment", name, experiments)
    return name if name in experiments else spellings[folded(name)]


def _tables(
    options: MlflowOptions, experiments: Mapping[str, Any], notices: list[str]
) -> dict[str, Callable[[], Task]]:
    if options.table and options.target:
        task = read_task(options.table, TaskOptions(target=options.target, problem=options.problem))
        notices += task.notices
        return dict.fromkeys(experiments, lambda: task)
    tables: dict[str, Callable[[], Task]] = {}
    manifest = options.manifest
    for entry in read_manifest(manifest, notices.append, ["experiment"]) if manifest else ():
        if "experiment" not in entry.cells:
            raise PipeloreError(f"{entry.place} names no experiment. Add a column 'experiment'.")
        tables[_find(entry.cells["experiment"], experiments)] = entry.task
    return tables


def _check_logged(metric: str, experiments: Sequence[Iterator[Any]]) -> None:
    logged: set[str] = set()
    for run in (run for runs in experiments for run in runs):
        if _value(run, metric) is not None:
            return
        logged |= {name for name in run.data.metrics if not is_on_training_rows(name)}
    if logged:
        raise unknown_name("logged metric", metric, sorted(logged))


def _read(
    tracking: _Tracking,
    experiment: Any,
    table: Callable[[], Task] | None,
    metric: str | None,
    scale: Scale | None,
) -> Iterator[Item]:
    task = table() if table else None
    runs = list(tracking.runs(experiment))
    finished = [run for run in runs if run.info.status == "FINISHED"]
    best_children = {
        run.data.tags.get("mlflow.parentRunId"): run
        for run in finished
        if run.data.metrics.get("rank_test_score") == 1
    }
    results, unscored = [], []
    for run in finished:
        pipeline = translate(_outline(best_children.get(run.info.run_id, run)))
        value = _value(run, metric) if metric else None
        if value is None or task is None or scale is None:
            # One that logged no parameter either, such as a parent of other runs, is no pipeline.
            unscored += [pipeline] if run.data.params else []
            continue
        try:
            check_suits(pipeline, task.problem)
            results.append(Result(pipeline, "complete", {scale.metric: (scale.score(value),)}))
        except PipeloreError as error:
            yield Rejected(f"experiment {experiment.name!r}, run {run.info.run_id}", str(error))
    if task and scale and results:
        # Two experiments on one table may each have split it in their own way.
        origin = f"mlflow:{tracking.name}/{experiment.name}"
        yield Measured(task, outside_protocol(origin, scale), results)
    yield from map(Suggested, unscored)
    if unscored and metric:
        lack = f"no {metric!r}" if task else "no table"
        some = counted(len(unscored), "run")
        yield Notice(f"{experiment.name}: took only the pipelines of {some} with {lack}.")
    if unfinished := len(runs) - len(finished):
        yield Notice(f"{experiment.name}: left out {counted(unfinished, 'unfinished run')}.")


def _value(run: Any, metric: str) -> float | None:
    """Autologging puts the estimator's name before a score that came from its own method."""
    logged = run.data.metrics
    value = logged.get(metric, logged.get(f"{run.data.tags.get('estimator_name')}_{metric}"))
    return value if value is not None and math.isfinite(value) else None


def _outline(run: Any) -> Outline:
    logged, name = dict(run.data.params), run.data.tags.get("estimator_name")
    if name is None:
        return _logged_by_hand(logged, run.info.run_name or "")
    if not name.endswith("SearchCV"):
        return outline_from_log(name, logged)
    # A search that logged no child run.
    base = outline_from_text(logged.get("estimator", name))
    best = {
        k.removeprefix("best_"): value_in(v) for k, v in logged.items() if k.startswith("best_")
    }
    model = base.parts[-1].name if base.parts else None
    return (
        Outline(f"{model}, tuned", best) if model else Outline(base.name, {**base.settings, **best})
    )


def _logged_by_hand(logged: dict[str, str], run_name: str) -> Outline:
    """Such parameters may be anything, so a text is kept only as a known estimator's setting."""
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
    return Outline(base.name, {**base.settings, **settings}, base.parts)
