"""The recommendations and the results for several targets, as lines for people to read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from pipelore.checks.findings import Finding
from pipelore.cli import recommended, text
from pipelore.cli.layout import wrapped
from pipelore.errors import listed
from pipelore.executor.targets.merging import merged_findings
from pipelore.executor.validation.operating_points import in_words
from pipelore.explaining import targets
from pipelore.metalearn.recommend.across_targets import merged_features, merged_pipelines
from pipelore.service import Recommended
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.task_set import MICRO_F1, TaskSet

if TYPE_CHECKING:
    from pipelore.executor.run_set import Results

_MOST_OF_A_KIND = 2
_WIDEST_NAME = 28


def of_recommendations(tasks: TaskSet, by_target: Mapping[str, Recommended]) -> Iterator[str]:
    contexts = {name: each.task_context for name, each in by_target.items()}
    findings = merged_findings({name: each.findings for name, each in contexts.items()})
    merged = merged_pipelines({name: each.pipelines for name, each in by_target.items()})
    yield from _of_tasks(tasks)
    yield from text.of_columns(tasks.tasks[0], contexts[tasks.tasks[0].target])
    yield from _of_findings(findings, "--json")
    yield ""
    told = (
        "Most worth trying for these targets together. A pipeline's figures and past tasks are for "
        "the first target that it names, and --json has each target's own list."
    )
    yield from wrapped("", told, hang=0)
    for number, each in enumerate(merged, start=1):
        suited = each.targets or tuple(by_target)
        yield ""
        yield from recommended.entry(number, each, contexts[suited[0]])
    yield from text.of_features_to_try(
        merged_features({name: each.features for name, each in by_target.items()})
    )


def of_results(results: "Results") -> Iterator[str]:
    first, findings = results.first, results.findings
    read = {name for each in results.by_target.values() for name in each.main.spare_read}
    yield from _of_tasks(results.tasks)
    yield from text.of_columns(first.plan.task, first.task_context, read)
    yield from _of_findings([each for each in findings if each.kind != "leak"], "The report")
    yield ""
    yield from _of_scores(results)
    yield ""
    if results.metric:
        figure = text.with_interval(results.score, results.interval)
        how = f"{targets.overall(results)}, on {first.plan.splits.protocol.in_words}"
        yield from wrapped("Score     ", f"{results.metric.label} {figure}, {how}")
    else:
        yield "Score     There is no mean, as the targets' metrics differ."
    if cautious := [name for name, each in results.by_target.items() if each.record.scores]:
        told = f"For {listed(cautious)} it depends on the new rows. This is the cautious one."
        yield from wrapped(" " * 12, told)
    yield from text.of_status(results)
    yield from text.of_findings(each for each in findings if each.kind == "leak")
    for name, each in results.by_target.items():
        if (point := each.record.operating_point) and point.chosen_for:
            yield from wrapped("Threshold ", f"{name}: {' '.join(in_words(point))}")
    if weak := targets.no_better_than_a_constant(results):
        told = f"For {listed(weak, 20)}, the model is not clearly better than a constant guess."
        yield from wrapped("Verdict   ", told)


def _of_tasks(tasks: TaskSet) -> Iterator[str]:
    facts = [targets.problems_of(tasks), f"{max(each.rows for each in tasks.tasks):,} rows"]
    binary = [each for each in tasks.tasks if each.problem == "binary"]
    positives = {each.target: each.classes[each.truth.positive] for each in binary}
    if len(set(positives.values())) == 1:
        facts.insert(1, f"positive class {positives[binary[0].target]!r}")
    metrics = [METRICS[MICRO_F1]] if tasks.is_pooled else [each.metric for each in tasks.tasks]
    facts.append(f"judged by {' and '.join(dict.fromkeys(each.label for each in metrics))}")
    yield from wrapped("Task      ", f"{tasks.name}: {', '.join(facts)}")
    if len(set(positives.values())) > 1:
        yield from wrapped("Positive  ", ", ".join(f"{t}: {p!r}" for t, p in positives.items()))


def _of_findings(findings: Sequence[Finding], where: str) -> Iterator[str]:
    """Every leak, and the first few of each other kind, since each target may have its own."""
    by_kind = defaultdict(list)
    for each in findings:
        by_kind[each.kind].append(each)
    for kind, alike in by_kind.items():
        shown = alike if kind == "leak" else alike[:_MOST_OF_A_KIND]
        yield from text.of_findings(shown)
        if more := len(alike) - len(shown):
            yield f"{'':<12}{where} has {more} more of this kind."


def _of_scores(results: "Results") -> Iterator[str]:
    """A line for each target. The metric heads the scores if all have the same."""
    labels = {each.plan.task.metric.label for each in results.by_target.values()}
    label = min(labels) if len(labels) == 1 else "Score"
    rows = [targets.TargetRow("Target", "Metric", label, "95% interval", "Model")]
    rows += targets.rows_of(results)
    name, metric, score, interval, _ = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    for row in rows:
        width = min(name, _WIDEST_NAME)
        if len(row.target) > width:
            yield row.target
        cells = [
            f"{row.target if len(row.target) <= width else '':<{width}}",
            *([] if len(labels) == 1 else [f"{row.metric:<{metric}}"]),
            f"{row.score:>{score}}",
            f"{row.interval:<{interval}}",
            row.model,
        ]
        yield "  ".join(cells)
