"""Read the rest of the graph: patterns, runs, model versions, nodes and counts."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from msgspec import structs
from pydantic import BaseModel

from pipelore.api.graph_index import View
from pipelore.api.nodes import EdgeType, Neighbour, Node, NodeKind, Nodes
from pipelore.api.paging import Page, Paged, Searched
from pipelore.api.search import Searchable, matching
from pipelore.api.services import Served
from pipelore.errors import listed
from pipelore.kg.records import RunRecord
from pipelore.kg.views.run_document import run_document
from pipelore.kg.views.run_features import RecordedFeature
from pipelore.metalearn.profiles.patterns import PATTERNS
from pipelore.metalearn.versions import VersionSummary

router = APIRouter(tags=["Graph"])


@dataclass(frozen=True, kw_only=True)
class Statistics:
    tasks: int
    tables: int
    families: int
    pipelines: int
    operators: int
    outcomes: int
    screenings: int
    runs: int
    model_versions: int
    sources: dict[str, int]


@dataclass(frozen=True)
class PatternRow:
    name: str
    meaning: str
    tasks: int


@dataclass(frozen=True, kw_only=True)
class SuitRow:
    """How much less regret an algorithm has on tasks that show a pattern than on the others."""

    algorithm: str
    pattern: str
    lift: float
    interval: tuple[float, float]
    tasks: int
    families: int


@dataclass(frozen=True)
class TaskBehindSuit:
    task: str
    name: str
    advantage: float  # the mean regret of all its pipelines, less that of the algorithm's


class RunRow(BaseModel, extra="allow"):
    """A run's whole record, as `pipelore runs RUN --json` prints it. These are its main fields."""

    id: str
    task: str
    name: str
    protocol: str
    metric: str
    seed: int
    started: str
    budget: float | None
    trials: int | None
    model_version: str | None
    libraries: dict[str, str]
    decisions: tuple[str, ...]
    score: float | None
    interval: tuple[float, float] | None
    verdicts: tuple[str, ...]
    features: list[RecordedFeature]


class SuitFilter(Paged):
    algorithm: str | None = None
    pattern: str | None = None


class SuitOrder(Paged):
    worst_first: bool = False


class RunFilter(Paged):
    task: str | None = None


class NodeFilter(Searched):
    kind: NodeKind | None = None


class NeighbourFilter(Paged):
    type: EdgeType | None = None


@router.get("/stats")
def statistics(served: Served) -> Statistics:
    view = served.graph_index.view()
    return Statistics(**structs.asdict(view.stats), sources=view.sources)


@router.get("/patterns")
def list_patterns(wanted: Annotated[Searched, Query()], served: Served) -> Page[PatternRow]:
    showing = served.graph_index.view().tasks_by_pattern
    rows = [PatternRow(p.name, p.meaning, len(showing.get(p.name, ()))) for p in PATTERNS]
    return wanted.page(
        matching(wanted.q, {r: Searchable.of(r.name, "", [r.meaning]) for r in rows})
    )


@router.get("/suits")
def list_suits(wanted: Annotated[SuitFilter, Query()], served: Served) -> Page[SuitRow]:
    """Algorithms against patterns, with 95% intervals by family."""
    return wanted.page(
        [
            SuitRow(**structs.asdict(suit))
            for suit in served.store.suits()
            if wanted.algorithm in (None, suit.algorithm) and wanted.pattern in (None, suit.pattern)
        ]
    )


@router.get("/suits/{algorithm}/{pattern}/tasks")
def list_tasks_behind(
    algorithm: str, pattern: str, wanted: Annotated[SuitOrder, Query()], served: Served
) -> Page[TaskBehindSuit]:
    """The tasks that show the pattern and compared the algorithm, by default its best first."""
    found = sorted(
        (regrets[algorithm], task_results.task, task_results.name)
        for task_results, regrets in served.graph_index.view().algorithm_regrets
        if algorithm in regrets and pattern in task_results.patterns
    )
    if wanted.worst_first:
        found.reverse()
    rows = [TaskBehindSuit(id, name, round(-regret, 3)) for regret, id, name in wanted.cut(found)]
    return wanted.page(rows, len(found))


@router.get("/runs")
def list_runs(wanted: Annotated[RunFilter, Query()], served: Served) -> Page[RunRow]:
    """The runs in the graph, from any machine, the latest first."""
    view = served.graph_index.view()
    runs = [run for run in view.runs if wanted.task in (None, run.task)]
    return wanted.page([_run_row(view, run) for run in wanted.cut(runs)], len(runs))


@router.get("/runs/{id}")
def get_run(id: str, served: Served) -> RunRow:
    view = served.graph_index.view()
    for run in view.runs:
        if run.id == id:
            return _run_row(view, run)
    if parts := sorted(run.id for run in view.runs if run.id.rpartition("-")[0] == id):
        raise HTTPException(404, f"The graph has a run for each of its targets: {listed(parts)}.")
    raise HTTPException(404, "The graph has no such run. One that is queued is under /v1/jobs.")


@router.get("/model-versions")
def list_model_versions(wanted: Annotated[Paged, Query()], served: Served) -> Page[VersionSummary]:
    """The GNN's versions, oldest first, with their regret and the portfolio's on held-out tasks."""
    return wanted.page(served.graph_index.view().versions)


@router.get("/feature-model-versions")
def list_feature_model_versions(
    wanted: Annotated[Paged, Query()], served: Served
) -> Page[VersionSummary]:
    """The versions of the network that ranks derived features, oldest first."""
    return wanted.page(served.graph_index.view().feature_versions)


@router.get("/nodes")
def search_nodes(wanted: Annotated[NodeFilter, Query()], served: Served) -> Page[Node]:
    nodes = Nodes(served.graph_index.view())
    found = nodes.search(wanted.q, wanted.kind)
    return wanted.page([nodes.node(*each) for each in wanted.cut(found)], len(found))


@router.get("/nodes/{kind}/{id}")
def get_node(kind: NodeKind, id: str, served: Served) -> Node:
    return _nodes_with(served, kind, id).node(kind, id)


@router.get("/nodes/{kind}/{id}/neighbours")
def list_neighbours(
    kind: NodeKind, id: str, wanted: Annotated[NeighbourFilter, Query()], served: Served
) -> Page[Neighbour]:
    nodes = _nodes_with(served, kind, id)
    links = [link for link in nodes.links(kind, id) if wanted.type in (None, link.type)]
    return wanted.page(list(map(nodes.neighbour, wanted.cut(links))), len(links))


def _nodes_with(served: Served, kind: NodeKind, id: str) -> Nodes:
    nodes = Nodes(served.graph_index.view())
    if id not in nodes.labels(kind):
        raise HTTPException(404, f"There is no such {kind}.")
    return nodes


def _run_row(view: View, run: RunRecord) -> RunRow:
    name = view.tasks[run.task].name if run.task in view.tasks else run.task
    return RunRow(**run_document(run, name))
