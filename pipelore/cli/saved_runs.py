"""Find a run's record, with one target or several, and say what it holds."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from pipelore.cli.options import as_path, graph_from
from pipelore.errors import PipeloreError

if TYPE_CHECKING:
    from pathlib import Path

    from pipelore.executor.targets.record import RunSetRecord
    from pipelore.kg.records import RunRecord

Record: TypeAlias = "RunRecord | RunSetRecord"

# Facts that tell how one target's model is made, which its own id shows.
_OF_A_MODEL = (
    "blend ",
    "best single",
    "feature ",
    "more features",
    "finding: ",
    "pipelines",
    "latency",
)


def record_of(name: str, given: dict[str, Any]) -> Record:
    """`name` is a model folder, an id or its start. `ID-2` is the second target of the run `ID`."""
    if (folder := as_path(name)).suffix == ".zip" and folder.is_file():
        raise PipeloreError(f"Unzip {folder}, and name the folder that is in it.")
    if folder.is_dir():
        return record_in(folder)
    from pipelore.executor.targets.record import find_runs
    from pipelore.kg.views.run_facts import find_run

    with graph_from(given) as store:
        return find_runs(store, name) or find_run(store, name)


def record_in(folder: "Path") -> Record:
    from pipelore.executor.results.saved_run import load_run
    from pipelore.executor.targets.record import load_runs

    return load_runs(folder) or load_run(folder)


def files_of(run: str, folder: "Path", names: Sequence[str]) -> dict[str, bytes]:
    """Those of the named files that `folder` has, if it is that run's."""
    with suppress(PipeloreError, OSError):
        if record_in(folder).id == run:
            return {
                name: (folder / name).read_bytes() for name in names if (folder / name).exists()
            }
    return {}


def runs_of(record: Record) -> Sequence["RunRecord"]:
    """The record of each target."""
    from pipelore.kg.records import RunRecord

    return [record] if isinstance(record, RunRecord) else record.runs


def facts_of(record: Record) -> dict[str, str]:
    """For several targets: what they have in common, and a line with the score of each."""
    from pipelore.kg.records import RunRecord
    from pipelore.kg.views import run_facts

    if isinstance(record, RunRecord):
        return run_facts.facts_of(record)
    own = list(map(run_facts.facts_of, record.runs))
    facts = {"run": record.id, "started": own[0]["started"]}
    facts |= {
        name: value
        for name, value in own[0].items()
        if name not in (*facts, "task", "target")
        and not name.startswith(_OF_A_MODEL)
        and all(each.get(name) == value for each in own)
    }
    if record.score is not None:
        facts["score"] = f"{record.score:.5g}"
    if record.interval:
        facts["interval"] = "{:.5g} to {:.5g}".format(*record.interval)
    by_target = {each.get("target"): each for each in own}
    for number, target in enumerate(record.targets, start=1):
        result = "a constant"
        if each := by_target.get(target):
            result = f"{each['metric']} {each.get('score', 'undefined')}, run {each['run']}"
        facts[f"target {number}"] = f"{target}: {result}"
    return facts


def differences(first: Record, second: Record) -> dict[str, tuple[str | None, str | None]]:
    from pipelore.kg.records import RunRecord
    from pipelore.kg.views import run_facts

    if isinstance(first, RunRecord) and isinstance(second, RunRecord):
        return run_facts.differences(first, second)
    ours, theirs = facts_of(first), facts_of(second)
    pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
