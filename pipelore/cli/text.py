"""Results as lines for people to read."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipelore.checks.findings import Finding
from pipelore.errors import counted
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.recommend.task_context import Recommendation, TaskContext
from pipelore.tasks.task import UNUSABLE_KINDS, Task

if TYPE_CHECKING:
    from pipelore.executor.run import Result

_WIDTH = 100
_MOST_NAMES = 24
_MOST_CITED = 3
_MOST_LEADERS = 10
_MOST_FEATURES = 5


def of_recommendations(
    task: Task,
    task_context: TaskContext,
    recommendations: Sequence[Recommendation],
    features: Sequence[DerivedFeature],
) -> Iterator[str]:
    yield from _of_task(task, task_context)
    yield from of_findings(task_context.findings)
    yield ""
    past = task_context.recommender.neighbours
    yield (
        f"Most worth trying, by {counted(past, 'past task')}:" if past else "In the default order:"
    )
    for number, each in enumerate(recommendations, start=1):
        yield ""
        yield from _wrapped(f"{number:>2}. ", each.description)
        risk = f", {each.failure_chance:.0%} likely to fail" if each.failure_chance >= 0.05 else ""
        yield f"    pipeline {each.pipeline}, about {_seconds(each.expected_seconds)} of CPU{risk}"
        for evidence in each.evidence[:_MOST_CITED]:
            alike = ", ".join(evidence.shared_patterns)
            yield from _wrapped(
                f"    {evidence.weight:>4.0%} ",
                f"{evidence.name}, where {'its algorithm' if evidence.by_algorithm else 'it'} came "
                f"{_ordinal(evidence.rank)} of {evidence.compared}"
                + (f" (also {alike})" if alike else ""),
            )
    if features:
        yield ""
        yield "Derived features to try, with the share of the loss that such features removed:"
        yield from _of_features(features, "which --json lists")


def of_findings(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        yield from _wrapped("LEAK      " if finding.kind == "leak" else "Finding   ", str(finding))


def of_run(result: "Result", folder: Path) -> Iterator[str]:
    from pipelore.explaining.report import features_by_case
    from pipelore.predictor.storage import REPORT_FILE

    plan, record = result.plan, result.record
    rows, metric = result.leaderboard, plan.task.metric
    yield from _of_task(plan.task, result.task_context)
    yield from of_findings(each for each in result.findings if each.kind != "leak")
    yield ""
    yield f"{metric.label:>17}  {'CPU':>7}  Blend  Pipeline"
    shown = [
        row
        for place, row in enumerate(rows)
        if place < _MOST_LEADERS or row.weight or row.status not in ("complete", "partial")
    ]
    for row in shown:
        share = f"{row.weight:.0%}" if row.weight else ""
        figures = f"{row.spelt_score:>17}  {_seconds(row.seconds):>7}  {share:>5}  "
        cause = f" {row.cause}" if row.status == "failed" else ""
        yield from _wrapped(figures, f"{row.description} [{row.pipeline}]{cause}")
    if more := len(rows) - len(shown):
        yield f"{'':>35}and {more} more"
    if record.scores:
        yield f"{'':>35}These scores are on {plan.splits.protocol.in_words}."
    for case, features in features_by_case(result).items():
        yield ""
        blend = f" for {case.in_words}" if case else ""
        yield f"Derived features{blend}, with the share of the loss that each removes alone:"
        yield from _of_features(features, "which the report lists")
    yield ""
    yield from _of_scores(result)
    yield from _of_status(result)
    yield from of_findings(each for each in result.findings if each.kind == "leak")
    for verdict in record.verdicts:
        yield from _wrapped("Verdict   ", verdict)
    yield f"Model     {folder}"
    yield f"Report    {folder / REPORT_FILE}"
    kept = "written to the graph" if plan.options.write else "not written to the graph"
    kept = "not all in the graph yet" if result.trouble else kept
    yield f"Run       {result.record.id}: {counted(len(rows), 'pipeline')} tried, {kept}"


def _of_features(features: Sequence[DerivedFeature], where: str) -> Iterator[str]:
    """The first few, and `where` to find the others."""
    for each in features[:_MOST_FEATURES]:
        yield from _wrapped(f"{each.gain:>z8.1%}  ", each.name)
        for is_same, heading in ((True, "it helped on"), (False, "its recipe helped on")):
            if names := [past.name for past in each.evidence if past.same_columns == is_same]:
                yield from _wrapped(" " * 12, f"{heading} {', '.join(names)}")
    if more := len(features[_MOST_FEATURES:]):
        yield f"{'':>10}and {more} more, {where}"


def _of_scores(result: "Result") -> Iterator[str]:
    plan, record = result.plan, result.record
    label, cases = plan.task.metric.label, record.scores
    for each in cases:
        figure = _figure(each.score, each.interval)
        yield from _wrapped("Score     ", f"{label} {figure}. {each.applies}")
    if record.score is not None and not cases:
        what = "single pipeline" if plan.options.single else "blend"
        figure, how = _figure(record.score, record.interval), plan.splits.protocol.in_words
        yield f"Score     {label} {figure} for the {what}, on {how}"
    if record.score is not None and len(result.leaderboard) > 1:
        yield f"{'':<12}Unlike the trials' scores, this allows for having picked the best of many."


def _figure(score: float | None, interval: tuple[float, float] | None) -> str:
    if score is None:
        return "not measured"
    return f"{score:.5g}" + (" (95%: {:.5g} to {:.5g})".format(*interval) if interval else "")


def _of_status(result: "Result") -> Iterator[str]:
    if result.was_stopped:
        yield "Stopped   This is the best model of the trials that had finished."
    limit = result.plan.options.max_latency
    if limit is not None and result.latency is not None:
        took = f"{result.latency:,.1f} ms for a row"
        if result.meets_latency:
            yield f"Latency   {took}, within --max-latency {limit:g}"
        else:
            yield f"TOO SLOW  The fastest model takes {took}, over --max-latency {limit:g}."


def _of_task(task: Task, task_context: TaskContext) -> Iterator[str]:
    facts = [task.problem, f"{task.rows:,} rows", f"judged by {task.metric.label}"]
    if task.problem == "binary":
        facts.insert(1, f"positive class {task.classes[task.truth.positive]!r}")
    elif task.classes:
        facts.insert(1, f"{len(task.classes)} classes")
    yield from _wrapped("Task      ", f"{task.name}: {', '.join(facts)}")

    roles = {task.weight: "weight", task.group: "group", task.target: "target"}
    by_kind = defaultdict(list)
    for column in task.table.columns:
        is_used = column.name in task_context.record.features
        is_useless = column.kind in UNUSABLE_KINDS
        kind = column.kind if is_used else f"{column.kind}, left out" if is_useless else "dropped"
        by_kind[roles.get(column.name, kind)].append(column.name)
    by_kind.pop("target")
    if joined := [name for name in task.features.columns if name in task.joins]:
        by_kind["joined"] = [f"{len(joined):,} from related tables, such as {joined[-1]!r}"]
    for place, (kind, names) in enumerate(by_kind.items()):
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        heading = "" if place else "Columns"
        yield from _wrapped(f"{heading:<10}", f"{kind}: {', '.join(names[:_MOST_NAMES])}{more}")
    if task_context.record.patterns:
        yield from _wrapped("Patterns  ", ", ".join(task_context.record.patterns))


def _wrapped(heading: str, words: str) -> list[str]:
    return textwrap.wrap(
        words,
        _WIDTH,
        initial_indent=heading,
        subsequent_indent=" " * (len(heading) + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _seconds(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 10 else f"{max(seconds, 0.1):.1f} s"


def _ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"
