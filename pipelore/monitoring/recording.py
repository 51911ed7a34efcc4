"""Write to the graph how a saved model did on new rows, and how each of its members did."""

from datetime import UTC, datetime

from msgspec import structs

from pipelore.kg.records import Batch, Outcome
from pipelore.kg.run_details import LaterScore
from pipelore.kg.store import Store
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.monitoring.documents import MemberScore
from pipelore.monitoring.scoring import TargetScore
from pipelore.pipelines.spec import PipelineSpec

SOURCE = "score"


def record_scores(store: Store, scored: list[TargetScore]) -> bool:
    """Write them, and return False if the graph does not hold the model's run.

    Scoring the same rows again changes nothing.
    """
    runs = {run.id: run for run in store.runs({each.run.task for each in scored})}
    if not all(each.run.id in runs for each in scored):
        return False
    pipelines = {each.id: PipelineSpec(each.steps) for each in store.pipelines()}
    batch = Batch()
    for each in scored:
        document, protocol, run = each.document, each.rows.splits.protocol, runs[each.run.id]
        if document.score is None or protocol.id in (e.protocol for e in run.later_scores):
            continue
        later = LaterScore(
            scored=datetime.now(UTC).isoformat(timespec="seconds"),
            protocol=protocol.id,
            rows=document.rows,
            metric=each.rows.metric.name,
            score=document.score,
            interval=document.interval,
            standing=document.standing,
            drifted=tuple(drift.column for drift in document.drift),
        )
        batch.runs.append(structs.replace(run, later_scores=(*run.later_scores, later)))
        batch.protocols.append(protocol)
        known = (member for member in document.members if member.pipeline in pipelines)
        batch.outcomes += [
            _outcome(each, m, pipelines[m.pipeline]) for m in known if m.score is not None
        ]
    store.write(batch)
    derive(store)
    return True


def _outcome(scored: TargetScore, member: MemberScore, pipeline: PipelineSpec) -> Outcome:
    metric, decay = scored.rows.metric, None
    assert member.score is not None
    if member.validated is not None and (earlier := metric.loss(member.validated)) > 0:
        decay = round(metric.loss(member.score) / earlier, 5)
    return Outcome(
        task=scored.run.task,
        pipeline=member.pipeline,
        protocol=scored.rows.splits.protocol.id,
        status="complete",
        source=SOURCE,
        scores={metric.name: (float(f"{member.score:.6g}"),)},
        run=scored.run.id,
        enriches=pipeline.plain.id if pipeline.is_enriched else None,
        decay=decay,
    )
