"""The results of solving, in the form that `--json` and the API return. Fields are only added."""

from collections.abc import Iterable
from dataclasses import dataclass

from pipelore.competitions.competition import Competition, as_option
from pipelore.documents import RunResult
from pipelore.errors import counted
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import Plan


@dataclass(frozen=True)
class Point:
    """One point of a reading, such as the target, with what was decided and why."""

    point: str
    value: str
    reason: str
    is_doubt: bool = False  # a guess or a loss that the user should look at


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The task that a folder poses, as far as its files and the user's options settle it."""

    name: str
    metric: str | None  # None unless the user or the description names one that Pipelore has
    targets: list[str]
    id: str | list[str] | None  # a list only if several columns make up the id
    problem: str | None
    form: str | None  # of the submission: "labels", "values", "probability" or "classes"
    budget: float | None  # of its run, if that could be planned and has one
    reasons: list[Point]
    obstacle: str | None  # why it cannot be run


@dataclass(frozen=True, kw_only=True)
class SolvedResult(RunResult):
    reading: Reading


def reading_of(competition: Competition, options: RunOptions, plan: Plan | None = None) -> Reading:
    """With the `plan` of its run, the reading also says how that validates."""
    ids, points = competition.id, (Point(*each) for each in competition.reasons)
    return Reading(
        name=competition.name,
        metric=competition.metric,
        targets=list(competition.targets),
        id=list(ids) if len(ids) > 1 else next(iter(ids), None),
        problem=competition.problem,
        form=competition.form,
        budget=plan.budget if plan else None,
        reasons=[*(_overruled(each, options) for each in points), *_on_validation(plan)],
        obstacle=competition.obstacle,
    )


def _overruled(read: Point, options: RunOptions) -> Point:
    """A described constraint gives way to the user's own."""
    if read.point == "budget" and options.trials:
        return Point(read.point, counted(options.trials, "trial"), as_option("trials"))
    if read.point == "budget" and options.budget:
        return Point(read.point, f"{options.budget:,g} s", as_option("budget"))
    if read.point == "max latency" and options.max_latency:
        return Point(read.point, f"{options.max_latency:,g} ms", as_option("max-latency"))
    return read


def _on_validation(plan: Plan | None) -> Iterable[Point]:
    if plan and plan.test:
        yield Point("validation", plan.whole.protocol.in_words, plan.test.comparison.reason)
