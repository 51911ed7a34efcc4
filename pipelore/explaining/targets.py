"""Sum up several targets, the same on the command line, in JSON and in a run's report."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from pipelore.tasks.task_set import TaskSet

if TYPE_CHECKING:
    from pipelore.executor.result import Result
    from pipelore.executor.run_set import Results


class TargetRow(NamedTuple):
    """A line of the table of scores."""

    target: str
    metric: str = ""
    score: str = ""
    interval: str = ""
    model: str = "a constant"


def problems_of(tasks: TaskSet) -> str:
    """Such as "2 binary and 1 regression targets"."""
    counts = Counter([e.problem for e in tasks.tasks] + [e.problem for e in tasks.constants])
    return " and ".join(f"{count} {problem}" for problem, count in counts.items()) + " targets"


def rows_of(results: "Results") -> list[TargetRow]:
    return [
        _row(name, results.by_target[name]) if name in results.by_target else TargetRow(name)
        for name in results.tasks.targets
    ]


def overall(results: "Results") -> str:
    """What the run's score is, such as "the mean over 19 targets"."""
    assert results.metric is not None
    if results.tasks.is_pooled:
        return "with the counts of all targets pooled"
    if len(results.by_target) == 1:
        return f"for {results.first.plan.task.target!r} alone"
    return f"the mean over {len(results.by_target)} targets"


def no_better_than_a_constant(results: "Results") -> list[str]:
    return [
        name for name, each in results.by_target.items() if not each.assessment.beats_a_constant
    ]


def _row(target: str, result: "Result") -> TargetRow:
    record, members = result.record, [row for row in result.leaderboard if row.weight]
    largest = max(members, key=lambda row: row.weight)
    model = largest.description.partition(" after ")[0].partition(" (")[0]
    return TargetRow(
        target,
        result.plan.task.metric.label,
        "undefined" if record.score is None else f"{record.score:#.5g}".removesuffix("."),
        "{:.5g} to {:.5g}".format(*record.interval) if record.interval else "",
        model if len(members) == 1 else f"{model} and {len(members) - 1} more",
    )
