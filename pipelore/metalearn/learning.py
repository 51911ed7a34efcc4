"""Train a new model version, and promote it only if it is no worse than the one in use."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

import pandas as pd
from msgspec import structs

from pipelore.kg.records import Batch, ModelVersion
from pipelore.kg.store import Store
from pipelore.metalearn.data.meta_dataset import MetaTask, is_reserved, read_meta_dataset
from pipelore.metalearn.evaluation.policies import Policies
from pipelore.metalearn.gnn.inference import PROMOTED, current_version
from pipelore.metalearn.gnn.training import STEPS, train

_PICKS = (1, 3, 5)


class Promotion(NamedTuple):
    """A newly trained version, whether it replaced the one in use, and why."""

    version: ModelVersion
    is_promoted: bool
    reason: str


def train_version(store: Store) -> ModelVersion:
    """Train and score a version without writing it to the graph."""
    return _HoldOut(store).candidate(seed=0, steps=STEPS)


def learn(store: Store, seed: int = 0, steps: int = STEPS) -> Promotion:
    """Train a version, store it, and promote it unless it does worse on the held-out families."""
    hold_out, incumbent = _HoldOut(store), current_version(store)
    version = hold_out.candidate(seed, steps)
    if version.id == incumbent.id:
        return Promotion(incumbent, False, "Training gave the very version that is in use.")
    scores = {f"rival_{name}": score for name, score in hold_out.scores(incumbent).items()}
    version = structs.replace(version, rival=incumbent.id, scores=version.scores | scores)

    if incumbent.is_stale:
        is_promoted, reason = True, "The version in use was stale."
    elif not scores:
        is_promoted, reason = False, "The graph has no held-out family to compare the two on."
    else:
        ours, theirs = version.scores["regret"], scores["rival_regret"]
        is_promoted = ours <= theirs
        reason = f"Its regret on held-out families is {ours:.4f}, against {theirs:.4f}."
    settings = {PROMOTED: version.id} if is_promoted else {}
    store.write(Batch(model_versions=[incumbent, version], settings=settings))
    return Promotion(version, is_promoted, reason)


class _HoldOut:
    """The graph's tasks, split into those to train on and those reserved for comparing versions."""

    def __init__(self, store: Store) -> None:
        meta_tasks, self._pipelines, background = read_meta_dataset(store)
        self._known = [meta_task for meta_task in meta_tasks if not is_reserved(meta_task.family)]
        self._reserved = [
            meta_task
            for meta_task in meta_tasks
            if is_reserved(meta_task.family) and meta_task.is_evaluable
        ]
        self._background = [each for each in background if not is_reserved(each.family)]

    def candidate(self, seed: int, steps: int) -> ModelVersion:
        version = train(self._known, self._pipelines, seed, steps)
        portfolio = Policies(self._known, self._pipelines, version).portfolio
        scores = self.scores(version) | {
            f"portfolio_{name}": score for name, score in self._regrets(portfolio).items()
        }
        return structs.replace(version, scores=scores)

    def scores(self, version: ModelVersion) -> dict[str, float]:
        policies = Policies(self._known, self._pipelines, version, self._background)
        return self._regrets(policies.network)

    def _regrets(self, policy: Callable[[MetaTask], Iterable[str]]) -> dict[str, float]:
        """The regret at a few numbers of picks, and their mean. Each family counts once."""
        if not self._reserved:
            return {}
        rows = []
        for meta_task in self._reserved:
            regrets = [meta_task.regrets[id] for id in islice(policy(meta_task), max(_PICKS))]
            rows.append({f"regret_at_{picks}": min(regrets[:picks]) for picks in _PICKS})
        families = pd.Series([meta_task.family for meta_task in self._reserved])
        means = pd.DataFrame(rows).groupby(families).mean().mean()
        return means.round(4).to_dict() | {"regret": round(float(means.mean()), 4)}
