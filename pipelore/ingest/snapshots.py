"""A snapshot of another graph. Its outcomes keep the sources that they had there."""

from collections.abc import Callable

from pipelore.kg.records import Batch
from pipelore.kg.snapshot import merge_batch
from pipelore.kg.store import Store
from pipelore.metalearn.derived import derive


def ingest_snapshot(
    batch: Batch,
    store: Store,
    *,
    dry_run: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> tuple[int, int]:
    """Returns how many tasks and outcomes are new."""
    known = store.task_revisions().keys()
    outcomes = {outcome.key for outcome in batch.outcomes}
    outcomes -= {outcome.key for outcome in store.outcomes({key[0] for key in outcomes} & known)}
    if not dry_run:
        merge_batch(store, batch, on_progress=on_progress)
        derive(store)
    return len({task.id for task in batch.tasks} - known), len(outcomes)
