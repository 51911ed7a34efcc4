"""Choose which stored version of each network a graph uses. This needs no torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from string import digits

import msgspec

from pipelore.errors import PipeloreError, unknown_name
from pipelore.kg.records import Batch, ModelVersion
from pipelore.kg.starter import starter_feature_model, starter_model
from pipelore.kg.store import Store
from pipelore.metalearn.features import ranker
from pipelore.metalearn.gnn import inference

_HISTORY = "promotions"
# What one promotion changed: by each network's setting, its value before and after.
_Changes = dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Network:
    """One of the two networks, whose versions a graph stores side by side."""

    name: str
    setting: str  # that names the version in use
    packaged: Callable[[], ModelVersion]

    def current(self, store: Store) -> ModelVersion:
        return inference.version_in_use(store, self.setting, self.packaged())

    def setting_for(self, id: str) -> str:
        """With no id in the setting, the graph follows the packaged version through upgrades."""
        return "" if id == self.packaged().id else id


PIPELINE_NETWORK = Network("network", inference.PROMOTED, starter_model)
FEATURE_NETWORK = Network("feature network", ranker.PROMOTED, starter_feature_model)
NETWORKS = PIPELINE_NETWORK, FEATURE_NETWORK


@dataclass(frozen=True)
class VersionSummary:
    id: str
    created: str
    tasks: int  # that it was trained on
    scores: dict[str, float]  # regrets on the held-out families
    in_use: bool
    stale: bool


def version_summaries(store: Store, network: Network = PIPELINE_NETWORK) -> list[VersionSummary]:
    """Summarise the graph's versions of `network`, the oldest first."""
    current = network.current(store)
    by_id = {v.id: v for v in (*store.model_versions(), current) if _network_of(v) is network}
    return [
        VersionSummary(v.id, v.created, len(v.tasks), v.scores, v.id == current.id, v.is_stale)
        for v in sorted(by_id.values(), key=lambda version: version.created)
    ]


def ids_in_use(store: Store) -> dict[Network, str]:
    return {network: network.current(store).id for network in NETWORKS}


def promote(store: Store, ids: Mapping[Network, str], new: Sequence[ModelVersion] = ()) -> None:
    """Store the `new` versions, and put those with these `ids` to use, as one promotion."""
    before = store.settings()
    changes = {
        network.setting: (before.get(network.setting, ""), network.setting_for(id))
        for network, id in ids.items()
    }
    settings = {name: after for name, (_, after) in changes.items()}
    if changes := {name: pair for name, pair in changes.items() if pair[0] != pair[1]}:
        settings |= _as_setting([*_history(before), changes])
    store.write(Batch(model_versions=list(new), settings=settings))


def use_version(store: Store, id: str) -> ModelVersion:
    """Promote the stored version `id`, of either network."""
    packaged = [network.packaged() for network in NETWORKS]
    architectures = {version.architecture for version in packaged}
    stored = *packaged, *store.model_versions()
    usable = {version.id: version for version in stored if version.architecture in architectures}
    if id not in usable:
        raise unknown_name("usable model version", id, usable)
    promote(store, {_network_of(usable[id]): id})
    return usable[id]


def roll_back(store: Store) -> None:
    """Undo the last promotion, in each network that it changed."""
    settings = store.settings()
    history, undone = _history(settings), dict[str, str]()
    while history and not undone:
        # A snapshot brings its own history, which may be of versions that were never in use here.
        changes = history.pop().items()
        undone = {name: old for name, (old, new) in changes if settings.get(name, "") == new}
    # A graph of the first release has no history, but each version names the one before it.
    undone = undone or {
        network.setting: network.setting_for(rival)
        for network in NETWORKS
        if (rival := network.current(store).rival)
    }
    if not undone:
        raise PipeloreError("The version in use took over from no other, so none comes before it.")
    store.write(Batch(settings=undone | _as_setting(history)))


def _network_of(version: ModelVersion) -> Network:
    """By its architecture's name without the revision, as a graph keeps older architectures too."""
    ranks_features = version.architecture.startswith(ranker.ARCHITECTURE.rstrip(digits))
    return FEATURE_NETWORK if ranks_features else PIPELINE_NETWORK


def _history(settings: Mapping[str, str]) -> list[_Changes]:
    try:
        return msgspec.json.decode(settings.get(_HISTORY, "[]"), type=list[_Changes])
    except msgspec.DecodeError:  # a snapshot may bring any text under this name
        return []


def _as_setting(history: Sequence[_Changes]) -> dict[str, str]:
    return {_HISTORY: msgspec.json.encode(history).decode()}
