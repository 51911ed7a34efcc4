"""A saved model's score on new rows, as lines for people to read."""

from collections.abc import Iterator

from pipelore.cli.layout import wrapped
from pipelore.cli.text import with_interval
from pipelore.errors import counted
from pipelore.executor.validation.operating_points import shares_in_words
from pipelore.monitoring.documents import ModelScore
from pipelore.tasks.metrics import METRICS

_MOST_DRIFTED = 8


def of_score(scored: ModelScore) -> Iterator[str]:
    for each in scored.targets:
        yield from wrapped("Target    ", f"{each.target}: {_figure(each)}, {each.standing}")
    if scored.metric:
        mean = ", the mean of the targets" * bool(scored.targets)
        yield f"Score     {_figure(scored)} on {counted(scored.rows, 'row')}{mean}"
    if claim := scored.claim:
        case = "" if claim.case == "usual" else f" for {claim.case.replace('_', ' ')}"
        yield f"Claim     {with_interval(claim.score, claim.interval)}{case}"
    if point := scored.operating_point:
        told = f"At {point.threshold:.3g}, {shares_in_words(point)}."
        told += f" A row cost {point.cost.value:.3g} on average." if point.cost else ""
        told += "" if point.is_met else f" That falls short of {point.chosen_for}."
        yield from wrapped("Threshold ", told)
    for place, drift in enumerate(scored.drift[:_MOST_DRIFTED]):
        use = {True: "; the model relies on it", False: "; the model hardly uses it", None: ""}
        told = f"{drift.column}: at least {drift.shift:.0%} of its values moved{use[drift.matters]}"
        yield from wrapped(" " * 10 if place else "Drift     ", told)
    if more := len(scored.drift[_MOST_DRIFTED:]):
        yield f"{'':<10}and {more} more, which --json lists"
    for verdict in scored.verdicts:
        yield from wrapped("Verdict   ", verdict)
    yield f"Graph     The result was {'' if scored.written else 'not '}written."


def _figure(scored: ModelScore) -> str:
    return f"{METRICS[str(scored.metric)].label} {with_interval(scored.score, scored.interval)}"
