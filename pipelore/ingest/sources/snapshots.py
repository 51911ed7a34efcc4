"""Merge a snapshot of another graph. Its outcomes keep the sources that they had there."""

from collections.abc import Callable

from msgspec import structs

from pipelore.kg.records import Batch
from pipelore.kg.snapshot import merge_batch
from pipelore.kg.store import Store
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.metalearn.versions import ids_in_use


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
        before = ids_in_use(store)
        settings = batch.settings | store.settings()
        merge_batch(store, structs.replace(batch, settings=settings), on_progress=on_progress)
        derive(store)
        for network, id in ids_in_use(store).items():
            if id != before[network]:
                on_notice(
                    f"The snapshot's {network.name} is now in use, as this graph had chosen none. "
                    f"To go back, run: pipelore learn --use {before[network]}"
                )
    return len({task.id for task in batch.tasks} - known), len(outcomes)
