"""Results as lines for people to read."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from pipelore.checks.findings import Finding
from pipelore.cli import recommended
from pipelore.cli.layout import seconds, wrapped
from pipelore.explaining import wording
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.recommend.evidence import provenance_of
from pipelore.metalearn.recommend.task_context import Recommendation, TaskContext
from pipelore.tasks.importance import ColumnImportance, reliance_on
from pipelore.tasks.operating_point import TradeOff, some_thresholds
from pipelore.tasks.task import UNUSABLE_KINDS, Task

if TYPE_CHECKING:
    from pipelore.executor.result import Result
    from pipelore.executor.run_set import Results

_MOST_NAMES = 24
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
    yield from recommended.heading(task_context, recommendations)
    for number, each in enumerate(recommendations, start=1):
        yield ""
        yield from recommended.entry(number, each, task_context)
    yield from of_features_to_try(features)


def of_features_to_try(features: Sequence[DerivedFeature]) -> Iterator[str]:
    if features:
        yield ""
        told = "Derived features to try, with the share of the loss that such features removed:"
        yield from wrapped("", told, hang=0)
        yield from _of_features(features, "which --json lists")


def of_findings(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        yield from wrapped("LEAK      " if finding.kind == "leak" else "Finding   ", str(finding))


def of_result(results: "Results") -> Iterator[str]:
    from pipelore.explaining.report import features_by_case

    result = results.first
    plan, record = result.plan, result.record
    rows, metric = result.leaderboard, plan.task.metric
    yield from _of_task(plan.task, result.task_context, result.main.spare_read)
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
        figures = f"{row.spelt_score:>17}  {seconds(row.seconds):>7}  {share:>5}  "
        cause = f" {row.cause}" if row.status == "failed" else ""
        yield from wrapped(figures, f"{row.description} [{row.pipeline}]{cause}")
    if more := len(rows) - len(shown):
        yield f"{'':>35}and {more} more"
    if record.scores:
        yield f"{'':>35}These scores are on {plan.splits.protocol.in_words}."
    for case, features in features_by_case(result).items():
        yield ""
        blend = f" for {case.in_words}" if case else ""
        told = f"Derived features{blend}, with the share of the loss that each removes alone:"
        yield from wrapped("", told, hang=0)
        yield from _of_features(features, "which the report lists")
    yield from _of_importance(record.importance)
    yield from _of_the_trade_off(some_thresholds(record.operating_point))
    yield ""
    yield from _of_scores(result)
    yield from of_status(results)
    yield from of_findings(each for each in result.findings if each.kind == "leak")
    for verdict in record.verdicts:
        yield from wrapped("Verdict   ", verdict)


def _of_importance(columns: Sequence[ColumnImportance]) -> Iterator[str]:
    """The columns down to the last on which the model relies."""
    reliance = reliance_on(columns)
    last = max((at for at, each in enumerate(columns) if reliance[each.column]), default=-1)
    if shown := columns[: last + 1]:
        yield ""
        told = "Importance of the columns, as the rise of the loss when one is shuffled:"
        yield from wrapped("", told, hang=0)
        for each in shown[:_MOST_FEATURES]:
            yield from wrapped(f"{each.rise:>+8,.0%}  ", each.column)
        if more := len(shown[_MOST_FEATURES:]):
            yield f"{'':>10}and {more} more, which the report lists"


def _of_the_trade_off(steps: Sequence[TradeOff]) -> Iterator[str]:
    if steps:
        yield ""
        yield "Threshold  Rows flagged  Recall  Precision"
    for each in steps:
        shares = f"{each.flagged:>12.1%}  {each.recall:>6.0%}  {each.precision:>9.0%}"
        yield f"{each.threshold:>9.3g}  {shares}"


def _of_features(features: Sequence[DerivedFeature], where: str) -> Iterator[str]:
    """The first few, and `where` to find the others."""
    for each in features[:_MOST_FEATURES]:
        yield from wrapped(f"{each.gain:>z8.1%}  ", each.name)
        cited = defaultdict(list)
        for past in sorted(each.evidence, key=lambda past: (not past.own, not past.same_columns)):
            source = f" ({provenance_of(past.source)})" if past.own and past.source else ""
            cited[past.own, past.same_columns].append(wording.name(past) + source)
        for (_, is_same), names in cited.items():
            subject = "it" if is_same else "its recipe"
            yield from wrapped(" " * 12, f"{subject} helped on {', '.join(names)}")
    if more := len(features[_MOST_FEATURES:]):
        yield f"{'':>10}and {more} more, {where}"


def _of_scores(result: "Result") -> Iterator[str]:
    plan, record = result.plan, result.record
    label, cases = plan.task.metric.label, record.scores
    for each in cases:
        figure = with_interval(each.score, each.interval)
        yield from wrapped("Score     ", f"{label} {figure}. {each.applies}")
    if record.score is not None and not cases:
        what = "single pipeline" if plan.options.single else "blend"
        figure, how = with_interval(record.score, record.interval), plan.splits.protocol.in_words
        yield f"Score     {label} {figure} for the {what}, on {how}"
    if record.score is not None and len(result.leaderboard) > 1:
        yield from wrapped(
            " " * 12, "Unlike the trials' scores, this allows for having picked the best of many."
        )


def with_interval(score: float | None, interval: tuple[float, float] | None) -> str:
    if score is None:
        return "not measured"
    return f"{score:.5g}" + (" (95%: {:.5g} to {:.5g})".format(*interval) if interval else "")


def of_status(results: "Results") -> Iterator[str]:
    if results.was_stopped:
        yield "Stopped   This is the best model of the trials that had finished."
    limit = results.latency_limit
    if limit is not None and results.latency is not None:
        took = f"{results.latency:,.1f} ms for a row"
        if results.meets_latency:
            yield f"Latency   {took}, within --max-latency {limit:g}"
        else:
            yield f"TOO SLOW  The fastest model takes {took}, over --max-latency {limit:g}."


def _of_task(task: Task, task_context: TaskContext, read: Collection[str] = ()) -> Iterator[str]:
    facts = [task.problem, f"{task.rows:,} rows", f"judged by {task.metric.label}"]
    if task.problem == "binary":
        facts.insert(1, f"positive class {task.classes[task.truth.positive]!r}")
    elif task.classes:
        facts.insert(1, f"{len(task.classes)} classes")
    yield from wrapped("Task      ", f"{task.name}: {', '.join(facts)}")
    yield from of_columns(task, task_context, read)
    if task_context.record.patterns:
        yield from wrapped("Patterns  ", ", ".join(task_context.record.patterns))


def of_columns(task: Task, task_context: TaskContext, read: Collection[str] = ()) -> Iterator[str]:
    """The table's columns by kind. `read` are those that only derived features read."""
    roles = {task.weight: "weight", task.group: "group"}
    roles |= dict.fromkeys([task.target, *task.targets], "target")
    by_kind = defaultdict(list)
    for column in task.table.columns:
        is_useless = column.kind in UNUSABLE_KINDS
        is_used = column.name in task_context.record.features or (
            is_useless and column.name in read
        )
        kind = column.kind if is_used else f"{column.kind}, left out" if is_useless else "dropped"
        by_kind[roles.get(column.name, kind)].append(column.name)
    by_kind.pop("target")
    if joined := [name for name in task.features.columns if name in task.joins]:
        by_kind["joined"] = [f"{len(joined):,} from related tables, such as {joined[-1]!r}"]
    for place, (kind, names) in enumerate(by_kind.items()):
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        heading = "" if place else "Columns"
        yield from wrapped(f"{heading:<10}", f"{kind}: {', '.join(names[:_MOST_NAMES])}{more}")
