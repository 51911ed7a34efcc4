"""Choose which stored model version a graph uses. This needs no torch."""

from dataclasses import dataclass

from pipelore.errors import PipeloreError, unknown_name
from pipelore.kg.records import Batch, ModelVersion
from pipelore.kg.starter import starter_model
from pipelore.kg.store import Store
from pipelore.metalearn.gnn.inference import ARCHITECTURE, PROMOTED, current_version


@dataclass(frozen=True)
class VersionSummary:
    id: str
    created: str
    tasks: int  # that it was trained on
    scores: dict[str, float]  # regrets on the held-out families
    in_use: bool
    stale: bool


def version_summaries(store: Store) -> list[VersionSummary]:
    """Summarise the graph's model versions, the oldest first."""
    current = current_version(store)
    by_id = {version.id: version for version in (*store.model_versions(), current)}
    return [
        VersionSummary(v.id, v.created, len(v.tasks), v.scores, v.id == current.id, v.is_stale)
        for v in sorted(by_id.values(), key=lambda version: version.created)
    ]


def roll_back(store: Store) -> ModelVersion:
    """Go back to the version that the one in use took over from."""
    previous = current_version(store).rival
    if previous is None:
        raise PipeloreError("The version in use took over from no other, so none comes before it.")
    return use_version(store, previous)


def use_version(store: Store, id: str) -> ModelVersion:
    """Promote the stored version `id`."""
    stored = [starter_model(), *store.model_versions()]
    usable = {version.id: version for version in stored if version.architecture == ARCHITECTURE}
    if id not in usable:
        raise unknown_name("usable model version", id, usable)
    # With no id in the setting, the graph follows the packaged version through upgrades.
    store.write(Batch(settings={PROMOTED: "" if id == starter_model().id else id}))
    return usable[id]
