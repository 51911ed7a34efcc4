"""The graph neural network that scores candidate features. Only training imports this module.

Shapes name N past tasks, R recipes, K concepts, C columns, M candidates and D hidden units.
"""

import warnings

import torch
from torch import Tensor, nn

from pipelore.features.concepts import CONCEPTS
from pipelore.metalearn.features import graph

# Importing it uses a part of torch that is deprecated, which no user can do anything about.
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    from torch_geometric.nn import GraphConv, SimpleConv

WIDTH = 32
_DROPPED_OF_NAMES = 0.5
_KEPT_OF_THE_PRIOR = 0.05


class TaskAttention(nn.Module):
    """Past tasks -> recipes: how much more often than chance similar tasks kept each recipe.

    attention = softmax over past tasks of (offset - softplus(w) . |past - new|)
    lift(r)   = log of (attention . kept(r)) / (attention . expected(r)), shrunk towards 0
    """

    def __init__(self) -> None:
        super().__init__()
        self.distance = nn.Parameter(torch.zeros(graph.TASK_FEATURES))

    def forward(
        self, task: Tensor, past_tasks: Tensor, offsets: Tensor, kept: Tensor, expected: Tensor
    ) -> tuple[Tensor, Tensor]:
        gaps = (past_tasks - task).abs() @ nn.functional.softplus(self.distance)
        attention = torch.softmax(offsets - gaps, dim=0)  # [N]
        found, by_chance = (attention @ each + _KEPT_OF_THE_PRIOR for each in (kept, expected))
        return attention, torch.log(found / by_chance)  # [R]


class FromConcepts(nn.Module):
    """Concepts -> columns or recipes:  h(i) = A . x(i) + B . sum over k of weight(i, k) x(k)"""

    def __init__(self) -> None:
        super().__init__()
        self.convolve = GraphConv(WIDTH, WIDTH)

    def forward(self, concepts: Tensor, nodes: Tensor, weights: Tensor) -> Tensor:
        places = torch.arange(nodes.size(0) * len(CONCEPTS))
        edges = torch.stack([places % len(CONCEPTS), places // len(CONCEPTS)])
        return self.convolve((concepts, nodes), edges, weights.flatten())


class FeatureNetwork(nn.Module):
    """Scores each candidate from its recipe and its columns, after messages along these edges:

        past tasks -> recipes <- concepts -> columns,  and  recipes, columns -> candidates

    The edges' weights are the graph's present tallies, so a new screening counts at once.
    """

    def __init__(self, recipes: int) -> None:
        super().__init__()
        self.recipes = nn.Parameter(torch.randn(recipes, WIDTH) * 0.1)
        self.concepts = nn.Parameter(torch.randn(len(CONCEPTS), WIDTH) * 0.1)
        self.column = nn.Linear(graph.COLUMN_FEATURES, WIDTH)
        self.name = nn.Sequential(
            nn.Dropout(_DROPPED_OF_NAMES), nn.Linear(graph.NAME_BUCKETS, WIDTH, bias=False)
        )
        self.context = nn.Linear(graph.TASK_FEATURES, WIDTH)
        self.attend = TaskAttention()
        self.like, self.helps = FromConcepts(), FromConcepts()
        self.gather = SimpleConv(aggr="mean")
        self.roles = nn.Linear(3 * WIDTH + graph.CANDIDATE_FEATURES + 1, WIDTH)
        self.score = nn.Sequential(
            nn.Linear(3 * WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, 1)
        )
        # Few training tasks have a twin, so what one kept is given its weight from the start.
        self.twin = nn.Parameter(torch.tensor([3.0]))

    def forward(
        self,
        columns: Tensor,
        names: Tensor,
        likeness: Tensor,
        task: Tensor,
        past_tasks: Tensor,
        offsets: Tensor,
        kept: Tensor,
        expected: Tensor,
        lifts: Tensor,
        candidates: Tensor,
        recipe: Tensor,
        first: Tensor,
        last: Tensor,
        input_edges: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """The candidates' scores [M], and the attention to past tasks [N].

        The parameters' names are the ONNX file's inputs.
        """
        attention, by_tasks = self.attend(task, past_tasks, offsets, kept, expected)
        own = torch.relu(self.column(columns) + self.name(names))
        of_columns = torch.relu(self.like(self.concepts, own, likeness))  # [C, D]
        # A recipe hears of the concepts that it helps, as far as this table has them.
        helps = lifts.mean(dim=1) * task[: len(CONCEPTS)]
        of_recipe = self.helps(self.concepts, self.recipes + self.context(task), helps)[recipe]
        inputs = self.gather(
            (of_columns, None), input_edges, size=(columns.size(0), recipe.size(0))
        )
        evidence = candidates, by_tasks[recipe, None]
        read = self.roles(
            torch.cat([of_columns[first], of_columns[last], inputs, *evidence], dim=1)
        )
        scores = self.score(torch.cat([read, of_recipe, read * of_recipe], dim=1))[:, 0]
        return scores + self.twin * candidates[:, graph.KEPT_HERE_BEFORE], attention
