"""The graph as nodes and edges, for the explorer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from pipelore.api.graph_index import Standing, View
from pipelore.kg.records import Suit
from pipelore.metalearn.profiles.patterns import PATTERNS
from pipelore.pipelines.foreign import UNKNOWN

NodeKind = Literal["pattern", "algorithm", "task", "table", "pipeline", "operator", "run"]
EdgeType = Literal["ON", "SHOWS", "SIMILAR_TO", "TRIED", "USES", "IN", "SUITS", "SOLVED"]


@dataclass(frozen=True)
class Node:
    kind: NodeKind
    id: str
    label: str


@dataclass(frozen=True)
class Neighbour:
    node: Node
    type: EdgeType
    outgoing: bool
    note: str  # what the edge says, in words
    value: float | None  # a lift, a regret or a similarity


class Link(NamedTuple):
    kind: NodeKind
    id: str
    type: EdgeType
    outgoing: bool
    note: str = ""
    value: float | None = None


class Nodes:
    def __init__(self, view: View) -> None:
        self._view = view

    def labels(self, kind: NodeKind) -> dict[str, str]:
        """Every node of a kind, by id."""
        if kind not in self._view.labels:
            self._view.labels[kind] = self._labels(kind)
        return self._view.labels[kind]

    def search(self, query: str, kind: NodeKind | None) -> list[tuple[NodeKind, str, str]]:
        found = [
            (each, id, label)
            for each in ([kind] if kind else get_args(NodeKind))
            for id, label in self.labels(each).items()
        ]
        for word in query.casefold().split():
            found = [node for node in found if word in node[2].casefold() or word == node[1]]
        return found

    def links(self, kind: NodeKind, id: str) -> list[Link]:
        """A node's edges. Rare types come first, so that a shortened list still shows each type."""
        readers = {
            "task": self._of_task,
            "table": self._of_table,
            "run": self._of_run,
            "pattern": self._of_pattern,
            "algorithm": self._of_algorithm,
            "operator": self._of_operator,
            "pipeline": self._of_pipeline,
        }
        found = readers[kind](id)
        return [link for link in found if link.id in self.labels(link.kind)]

    def neighbour(self, link: Link) -> Neighbour:
        return Neighbour(Node(link.kind, link.id, self.labels(link.kind)[link.id]), *link[2:])

    def _labels(self, kind: NodeKind) -> dict[str, str]:
        view = self._view
        match kind:
            case "task":
                return {id: row.name for id, row in view.tasks.items()}
            case "table":
                return {id: table.name for id, table in view.tables.items()}
            case "pipeline":
                return {id: row.description for id, row in view.pipelines.items()}
            case "run":
                return {run.id: f"run of {run.started[:16].replace('T', ' ')}" for run in view.runs}
            case "pattern":
                names = {pattern.name for pattern in PATTERNS} | view.tasks_by_pattern.keys()
            case "algorithm":
                names = {row.algorithm or UNKNOWN for row in view.pipelines.values()} - {UNKNOWN}
            case "operator":
                names = {step.operator for each in view.records.values() for step in each.steps}
        return {name: name for name in sorted(names)}

    def _of_task(self, id: str) -> Iterator[Link]:
        view, row = self._view, self._view.tasks[id]
        yield Link("table", row.table, "ON", True)
        yield from (Link("pattern", name, "SHOWS", True) for name in row.patterns)
        similar = view.store.similar([id]).get(id, {})
        for other in sorted(similar, key=similar.__getitem__, reverse=True):
            note = f"similarity {similar[other]:.2f}"
            yield Link("task", other, "SIMILAR_TO", True, note, similar[other])
        for pipeline, each in view.summaries[id].standings.items():
            yield Link("pipeline", pipeline, "TRIED", True, _in_words(each), each.regret)
        yield from (Link("run", run.id, "SOLVED", False) for run in view.runs if run.task == id)

    def _of_table(self, id: str) -> Iterator[Link]:
        rows = self._view.tasks.values()
        return (Link("task", row.id, "ON", False) for row in rows if row.table == id)

    def _of_run(self, id: str) -> Iterator[Link]:
        return (Link("task", run.task, "SOLVED", True) for run in self._view.runs if run.id == id)

    def _of_pattern(self, name: str) -> Iterator[Link]:
        for suit, note in self._suits():
            if suit.pattern == name:
                yield Link("algorithm", suit.algorithm, "SUITS", False, note, suit.lift)
        yield from (
            Link("task", id, "SHOWS", False) for id in self._view.tasks_by_pattern.get(name, ())
        )

    def _of_algorithm(self, name: str) -> Iterator[Link]:
        view = self._view
        members = (view.records[id] for id, row in view.pipelines.items() if row.algorithm == name)
        for operator in sorted({each.steps[-1].operator for each in members}):
            yield Link("operator", operator, "IN", False)
        for suit, note in self._suits():
            if suit.algorithm == name:
                yield Link("pattern", suit.pattern, "SUITS", True, note, suit.lift)

    def _of_operator(self, name: str) -> Iterator[Link]:
        view = self._view
        users = [r for r in view.records.values() if any(s.operator == name for s in r.steps)]
        ended = (view.pipelines[r.id].algorithm for r in users if r.steps[-1].operator == name)
        yield from (Link("algorithm", each, "IN", True) for each in set(filter(None, ended)))
        for record in sorted(users, key=lambda record: -view.pipelines[record.id].wins):
            yield Link("pipeline", record.id, "USES", False)

    def _of_pipeline(self, id: str) -> Iterator[Link]:
        for number, step in enumerate(self._view.records[id].steps, start=1):
            yield Link("operator", step.operator, "USES", True, f"step {number}")
        standings = self._view.standings[id]
        for task in sorted(standings, key=lambda task: rank_key(standings[task])):
            yield Link(
                "task", task, "TRIED", False, _in_words(standings[task]), standings[task].regret
            )

    def _suits(self) -> Iterator[tuple[Suit, str]]:
        for suit in sorted(self._view.store.suits(), key=lambda suit: -abs(suit.lift)):
            yield suit, f"lift {suit.lift:+.2f} on {suit.tasks:,} tasks"


def rank_key(standing: Standing) -> tuple[float, int]:
    """A sort key by relative rank: a win among many comes first, and an unranked outcome last."""
    share = (standing.rank - 1) / standing.compared if standing.rank else 2
    return share, -standing.compared


def _in_words(standing: Standing) -> str:
    if standing.rank is None:
        return standing.status.replace("_", " ")
    return f"rank {standing.rank} of {standing.compared}"
