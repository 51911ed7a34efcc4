"""Merge a snapshot of another graph. Its outcomes keep the sources that they had there."""

from collections.abc import Callable

from msgspec import structs

from pipelore.kg.records import Batch
from pipelore.kg.snapshot import merge_batch
from pipelore.kg.store import Store
from pipelore.metalearn.gnn.inference import current_version
from pipelore.metalearn.graph.derived_edges import derive


def ingest_snapshot(
    batch: Batch,
    store: Store,
    *,
    dry_run: bool = False,
    on_notice: Callable[[str], None] = lambda message: None,
    on_progress: Callable[[int, int], None] | None = None,
) -> tuple[int, int]:
    """Merge `batch`, keeping the graph's settings. Returns how many tasks and outcomes are new."""
    known = store.task_revisions().keys()
    outcomes = {outcome.key for outcome in batch.outcomes}
    outcomes -= {outcome.key for outcome in store.outcomes({key[0] for key in outcomes} & known)}
    if not dry_run:
        version = current_version(store).id
        settings = batch.settings | store.settings()
        merge_batch(store, structs.replace(batch, settings=settings), on_progress=on_progress)
        derive(store)
        if current_version(store).id != version:
            on_notice(
                "The snapshot's network is now in use, as this graph had chosen none. To go back, "
                f"run: pipelore learn --use {version}"
            )
    return len({task.id for task in batch.tasks} - known), len(outcomes)
