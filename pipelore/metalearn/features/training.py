"""Train the feature network. This needs the `train` extra, and a process of its own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from pipelore.kg.records import ModelVersion
from pipelore.metalearn.features.examples import Example
from pipelore.metalearn.features.graph import graph_of
from pipelore.metalearn.features.memory import FeatureMemory
from pipelore.metalearn.features.network import FeatureNetwork
from pipelore.metalearn.features.ranker import ARCHITECTURE
from pipelore.metalearn.gnn.training import as_tensors, as_version

STEPS = 4_000
_LEARNING_RATE, _WEIGHT_DECAY = 0.003, 0.1
_LEAST_FOR_A_TWIN = 7.0
_SHARE_WITH_THEIR_FAMILY = 0.25


def train(
    examples: Sequence[Example], recipes: Sequence[str], seed: int = 0, steps: int = STEPS
) -> ModelVersion:
    """Fit a network that gives a task's most useful features the highest scores (a listwise loss).

    Each task sees a graph without itself, and mostly without its family.
    """
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    memory = FeatureMemory([each.summary for each in examples], recipes)
    families = np.array([each.family for each in memory.summaries])
    sizes = Counter(each.summary.family for each in examples)
    chances = np.array(
        [each.credit.sum() ** 0.5 / sizes[each.summary.family] ** 0.5 for each in examples]
    )
    episodes: dict[tuple[int, bool], dict[str, torch.Tensor]] = {}

    network = FeatureNetwork(len(recipes))
    matrices = [each for each in network.parameters() if each.ndim > 1]
    others = [each for each in network.parameters() if each.ndim == 1]
    groups = [
        {"params": matrices, "weight_decay": _WEIGHT_DECAY},
        {"params": others, "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for place in random.choice(len(examples), steps, p=chances / chances.sum()):
        example, summary = examples[place], examples[place].summary
        has_family = sizes[summary.family] > 1 and random.random() < _SHARE_WITH_THEIR_FAMILY
        if (place, has_family) not in episodes:
            is_other = np.array([each is not summary for each in memory.summaries])
            is_used = is_other if has_family else families != summary.family
            recall = memory.recall(example.own_columns, summary.target, is_used)
            episodes[place, has_family] = as_tensors(graph_of(example.offered, recall))
        scores, _ = network(**episodes[place, has_family])
        # A stored loser stands for many, so it counts as many in the normalisation.
        total = torch.logsumexp(scores + torch.tensor(np.log(example.stands_for)), dim=0)
        loss = torch.tensor(example.credit / example.credit.sum()) @ (total - scores)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    # Training has too few twins to learn that their winners must be tried first.
    network.twin.data.clamp_(min=_LEAST_FOR_A_TWIN)
    arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    tasks = sorted({each.summary.task for each in examples})
    # The recipes stand where the other network has its profile's fields.
    return as_version(ARCHITECTURE, arrays, recipes, tasks, digits=4)
