"""Train the network. This needs the `train` extra, and a process of its own."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

import numpy as np
import torch

from pipelore.errors import PipeloreError
from pipelore.identity import content_id
from pipelore.kg.records import ModelVersion, Weights
from pipelore.metalearn.data.meta_dataset import MetaTask
from pipelore.metalearn.gnn.episodes import Episodes
from pipelore.metalearn.gnn.inference import ARCHITECTURE
from pipelore.metalearn.gnn.network import RecommenderNetwork, averaged
from pipelore.metalearn.gnn.traits import trait_graph
from pipelore.pipelines.spec import PipelineSpec

STEPS = 500
MEMBERS = 4  # networks that are averaged, so that the result depends less on the seed
_LEARNING_RATE = 0.08
_GAIN_WEIGHT = 2.0
_DELAY_WEIGHT = 0.2
_FEWEST_FAMILIES = 5


def train(
    meta_tasks: Sequence[MetaTask],
    pipelines: Mapping[str, PipelineSpec],
    seed: int = 0,
    steps: int = STEPS,
    members: int = MEMBERS,
) -> ModelVersion:
    """Fit some networks on episodes from `meta_tasks`, and return their mean as a model version."""
    families = {meta_task.family for meta_task in meta_tasks if len(meta_task.regrets) > 1}
    if len(families) < _FEWEST_FAMILIES:
        raise PipeloreError(
            f"Training needs solved tasks of {_FEWEST_FAMILIES} families or more, beside those "
            f"held out, and there are {len(families)}. Solve some with `pipelore ingest tasks`."
        )
    episodes = Episodes(meta_tasks, pipelines)
    # A network this small gains nothing from threads, and their number would change its sums.
    torch.set_num_threads(1)
    seeds = range(members * seed, members * (seed + 1))
    network = averaged([_fitted(episodes, each, steps) for each in seeds])
    return version_of(network, episodes.spreads, episodes.fields, episodes.tasks)


def _fitted(episodes: Episodes, seed: int, steps: int) -> RecommenderNetwork:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = RecommenderNetwork(len(episodes.fields))
    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    traits = trait_graph(episodes.pipelines)
    for _ in range(steps):
        batch = episodes.draw(random)
        regrets, gains, failures, delays, *_ = network(**as_tensors(batch.inputs | traits))
        loss = _error(regrets, batch.regrets) + _GAIN_WEIGHT * _error(gains, batch.gains)
        loss += _error(failures, batch.failures) + _DELAY_WEIGHT * _error(delays, batch.delays)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()}


def _error(predicted: torch.Tensor, wanted: np.ndarray) -> torch.Tensor:
    is_known = ~np.isnan(wanted)
    errors = predicted[torch.from_numpy(is_known)] - torch.from_numpy(wanted[is_known]).float()
    return errors.square().sum() / max(1, len(errors))


def version_of(
    network: RecommenderNetwork, spreads: np.ndarray, fields: Sequence[str], tasks: Collection[str]
) -> ModelVersion:
    """Store the network's weights as a model version, whose id is a hash of them."""
    arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    return as_version(ARCHITECTURE, arrays | {"spreads": spreads}, fields, tasks, digits=5)


def as_version(
    architecture: str,
    arrays: Mapping[str, np.ndarray],
    fields: Sequence[str],
    tasks: Collection[str],
    *,
    digits: int,
) -> ModelVersion:
    """A model version of either network, with its weights rounded to so many `digits`."""
    weights = {
        name: Weights(
            shape=each.shape, values=tuple(round(x, digits) for x in each.ravel().tolist())
        )
        for name, each in arrays.items()
    }
    return ModelVersion(
        id=content_id(architecture, fields, {name: w.values for name, w in weights.items()}),
        architecture=architecture,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        profile_fields=tuple(fields),
        weights=weights,
        tasks=tuple(tasks),
    )
