"""Read the runs of an MLflow tracking store. Only their records are read, never a saved model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from pipelore.errors import PipeloreError, unknown_name
from pipelore.ingest.source import Item, Source, SourcePart, source_name
from pipelore.ingest.sources.manifest import read_manifest
from pipelore.ingest.sources.mlflow.experiment import Experiment
from pipelore.ingest.sources.mlflow.scores import logged_score
from pipelore.ingest.sources.mlflow.store import TrackingStore
from pipelore.ingest.table_options import TableOptions
from pipelore.ingest.translate.logged import LogReader
from pipelore.ingest.translate.metrics import Direction
from pipelore.tables.names import folded
from pipelore.tasks.task import Task

_FOR_THE_TABLE = ("problem", "sheet", "header_rows")


@dataclass(frozen=True, kw_only=True)
class MlflowOptions(TableOptions):
    """Which runs and scores to read. Each field is the command-line option of that name."""

    metric: str | None = None
    direction: Direction | None = None
    experiments: Sequence[str] = ()
    estimators: Sequence[str] = ()
    ignored: Sequence[str] = ()
    manifest: Path | None = None
    sheet: str | None = None
    encoding: str | None = None
    header_rows: int | None = None
    source: str | None = None


def mlflow_source(uri: str | TrackingStore, options: MlflowOptions) -> Source:
    if bool(options.table) != bool(options.target) or (options.table and options.manifest):
        raise PipeloreError("Give --table with --target, or --manifest.")
    for name in _FOR_THE_TABLE:
        if getattr(options, name) is not None and not options.table:
            option = f"--{name.replace('_', '-')}"
            raise PipeloreError(f"{option} is for --table. A manifest takes a column {name!r}.")
    has_tables = bool(options.table or options.manifest)
    if options.metric and not has_tables:
        raise PipeloreError(
            "An outcome needs the experiment's table: --table with --target, or --manifest. "
            "Without those and --metric, runs add only candidate pipelines."
        )
    reader_for = partial(LogReader, estimators=options.estimators, ignored=options.ignored)
    reader_for()  # to refuse a bad estimator at once
    store = TrackingStore(uri) if isinstance(uri, str) else uri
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
    scored = [name for name in chosen if name in tables]
    score = None
    if options.metric:
        # Experiments may log different metrics, so one that lacks it is no mistake.
        runs = [run for name in scored for run in runs_of(name)]
        score = logged_score(runs, options.metric, options.direction)

    def read(name: str) -> Iterator[Item]:
        task, own = tables[name]() if name in tables else None, score
        if task and not options.metric:
            own = logged_score(runs_of(name), None, options.direction)
        artifact = partial(store.artifact, experiments[name])
        experiment = Experiment(name, runs_of(name), reader_for(task), artifact)
        # Two experiments on one table may each have split it in their own way.
        return experiment.read(task, own, f"mlflow:{store.name}/{name}", options.metric)

    parts = [SourcePart(f"experiment {name!r}", partial(read, name)) for name in chosen]
    batch = source_name(options.source, f"mlflow:{store.name}")
    return Source(batch, parts, notices, options.budget)


def _find(name: str, experiments: Mapping[str, str]) -> str:
    spellings = {id: known for known, id in experiments.items()}
    spellings |= {folded(known): known for known in experiments}
    if name not in experiments and folded(name) not in spellings:
        raise unknown_name("experiment", name, experiments)
    return name if name in experiments else spellings[folded(name)]


def _tables(
    options: MlflowOptions, experiments: Mapping[str, str], notices: list[str]
) -> dict[str, Callable[[], Task]]:
    reading = {name: getattr(options, name) for name in ("sheet", "encoding", "header_rows")}
    if task := options.task(has_other_tables=bool(options.manifest), **reading):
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
