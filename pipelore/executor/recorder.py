"""Write a task's outcomes to the graph, each as it arrives."""

from collections.abc import Iterable, Mapping

from msgspec import structs

from pipelore.checks.findings import Finding
from pipelore.executor.trials import Trial
from pipelore.kg.describing import operator_records, pipeline_record
from pipelore.kg.records import Batch, RunRecord, TableRecord, TaskRecord
from pipelore.kg.store import Store
from pipelore.metalearn.patterns import fields_of, patterns_in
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
            profile = known.profile | task.profile
            task = structs.replace(
                known,
                profile=profile,
                patterns=patterns_in(profile),
                provenance=task.provenance | known.provenance,
            )
        self._store = store
        self._task, self._key = task, (task.id, protocol.id)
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

    def record_run(self, run: RunRecord, findings: Iterable[Finding]) -> None:
        """Some `findings` take a model, so the task may have gained a pattern."""
        profile = self._task.profile | fields_of(findings)
        task = structs.replace(self._task, profile=profile, patterns=patterns_in(profile))
        self._store.write(Batch(tasks=[task], runs=[run]))
