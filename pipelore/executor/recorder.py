"""Write a task's outcomes to the graph, each as it arrives."""

from collections.abc import Mapping

from msgspec import structs

from pipelore.executor.trials import Trial
from pipelore.kg.describing import operator_records, pipeline_record
from pipelore.kg.records import Batch, RunRecord, TableRecord, TaskRecord
from pipelore.kg.store import Store
from pipelore.tables.protocol import Protocol


class Recorder:
    """The task is written with its first outcome, so a run that measures nothing leaves nothing."""

    def __init__(
        self,
        store: Store,
        table: TableRecord,
        task: TaskRecord,
        protocol: Protocol,
        run: RunRecord | None = None,
    ) -> None:
        for known in store.tasks([task.id]):
            task = structs.replace(
                known,
                profile=known.profile | task.profile,
                patterns=task.patterns,
                provenance=task.provenance | known.provenance,
            )
        self._store = store
        self._key = task.id, protocol.id
        self._unwritten = Batch(tables=[table], tasks=[task], runs=[run] if run else [])

    def record(self, trial: Trial) -> None:
        pipelines = [pipeline_record(trial.pipeline)]
        batch = structs.replace(
            self._unwritten,
            operators=operator_records(pipelines),
            pipelines=pipelines,
            protocols=[trial.splits.protocol],
            outcomes=[trial.outcome],
        )
        self._store.write(batch)
        self._unwritten = Batch()

    def record_blend(self, weights: Mapping[str, float]) -> None:
        self._store.set_blend(*self._key, {id: round(share, 4) for id, share in weights.items()})

    def record_run(self, run: RunRecord) -> None:
        self._store.write(Batch(runs=[run]))
