"""Compose pipelines beyond the catalog, by Monte Carlo tree search over the grammar's decisions.

The network gives each choice its prior. A finished pipeline's value is its expected improvement by
the `surrogate`, for its time. Good pipelines are rare in so large a space, and lie near each other,
so a rollout mostly copies the choices of the best pipeline that its branch has seen.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pipelore.metalearn.recommend.recommender import RegretPredictor
from pipelore.metalearn.recommend.surrogate import Surrogate, log_regrets
from pipelore.pipelines.search_space import Grammar, SearchDecision, Sketch, sketch_of
from pipelore.pipelines.spec import Parameter, PipelineSpec

# The surrogate values this many pipelines in one pass, and a search makes so many passes.
_BATCH, _BATCHES = 64, 6
_EXPLORATION = 0.8
_PRIOR_TEMPERATURE = 0.2
_CHANCE_OF_FOLLOWING = 0.88  # that a rollout copies a choice


@dataclass(frozen=True)
class TreeSearchInput:
    """The search space, and what is known so far of its pipelines."""

    grammar: Grammar
    expected: Sequence[tuple[PipelineSpec, float]]  # the network's regrets for known pipelines
    measured: Sequence[tuple[PipelineSpec, float]]  # this task's losses, infinite for a failure
    predict_regret: RegretPredictor
    is_wanted: Callable[[PipelineSpec], bool]  # new, and affordable
    cost_of: Callable[[PipelineSpec], float]  # by which its expected improvement is divided


@dataclass(eq=False)
class _Node:
    sketch: dict[str, Parameter]
    decision: SearchDecision | None
    children: dict[Parameter, "_Node"] = field(default_factory=dict)
    visits: int = 0
    value: float = 0.0  # of `best`. Only the best pipeline is tried, so a mean would mislead
    best: PipelineSpec | None = None  # among the untried pipelines that were seen below
    guides: list[Sketch] = field(default_factory=list)  # the first seen below, and that of `best`


def compose(search_input: TreeSearchInput, count: int, rng: random.Random) -> list[PipelineSpec]:
    """At most `count` new pipelines of different models. It ignores the clock, to be repeatable."""
    if not search_input.measured:
        return []
    search = _Search(search_input, rng)
    for _ in range(_BATCHES):
        search.simulate_a_batch()
    by_model = sorted(search.root.children.values(), key=lambda each: -each.value)
    return [each.best for each in by_model[:count] if each.best]


class _Search:
    def __init__(self, search_input: TreeSearchInput, rng: random.Random) -> None:
        self._search_input, self._rng, self._grammar = search_input, rng, search_input.grammar
        self._weights = _prior_weights(search_input.expected)
        self.root = _Node({}, self._grammar.next_decision({}))
        pipelines, losses = zip(*sorted(search_input.measured, key=lambda e: e[1]), strict=True)
        measured = list(zip(pipelines, log_regrets(np.array(losses)), strict=True))
        self._surrogate = Surrogate(measured, search_input.predict_regret, self._grammar.kinds)
        for sketch in map(sketch_of, pipelines):
            for node in self._branch_of(sketch):
                node.guides = node.guides or [sketch]

    def simulate_a_batch(self) -> None:
        paths = [self._descend() for _ in range(_BATCH)]
        sketches = [self._roll_out(path) for path in paths]
        pipelines = [self._grammar.pipeline_of(each) for each in sketches]
        gains = self._surrogate.expected_improvement(pipelines)
        for path, sketch, pipeline, gain in zip(paths, sketches, pipelines, gains, strict=True):
            value = gain / self._search_input.cost_of(pipeline)
            improved = [node for node in path if value > node.value]
            if improved and self._search_input.is_wanted(pipeline):
                for node in improved:
                    node.value, node.best, node.guides = value, pipeline, [*node.guides[:1], sketch]

    def _descend(self) -> list[_Node]:
        """Select a path to a new node. Its visit is a virtual loss, which spreads the batch out."""
        path = [self.root]
        while (node := path[-1]).decision and (node.visits or node is self.root):
            priors = self._priors(node.decision)
            choice = max(priors, key=lambda each: self._puct(node, each, priors[each]))
            path.append(self._child(node, choice))
        for node in path:
            node.visits += 1
        return path

    def _puct(self, node: _Node, choice: Parameter, prior: float) -> float:
        child = node.children.get(choice)
        value, visits = (child.value, child.visits) if child else (0.0, 0)
        bonus = _EXPLORATION * prior * math.sqrt(1 + node.visits) / (1 + visits)
        return bonus + (value / self.root.value if value else 0.0)

    def _roll_out(self, path: Sequence[_Node]) -> Sketch:
        sketch = dict(path[-1].sketch)
        guide = self._rng.choice(next(node.guides for node in reversed(path) if node.guides))
        while decision := self._grammar.next_decision(sketch):
            # A setting may be copied even if it lies outside its range.
            copied = guide.get(decision.name, decision.choices[0])
            is_allowed = decision.is_a_setting or copied in decision.choices
            if is_allowed and self._rng.random() < _CHANCE_OF_FOLLOWING:
                sketch[decision.name] = copied
            else:
                priors = self._priors(decision)
                [sketch[decision.name]] = self._rng.choices([*priors], [*priors.values()])
        return sketch

    def _branch_of(self, sketch: Sketch) -> Iterator[_Node]:
        yield (node := self.root)
        while node.decision and sketch.get(node.decision.name, "") in node.decision.choices:
            yield (node := self._child(node, sketch[node.decision.name]))

    def _child(self, node: _Node, choice: Parameter) -> _Node:
        if choice not in node.children:
            assert node.decision
            sketch = node.sketch | {node.decision.name: choice}
            node.children[choice] = _Node(sketch, self._grammar.next_decision(sketch))
        return node.children[choice]

    def _priors(self, decision: SearchDecision) -> dict[Parameter, float]:
        known = {
            choice: self._weights[decision.name].get(choice, 0.0) for choice in decision.choices
        }
        # Mix in a uniform prior, so that an operator that no task has tried can be chosen.
        total = sum(known.values())
        evenly = (0.5 if decision.is_a_setting else 0.25) if total else 1.0
        return {
            choice: evenly / len(known) + (1 - evenly) * weight / (total or 1.0)
            for choice, weight in known.items()
        }


def _prior_weights(
    expected: Sequence[tuple[PipelineSpec, float]],
) -> Mapping[str, Mapping[Parameter, float]]:
    """Weigh each choice by the known pipelines that make it, more so if their regret is low."""
    weights: dict[str, dict[Parameter, float]] = defaultdict(lambda: defaultdict(float))
    for pipeline, regret in expected:
        for name, choice in sketch_of(pipeline).items():
            weights[name][choice] += math.exp(-regret / _PRIOR_TEMPERATURE)
    return weights
