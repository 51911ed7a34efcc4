"""Train a version of each network, and promote it only if it is no worse than the one in use."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from pipelore.kg.records import ModelVersion
from pipelore.kg.store import Store
from pipelore.metalearn.data.meta_dataset import MetaTask, is_reserved, read_meta_dataset
from pipelore.metalearn.evaluation.policies import Policies
from pipelore.metalearn.evaluation.version_scores import compared, mean_regrets
from pipelore.metalearn.features import training as feature_training
from pipelore.metalearn.features.examples import read_examples
from pipelore.metalearn.features.learning import FeatureHoldOut
from pipelore.metalearn.gnn.training import MEMBERS, STEPS, train
from pipelore.metalearn.versions import FEATURE_NETWORK, PIPELINE_NETWORK, Network, promote

_PICKS = (1, 3, 5)
_TOO_FEW_SCREENINGS = "The graph has screenings of too few families to train the feature network."


class Promotion(NamedTuple):
    """A newly trained version, whether it replaced the one in use, and why."""

    version: ModelVersion | None  # None if the network could not be trained
    is_promoted: bool
    reason: str

    def as_document(self) -> dict[str, Any]:
        id = self.version.id if self.version else None
        return {"version": id, "promoted": self.is_promoted, "reason": self.reason}


class Promotions(NamedTuple):
    """What training did for the network that ranks pipelines, and for that which ranks features."""

    pipelines: Promotion
    features: Promotion

    def as_document(self) -> dict[str, Any]:
        return self.pipelines.as_document() | {"feature_network": self.features.as_document()}


def train_version(store: Store) -> ModelVersion:
    """Train and score a version without writing it to the graph."""
    return PipelineHoldOut(store).candidate(seed=0, steps=STEPS)


def scored_again(store: Store, version: ModelVersion) -> ModelVersion:
    """`version` with its scores on the graph's held-out families as they are now."""
    return PipelineHoldOut(store).with_scores(version)


def learn(store: Store, seed: int = 0, steps: int | None = None) -> Promotions:
    """Train and store a version of each network, and promote each that passes the gate."""
    incumbents = {each: each.current(store) for each in (PIPELINE_NETWORK, FEATURE_NETWORK)}
    pipelines = _gate(PipelineHoldOut(store), incumbents[PIPELINE_NETWORK], seed, steps or STEPS)
    incumbent, hold_out = incumbents[FEATURE_NETWORK], FeatureHoldOut(read_examples(store))
    if hold_out.can_train:
        features = _gate(hold_out, incumbent, seed, steps or feature_training.STEPS)
    else:
        features = _without_training(store, incumbent)

    promotions = Promotions(pipelines, features)
    stored: dict[str, ModelVersion] = {}
    promoted: dict[Network, str] = {}
    for (network, incumbent), promotion in zip(incumbents.items(), promotions, strict=True):
        if version := promotion.version:
            stored |= {incumbent.id: incumbent, version.id: version}
            promoted |= {network: version.id} if promotion.is_promoted else {}
    promote(store, promoted, list(stored.values()))
    return promotions


def _gate(
    hold_out: "PipelineHoldOut | FeatureHoldOut", incumbent: ModelVersion, seed: int, steps: int
) -> Promotion:
    """Train a version, which passes unless it does worse on the held-out families."""
    version = hold_out.candidate(seed, steps)
    if version.id == incumbent.id:
        # Its weights owe nothing to what was forgotten, if training without that gives them again.
        same = structs.replace(incumbent, tasks=version.tasks, is_stale=False)
        return Promotion(same, False, "Training gave the very version that is in use.")
    scores = {f"rival_{name}": score for name, score in hold_out.scores(incumbent).items()}
    version = structs.replace(version, rival=incumbent.id, scores=version.scores | scores)

    if incumbent.is_stale:
        return Promotion(version, True, "The version in use was stale.")
    if not scores:
        return Promotion(version, False, "The graph has no held-out family to compare the two on.")
    ours, theirs = version.scores["regret"], scores["rival_regret"]
    reason = f"Its regret on held-out families is {ours:.4f}, against {theirs:.4f}."
    return Promotion(version, ours <= theirs, reason)


def _without_training(store: Store, incumbent: ModelVersion) -> Promotion:
    """A stale feature network that cannot be trained again gives way to the packaged one."""
    packaged = FEATURE_NETWORK.packaged()
    [packaged] = store.model_versions([packaged.id]) or [packaged]
    if incumbent.is_stale and not packaged.is_stale:
        reason = "The version in use was stale, so the packaged one replaces it."
        return Promotion(packaged, True, f"{_TOO_FEW_SCREENINGS} {reason}")
    return Promotion(None, False, _TOO_FEW_SCREENINGS)


class PipelineHoldOut:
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

    def candidate(self, seed: int, steps: int, members: int = MEMBERS) -> ModelVersion:
        return self.with_scores(train(self._known, self._pipelines, seed, steps, members))

    def with_scores(self, version: ModelVersion) -> ModelVersion:
        portfolio = Policies(self._known, self._pipelines, version).portfolio
        scores = compared(self._regrets(self._network(version)), self._regrets(portfolio))
        return structs.replace(version, scores=scores)

    def scores(self, version: ModelVersion) -> dict[str, float]:
        return mean_regrets(self._regrets(self._network(version)))

    def first_picks(self, version: ModelVersion) -> list[str]:
        """The pipeline that `version` would try first on each reserved task."""
        policy = self._network(version)
        return [next(iter(policy(meta_task))) for meta_task in self._reserved]

    def _network(self, version: ModelVersion) -> Callable[[MetaTask], Iterable[str]]:
        return Policies(self._known, self._pipelines, version, self._background).network

    def _regrets(self, policy: Callable[[MetaTask], Iterable[str]]) -> pd.DataFrame:
        """Each family's regret at a few numbers of picks."""
        rows = []
        for meta_task in self._reserved:
            regrets = [meta_task.regrets[id] for id in islice(policy(meta_task), max(_PICKS))]
            rows.append({f"regret_at_{picks}": min(regrets[:picks]) for picks in _PICKS})
        families = np.array([meta_task.family for meta_task in self._reserved])
        return pd.DataFrame(rows).groupby(families).mean().assign(weight=1.0)
