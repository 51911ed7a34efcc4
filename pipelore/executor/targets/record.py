"""The record of a run with several targets, in a model folder or gathered from the graph.

The graph holds an ordinary run for each target: `ID-1`, `ID-2` and so on.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from pipelore.errors import PipeloreError
from pipelore.kg.records import RunRecord
from pipelore.kg.store import Store
from pipelore.predictor.storage import RUN_FILE, require_a_model


class RunSetRecord(msgspec.Struct, frozen=True, kw_only=True):
    """The contents of `run.json` for several targets. The graph holds only the `runs`."""

    id: str
    targets: tuple[str, ...]
    metric: str | None = None  # None where the targets' metrics differ
    score: float | None = None
    interval: tuple[float, float] | None = None
    decisions: tuple[str, ...] = ()
    runs: tuple[RunRecord, ...]  # of the targets that have a model

    def as_artifact(self) -> dict[str, str]:
        return {RUN_FILE: msgspec.json.format(msgspec.json.encode(self)).decode()}


def id_of_target(run: str, targets: Sequence[str], target: str) -> str:
    return f"{run}-{targets.index(target) + 1}"


def load_runs(folder: Path) -> RunSetRecord | None:
    """The record in a model folder, or None if its run had one target."""
    require_a_model(folder)
    try:
        found = msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=dict)
        return msgspec.convert(found, RunSetRecord) if "runs" in found else None
    except (OSError, msgspec.DecodeError) as error:
        raise PipeloreError(f"The run's record in {folder} cannot be read ({error}).") from error


def find_runs(store: Store, given: str) -> RunSetRecord | None:
    """The run with several targets whose id is `given`, or begins so, if no other run's does."""
    start = given.strip().lower()
    match [each for each in whole_runs(store.runs()) if each.id.startswith(start)]:
        case [RunSetRecord() as found]:
            return found
    return None


def whole_runs(runs: Iterable[RunRecord]) -> list[RunRecord | RunSetRecord]:
    """`runs`, in which those of one run's targets are gathered into a record."""
    whole, parts = list[RunRecord | RunSetRecord](), defaultdict(list)
    for run in runs:
        if run.setup and run.setup.targets:
            parts[run.id.rpartition("-")[0], run.setup.targets].append(run)
        else:
            whole.append(run)
    return [*whole, *(_gathered(id, targets, own) for (id, targets), own in parts.items())]


def is_pooled(run: RunRecord) -> bool:
    """Whether it is of a label under micro F1. Log loss alone would set no threshold."""
    has_a_threshold = run.recipe and run.recipe.class_factors
    is_chosen = run.operating_point and run.operating_point.chosen_for
    return bool(run.metric == "log_loss" and has_a_threshold and not is_chosen)


def _gathered(id: str, targets: tuple[str, ...], parts: Sequence[RunRecord]) -> RunSetRecord:
    """It lacks the interval of the mean score, and a micro F1. Those are in `run.json` alone."""
    parts = sorted(parts, key=lambda run: int(run.id.rpartition("-")[2]))
    runs = tuple(run for run in parts if run.recipe) or tuple(parts)
    record = RunSetRecord(id=id, targets=targets, runs=runs)
    scores = [run.score for run in runs if run.score is not None]
    if is_pooled(runs[0]) or len(scores) < len(runs) or len({run.metric for run in runs}) > 1:
        return record
    return msgspec.structs.replace(record, metric=runs[0].metric, score=sum(scores) / len(scores))
