"""The graph as nodes and edges, for the explorer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from pipelore.api.graph_index import Standing, View
from pipelore.api.search import Searchable, matching
from pipelore.features.concepts import CONCEPTS
from pipelore.features.registry import in_words, recipes
from pipelore.kg.records import Help, Suit
from pipelore.metalearn.profiles.patterns import PATTERNS
from pipelore.pipelines.foreign import UNKNOWN, algorithm_of, is_foreign
from pipelore.pipelines.registry import operators
from pipelore.pipelines.spec import PipelineSpec, Step

# For SUITS and HELPS: whether the interval is wholly on the good side, or on the bad one.
Effect = Literal["helps", "hurts", "unclear"] | None
NodeKind = Literal[
    "pattern",
    "algorithm",
    "concept",
    "recipe",
    "task",
    "table",
    "pipeline",
    "operator",
    "run",
    "column",
]
EdgeType = Literal[
    "ON",
    "SHOWS",
    "SIMILAR_TO",
    "TRIED",
    "USES",
    "IN",
    "SUITS",
    "SOLVED",
    "HAS",
    "LIKE",
    "HELPS",
    "DERIVED",
]


@dataclass(frozen=True)
class Node:
    kind: NodeKind
    id: str
    label: str
    within: str | None = None  # the task of a column or a run


@dataclass(frozen=True)
class Neighbour:
    node: Node
    type: EdgeType
    outgoing: bool
    note: str  # what the edge says, in words
    value: float | None  # a lift, a regret, a gain, a weight or a similarity
    effect: Effect


class Link(NamedTuple):
    kind: NodeKind
    id: str
    type: EdgeType
    outgoing: bool
    note: str = ""
    value: float | None = None
    effect: Effect = None


class Nodes:
    def __init__(self, view: View) -> None:
        self._view = view

    def labels(self, kind: NodeKind) -> dict[str, str]:
        """Every node of a kind, by id."""
        if kind not in self._view.labels:
            self._view.labels[kind] = self._labels(kind)
        return self._view.labels[kind]

    def node(self, kind: NodeKind, id: str) -> Node:
        view, task = self._view, id.rpartition(".")[0] if kind == "column" else None
        if kind == "run":
            task = next(run.task for run in view.runs if run.id == id)
        within = view.tasks[task].name if task in view.tasks else None
        return Node(kind, id, self.labels(kind)[id], within)

    def search(self, query: str, kind: NodeKind | None) -> list[tuple[NodeKind, str]]:
        known, among = self._view.searchable, dict[tuple[NodeKind, str], Searchable]()
        for each in [kind] if kind else get_args(NodeKind):
            if each not in known:
                labels = self.labels(each).items()
                known[each] = {(each, id): Searchable.of(label, id) for id, label in labels}
            among |= known[each]
        return matching(query, among)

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
            "column": self._of_column,
            "concept": self._of_concept,
            "recipe": self._of_recipe,
        }
        found = readers[kind](id)
        return [link for link in found if link.id in self.labels(link.kind)]

    def neighbour(self, link: Link) -> Neighbour:
        return Neighbour(self.node(link.kind, link.id), *link[2:])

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
            case "column":
                screened = view.features.columns.items()
                return {
                    f"{task}.{at}": name for task, own in screened for at, name in enumerate(own)
                }
            case "recipe":
                return {
                    name: in_words(name) for name in sorted({*recipes(), *view.features.keepers})
                }
            case "concept":
                names = {*CONCEPTS, *view.features.tasks_by_concept}
            case "pattern":
                names = {pattern.name for pattern in PATTERNS} | view.tasks_by_pattern.keys()
            case "algorithm":
                names = {row.algorithm or UNKNOWN for row in view.pipelines.values()} - {UNKNOWN}
            case "operator":
                names = {step.operator for each in view.records.values() for step in each.steps}
                return {name: _operator_in_words(name) for name in sorted(names)}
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
        for recipe, gains in view.features.keepers.items():
            if id in gains:
                yield Link("recipe", recipe, "DERIVED", True, _gained(gains[id]), gains[id])
        for place in range(len(view.features.columns.get(id, ()))):
            yield Link("column", f"{id}.{place}", "HAS", True)

    def _of_table(self, id: str) -> Iterator[Link]:
        rows = self._view.tasks.values()
        return (Link("task", row.id, "ON", False) for row in rows if row.table == id)

    def _of_column(self, id: str) -> Iterator[Link]:
        task, _, place = id.rpartition(".")
        yield Link("task", task, "HAS", False)
        found = self._view.features.profiles(task, int(place))
        for concept, weight in found[0][2].concepts.items() if found else ():
            yield Link("concept", concept, "LIKE", True, f"{weight:.0%} alike", weight)
        kept = (e for own, at, _ in found for e in own.features if e.kept and at in e.inputs)
        gains = {each.recipe: each.gain for each in sorted(kept, key=lambda each: each.gain)}
        for recipe, gain in reversed(gains.items()):
            yield Link("recipe", recipe, "DERIVED", True, _gained(gain), gain)

    def _of_concept(self, name: str) -> Iterator[Link]:
        features = self._view.features
        for each in (each for each in features.helps if each.concept == name):
            yield Link("recipe", each.recipe, "HELPS", False, *_of_a_help(each))
        yield from (
            Link("task", id, "HAS", False) for id in features.tasks_by_concept.get(name, ())
        )

    def _of_recipe(self, name: str) -> Iterator[Link]:
        features = self._view.features
        for each in (each for each in features.helps if each.recipe == name):
            yield Link("concept", each.concept, "HELPS", True, *_of_a_help(each))
        gains = features.keepers.get(name, {})
        for task in sorted(gains, key=gains.__getitem__, reverse=True):
            yield Link("task", task, "DERIVED", False, _gained(gains[task]), gains[task])

    def _of_run(self, id: str) -> Iterator[Link]:
        return (Link("task", run.task, "SOLVED", True) for run in self._view.runs if run.id == id)

    def _of_pattern(self, name: str) -> Iterator[Link]:
        for suit, note, effect in self._suits():
            if suit.pattern == name:
                yield Link("algorithm", suit.algorithm, "SUITS", False, note, suit.lift, effect)
        yield from (
            Link("task", id, "SHOWS", False) for id in self._view.tasks_by_pattern.get(name, ())
        )

    def _of_algorithm(self, name: str) -> Iterator[Link]:
        view = self._view
        members = (view.records[id] for id, row in view.pipelines.items() if row.algorithm == name)
        for operator in sorted({each.steps[-1].operator for each in members}):
            yield Link("operator", operator, "IN", False)
        for suit, note, effect in self._suits():
            if suit.algorithm == name:
                yield Link("pattern", suit.pattern, "SUITS", True, note, suit.lift, effect)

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

    def _suits(self) -> Iterator[tuple[Suit, str, Effect]]:
        """Those that are beyond doubt come first."""
        effects = {suit: _effect(suit.interval, 0) for suit in self._view.store.suits()}
        for suit in sorted(effects, key=lambda suit: (effects[suit] == "unclear", -abs(suit.lift))):
            words = {"helps": "suits", "hurts": "does not suit"}.get(effects[suit] or "", "unclear")
            low, high = suit.interval
            figures = f"{suit.lift:+.2f} ({low:+.2f} to {high:+.2f}) on {suit.tasks:,} tasks"
            yield suit, f"{words}: {figures}", effects[suit]


def _effect(interval: tuple[float, float], neutral: float) -> Effect:
    return "helps" if interval[0] > neutral else "hurts" if interval[1] < neutral else "unclear"


def _of_a_help(help: Help) -> tuple[str, float, Effect]:
    low, high = help.interval
    note = f"kept {help.lift:.1f} times as often ({low:.1f} to {high:.1f}) on {help.tasks:,} tasks"
    return note, help.lift, _effect(help.interval, 1)


def _gained(gain: float) -> str:
    return f"gained {gain:.1%}"


def _operator_in_words(name: str) -> str:
    if known := operators().get(name):
        return known.phrase
    if is_foreign(alone := PipelineSpec((Step(name, 0, {}),))):
        kind = algorithm_of(alone).replace("_", " ")
        return f"another tool's {'model' if kind == UNKNOWN else kind.replace('mlp', 'MLP')}"
    return name.replace("_", " ")


def rank_key(standing: Standing) -> tuple[float, int]:
    """A sort key by relative rank: a win among many comes first, and an unranked outcome last."""
    share = (standing.rank - 1) / standing.compared if standing.rank else 2
    return share, -standing.compared


def _in_words(standing: Standing) -> str:
    if standing.rank is None:
        return standing.status.replace("_", " ")
    return f"rank {standing.rank} of {standing.compared}"
