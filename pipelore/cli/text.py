"""Results as lines for people to read."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipelore.checks.findings import findings_of
from pipelore.metalearn.recommender import Briefing, Recommendation
from pipelore.tables.metrics import Metric
from pipelore.tables.protocol import Protocol
from pipelore.tables.task import UNUSABLE_KINDS, Task

if TYPE_CHECKING:
    from pipelore.executor.run import Plan, Result
    from pipelore.executor.trials import Trial

_WIDTH = 100
_MOST_NAMES = 24
_MOST_CITED = 3
_MOST_LEADERS = 10


def of_recommendations(
    task: Task, briefing: Briefing, recommendations: Sequence[Recommendation]
) -> Iterator[str]:
    yield from _of_task(task, briefing)
    yield ""
    past = briefing.adviser.neighbours
    yield f"Most worth trying, by {past:,} past tasks:" if past else "In the default order:"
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


def of_progress(trial: "Trial", description: str, metric: Metric, elapsed: float) -> str:
    return f"{elapsed:>6.1f} s  {_score(trial, metric):>13}  {description}"


def of_run(result: "Result", plan: "Plan", folder: Path) -> Iterator[str]:
    briefing, weights, metric = result.briefing, result.model.weights, plan.task.metric
    yield from _of_task(plan.task, briefing)
    yield ""
    yield f"{metric.label:>17}  {'CPU':>7}  Blend  Pipeline"
    shown = [
        trial
        for place, trial in enumerate(result.trials)
        if place < _MOST_LEADERS or trial.pipeline.id in weights or trial.cause
    ]
    for trial in shown:
        id = trial.pipeline.id
        share = f"{weights[id]:.0%}" if id in weights else ""
        figures = f"{_score(trial, metric):>17}  {_seconds(trial.outcome.seconds):>7}  {share:>5}  "
        cause = f" {trial.cause}" if trial.outcome.status == "failed" else ""
        yield from _wrapped(figures, f"{briefing.describe(id)} [{id}]{cause}")
    if more := len(result.trials) - len(shown):
        yield f"{'':>35}and {more} more"
    yield ""
    if result.record.score is not None:
        how = _validation(plan.splits.protocol)
        yield f"Score     {metric.label} {result.record.score:.5g} for the blend, on {how}"
    yield f"Model     {folder}"
    kept = "written to the graph" if plan.options.write else "not written to the graph"
    yield f"Run       {result.record.id}: {len(result.trials)} trials, {kept}"


def _of_task(task: Task, briefing: Briefing) -> Iterator[str]:
    facts = [task.problem, f"{task.rows:,} rows", f"judged by {task.metric.label}"]
    if task.problem == "binary":
        facts.insert(1, f"positive class {task.classes[task.truth.positive]!r}")
    elif task.classes:
        facts.insert(1, f"{len(task.classes)} classes")
    yield from _wrapped("Task      ", f"{task.name}: {', '.join(facts)}")

    roles = {task.weight: "weight", task.group: "group", task.target: "target"}
    by_kind = defaultdict(list)
    for column in task.table.columns:
        is_used = column.name in briefing.record.features
        is_useless = column.kind in UNUSABLE_KINDS
        kind = column.kind if is_used else f"{column.kind}, left out" if is_useless else "dropped"
        by_kind[roles.get(column.name, kind)].append(column.name)
    by_kind.pop("target")
    for place, (kind, names) in enumerate(by_kind.items()):
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        heading = "" if place else "Columns"
        yield from _wrapped(f"{heading:<10}", f"{kind}: {', '.join(names[:_MOST_NAMES])}{more}")
    if briefing.record.patterns:
        yield from _wrapped("Patterns  ", ", ".join(briefing.record.patterns))
    for finding in findings_of(task):
        yield from _wrapped("Finding   ", finding.message)


def _wrapped(heading: str, words: str) -> list[str]:
    return textwrap.wrap(
        words,
        _WIDTH,
        initial_indent=heading,
        subsequent_indent=" " * (len(heading) + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _score(trial: "Trial", metric: Metric) -> str:
    if (score := trial.score(metric)) is not None:
        return f"{score:#.5g}".removesuffix(".")
    return trial.outcome.status.replace("_", " ") if trial.cause else "undefined"


def _seconds(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 10 else f"{max(seconds, 0.1):.1f} s"


def _ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def _validation(protocol: Protocol) -> str:
    return {
        "folds": f"{protocol.folds} folds",
        "holdout": "a held-out fifth",
        "time": "the latest period" if protocol.folds == 1 else f"{protocol.folds} later periods",
        "given": "the validation table",
    }[protocol.scheme]
