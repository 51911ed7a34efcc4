"""Fit the searched targets' best pipelines to the other targets, in rounds of one trial each."""

import time
from collections.abc import Callable, Mapping, Sequence

from pipelore.executor.search.loop import SearchResult
from pipelore.executor.targets.target import Target
from pipelore.executor.targets.winners import Winner, lend_features, winners_for

BUSY_SHARE = 0.85  # the share of a round that a worker spends on fits


def fit_winners(
    targets: Sequence[Target], searched: Sequence[SearchResult], seconds: float
) -> None:
    """Try the winners on `targets`, and then refit each one's best, all within `seconds`."""
    ends, context = time.monotonic() + seconds, targets[0].context

    def worker_seconds(until: float) -> float:
        left = 0.0 if context.stop.is_set() else until - time.monotonic()
        return left * context.pool.size * BUSY_SHARE

    winners = {}
    for target in targets:
        lend_features(target, searched)
        asked = (Winner(e, 0.0, "It was asked for by name.") for e in target.plan.first)
        winners[target] = [*asked, *winners_for(target, searched)]

    is_overdue = overdue_after(seconds)
    refits_begin = ends - targets[0].refits.share * seconds
    while _start_a_round(winners, worker_seconds(refits_begin), is_overdue):
        collect(targets)
    while (each_has := worker_seconds(ends) / len(targets)) > 0:
        # Not every target has a refit to make, so each may take more than its share.
        if not sum(target.start_a_refit(2 * each_has, is_overdue) for target in targets):
            break
        collect(targets)


def collect(targets: Sequence[Target]) -> None:
    for target in targets:
        target.collect()


def overdue_after(seconds: float) -> Callable[[], bool]:
    ends = time.monotonic() + seconds
    return lambda: time.monotonic() > ends


def _start_a_round(
    winners: Mapping[Target, Sequence[Winner]], seconds: float, is_overdue: Callable[[], bool]
) -> bool:
    """Start each target's best winner that fits in its share of the workers' `seconds`.

    If none fits, its cheapest is started instead, for as many targets as the time allows.
    """
    each_has, has_started = seconds / len(winners), False
    for target in sorted(winners, key=lambda each: len(each.started)):
        if new := [each for each in winners[target] if each.pipeline.id not in target.started]:
            cheapest = min(new, key=lambda each: each.seconds)
            winner = next((each for each in new if each.seconds < each_has), cheapest)
            if winner.seconds < seconds:
                target.start(winner.pipeline, winner.reason, is_overdue)
                seconds, has_started = seconds - winner.seconds, True
    return has_started
