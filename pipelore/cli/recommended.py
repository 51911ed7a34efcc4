"""Recommended pipelines as lines for people to read."""

from collections.abc import Iterator, Sequence

from pipelore.cli.layout import seconds, wrapped
from pipelore.errors import counted, listed
from pipelore.explaining import wording
from pipelore.metalearn.recommend.evidence import Evidence
from pipelore.metalearn.recommend.task_context import Recommendation, TaskContext

_MOST_CITED = 3
_INDENT = " " * 4


def heading(task_context: TaskContext, recommendations: Sequence[Recommendation]) -> Iterator[str]:
    if not (past := task_context.recommender.neighbours):
        yield "In the default order:"
        return
    told = f"Most worth trying, by {counted(past, 'past task')}. "
    told += "Each is the best addition to those above it, so it may gain less on its own. "
    told += "Below it are the tasks that speak most for it, your own first."
    if any(each.expected_gain for each in recommendations):
        told += f" {wording.what_a_gain_is(task_context)}"
    yield from wrapped("", told, hang=0)


def entry(number: int, each: Recommendation, task_context: TaskContext) -> Iterator[str]:
    model, _, steps = each.summary.partition(" after ")
    yield from wrapped(f"{number:>2}. ", model + " (the default)" * each.is_default)
    if (estimator := each.estimator) and estimator.is_own:
        yield from wrapped(_INDENT, f"Pipelore's own {estimator.brief}. {estimator.note}")
    elif estimator:
        yield from wrapped(_INDENT, estimator.brief)
    if steps:
        yield from wrapped(_INDENT, f"after {steps}")
    if each.targets:
        yield from wrapped(_INDENT, f"for {listed(each.targets, _MOST_CITED)}")
    risk = f", {each.failure_chance:.0%} likely to fail" if each.failure_chance >= 0.05 else ""
    cost = f"about {seconds(each.expected_seconds)} of CPU{risk}"
    yield from wrapped(_INDENT, f"pipeline {each.pipeline}, {cost}")
    if gain := each.expected_gain:
        yield from wrapped(_INDENT, f"Expected gain {wording.expected(gain, task_context.metric)}")
    if cited := _cited(each.evidence):
        yield f"{'Gain':>11}  {'Rank':>10}  Weight  Past task"
    for past in cited:
        there = "" if past.gain is None or each.is_default else wording.share(past.gain)
        figures = f"{there:>11}  {wording.rank(past):>10}  {wording.weight(past):>6}  "
        remarks = wording.remarks(past, task_context)
        yield from wrapped(figures, wording.name(past) + f" ({remarks})" * bool(remarks))


def _cited(evidence: Sequence[Evidence]) -> list[Evidence]:
    """The first few, and the strongest if the team's own tasks have displaced it."""
    strongest = max(evidence, key=lambda each: each.weight, default=None)
    return [e for place, e in enumerate(evidence) if place < _MOST_CITED or e is strongest]
