"""Write to the graph what is known only at the end of a run."""

from collections.abc import Sequence
from contextlib import suppress

from pipelore.errors import GraphError
from pipelore.executor.result import Result
from pipelore.executor.search.loop import SearchResult
from pipelore.executor.trials.recorder import Recorder
from pipelore.kg.outbox import Outbox
from pipelore.kg.store import Store
from pipelore.metalearn.data.run_conditions import RunConditions
from pipelore.metalearn.graph.derived_edges import derive


def remember(
    results: Sequence[tuple[Result, Recorder | None]], store: Store, outbox: Outbox
) -> None:
    """Write each target's run record, blends and screenings. One with no recorder is skipped."""
    for result, recorder in results:
        if recorder is None:
            continue
        recorder.record_run(result.record, result.findings)
        recorder.record_encodings(result.main.encodings)
        for each in (result.main, *result.cases.values()):
            if each and (weights := _weights_to_record(each)):
                recorder.record_blend(weights, each.plan.splits.protocol)
            if each and (screening := each.state.features.screening):
                recorder.record_screening(
                    screening, each.plan.splits.protocol, "run", each.state.feature_gain()
                )
    if any(recorder for _, recorder in results) and not outbox.trouble:
        # The next write brings the derived edges up to date, and the model must not be lost.
        with suppress(GraphError), store.without_retries():
            derive(store)


def _weights_to_record(result: SearchResult) -> dict[str, float]:
    """Only a blend that any pipeline could have joined says what belongs in one.

    Nothing if an earlier blend had members that this one never saw, as it may be the better.
    """
    plan, entries = result.plan, result.state.leaderboard.entries
    conditions = RunConditions.of(plan.task.metric.name, plan.options.as_recorded())
    if result.assessment is None or plan.pipelines or not conditions.is_open:
        return {}
    weights = {id: 0.0 for id, entry in entries.items() if entry.prediction is not None}
    known = result.state.warm_start.own.items()
    earlier = {id: each.blend_weight for id, each in known if each.blend_weight is not None}
    if any(weight and id not in weights for id, weight in earlier.items()):
        return {}
    members = {entry.pipeline.id: weight for entry, weight in result.assessment.ensemble.members}
    return dict.fromkeys(earlier, 0.0) | weights | members
