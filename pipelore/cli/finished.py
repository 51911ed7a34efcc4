"""Print a finished run, with one target or several, and choose the exit status."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelore import documents
from pipelore.cli import targets, text
from pipelore.cli.layout import wrapped
from pipelore.cli.terminal import note, show, show_json
from pipelore.errors import counted
from pipelore.predictor.storage import REPORT_FILE
from pipelore.service import FinishedRun

if TYPE_CHECKING:
    from pipelore.executor.results.row_predictions import RowPredictions
    from pipelore.executor.run_set import Results

TOO_SLOW, NOT_PREDICTED = 3, 4
_SIGNALLED = 128  # plus the signal's number, as shells report it


def report_run(
    finished: FinishedRun,
    out: Path,
    as_json: bool,
    more: Mapping[str, Any] | None = None,
    notices: Sequence[str] = (),
) -> int:
    """Print what a run decided and found, and return the command's exit status.

    `more` has further keys for the JSON, and `notices` further notices, which were printed already.
    """
    results, predictions, moved = finished.results, finished.predictions, finished.moved
    test = results.first.plan.test
    said = test and test.comparison.reason  # as the run began
    of_the_test = predictions.notices if predictions else ()
    for line in filter(None, [*results.decisions, *of_the_test, results.trouble, moved]):
        if line != said:
            note(line)
    if as_json:
        document = documents.of_run(results, predictions)
        told = list(dict.fromkeys([*notices, *document.notices, *filter(None, [moved])]))
        show_json(asdict(document) | {"model": str(out), "notices": told, **(more or {})})
    else:
        show(lines_of(results, out, predictions))
    if finished.signal:
        return _SIGNALLED + finished.signal
    if predictions and predictions.table is None:
        return NOT_PREDICTED
    return 0 if results.meets_latency else TOO_SLOW


def lines_of(
    results: "Results", folder: Path, predictions: "RowPredictions | None" = None
) -> Iterator[str]:
    plan = results.first.plan
    yield from targets.of_results(results) if results.is_several else text.of_result(results)
    if plan.test and predictions:
        yield from wrapped("Test      ", plan.test.comparison.reason)
        for name in predictions.artifacts():
            yield f"Predicted {counted(plan.test.count, 'row')} in {folder / name}"
    yield f"Model     {folder}"
    yield f"Report    {folder / REPORT_FILE}"
    kept = "written to the graph" if plan.options.write else "not written to the graph"
    kept = "not all in the graph yet" if results.trouble else kept
    tried = sum(len(each.leaderboard) for each in results.by_target.values())
    yield f"Run       {results.id}: {counted(tried, 'pipeline')} tried, {kept}"
