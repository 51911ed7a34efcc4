"""Compose pipelines beyond the catalog, by Monte Carlo tree search over the grammar's decisions.

The network gives each choice its prior and each finished pipeline its value. A measured trial is
backed up along its branch, as visits and as a residual (predicted minus measured regret) that
corrects the values of other pipelines on that branch.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pipelore.metalearn.recommend.recommender import RegretPredictor
from pipelore.pipelines.search_space import Grammar, SearchDecision, Sketch, pipeline_of, sketch_of
from pipelore.pipelines.spec import Parameter, PipelineSpec

# The network values this many pipelines in one pass, and a search makes so many passes.
_BATCH, _BATCHES = 48, 4
_EXPLORATION = 0.8
_PRIOR_TEMPERATURE = 0.2
_VISITS_OF_A_TRIAL = 3
_SHRINKAGE_TRIALS = 4
_CHANCE_OF_FOLLOWING = 0.7  # that a rollout copies a choice from the branch's best trial
_FEWEST_VISITS_TO_BRANCH = 3


@dataclass(frozen=True)
class TreeSearchInput:
    """The search space, and what is known so far of the regrets of its pipelines."""

    grammar: Grammar
    expected: Sequence[tuple[PipelineSpec, float]]  # the network's regrets for known pipelines
    measured: Sequence[tuple[PipelineSpec, float]]  # the regrets of this task's trials
    predict_regret: RegretPredictor
    is_wanted: Callable[[PipelineSpec], bool]  # new, and affordable


@dataclass(eq=False)
class _Node:
    sketch: dict[str, Parameter]
    decision: SearchDecision | None
    children: dict[Parameter, "_Node"] = field(default_factory=dict)
    visits: int = 0
    total: float = 0.0
    residuals: list[float] = field(default_factory=list)
    guide: Sketch | None = None  # of the best trial below
    best: tuple[float, PipelineSpec] | None = None  # the best untried pipeline seen below

    @property
    def mean(self) -> float:
        return self.total / self.visits if self.visits else 0.0


def compose(search_input: TreeSearchInput, count: int, rng: random.Random) -> list[PipelineSpec]:
    """Search for at most `count` new pipelines. It ignores the clock, so it is repeatable."""
    search = _Search(search_input, rng)
    for _ in range(_BATCHES):
        search.simulate_a_batch()
    found = {each.id: each for _ in range(4 * count) if (each := search.draw())}
    return list(found.values())[:count]


class _Search:
    def __init__(self, search_input: TreeSearchInput, rng: random.Random) -> None:
        self._search_input, self._rng = search_input, rng
        self._weights = _prior_weights(search_input.expected)
        self._root = _Node({}, search_input.grammar.next_decision({}))
        ranked = sorted(search_input.measured, key=lambda pair: pair[1])
        expected = (
            search_input.predict_regret([pipeline for pipeline, _ in ranked])
            if ranked
            else np.zeros(0)
        )
        for (pipeline, regret), guess in zip(ranked, expected, strict=True):
            sketch = sketch_of(pipeline)
            for node in self._branch_of(sketch):
                node.visits += _VISITS_OF_A_TRIAL
                node.total += _VISITS_OF_A_TRIAL * (1 - regret)
                node.residuals.append(guess - regret)
                node.guide = node.guide or sketch

    def simulate_a_batch(self) -> None:
        paths = [self._descend() for _ in range(_BATCH)]
        pipelines = [self._roll_out(path) for path in paths]
        regrets = self._search_input.predict_regret(pipelines)
        for path, pipeline, regret in zip(paths, pipelines, regrets, strict=True):
            if not self._search_input.is_wanted(pipeline):
                continue
            value = 1 - regret + _expected_residual(path)
            for node in path:
                node.total += value
                if node.best is None or value > node.best[0]:
                    node.best = value, pipeline

    def draw(self) -> PipelineSpec | None:
        """Sample a path by visit counts, and return the best new pipeline below its end."""
        node = self._root
        while node.visits >= _FEWEST_VISITS_TO_BRANCH and (
            children := [child for child in node.children.values() if child.best]
        ):
            [node] = self._rng.choices(children, [child.visits**2 for child in children])
        return node.best[1] if node.best else None

    def _descend(self) -> list[_Node]:
        """Select a path to a new node. Its visit is a virtual loss, which spreads the batch out."""
        path = [self._root]
        while (node := path[-1]).decision and (node.visits or node is self._root):
            priors = self._priors(node.decision)
            choice = max(priors, key=lambda each: _puct(node, each, priors[each]))
            path.append(self._child(node, choice))
        for node in path:
            node.visits += 1
        return path

    def _roll_out(self, path: Sequence[_Node]) -> PipelineSpec:
        sketch = dict(path[-1].sketch)
        guide = next((node.guide for node in reversed(path) if node.guide), {})
        while decision := self._search_input.grammar.next_decision(sketch):
            copied = guide.get(decision.name, "")
            if copied in decision.choices and self._rng.random() < _CHANCE_OF_FOLLOWING:
                sketch[decision.name] = copied
            else:
                priors = self._priors(decision)
                [sketch[decision.name]] = self._rng.choices([*priors], [*priors.values()])
        return pipeline_of(sketch)

    def _branch_of(self, sketch: Sketch) -> Iterator[_Node]:
        yield (node := self._root)
        while node.decision and node.decision.name in sketch:
            yield (node := self._child(node, sketch[node.decision.name]))

    def _child(self, node: _Node, choice: Parameter) -> _Node:
        if choice not in node.children:
            assert node.decision
            sketch = node.sketch | {node.decision.name: choice}
            node.children[choice] = _Node(sketch, self._search_input.grammar.next_decision(sketch))
        return node.children[choice]

    def _priors(self, decision: SearchDecision) -> dict[Parameter, float]:
        known = {
            choice: self._weights[decision.name].get(choice, 0.0) for choice in decision.choices
        }
        # Mix in a uniform prior, so that an operator that no task has tried can be chosen.
        total = sum(known.values())
        evenly = (0.4 if "." in decision.name else 0.12) if total else 1.0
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


def _puct(node: _Node, choice: Parameter, prior: float) -> float:
    """The PUCT score of a choice. One that was never visited starts from its parent's value."""
    child = node.children.get(choice)
    mean, visits = (child.mean, child.visits) if child else (node.mean, 0)
    return mean + _EXPLORATION * prior * math.sqrt(1 + node.visits) / (1 + visits)


def _expected_residual(path: Sequence[_Node]) -> float:
    """How much better than predicted the trials along `path` did. Deeper nodes count more."""
    residual = 0.0
    for node in path:
        if count := len(node.residuals):
            weight = count / (count + _SHRINKAGE_TRIALS)
            residual += weight * (float(np.mean(node.residuals)) - residual)
    return residual
