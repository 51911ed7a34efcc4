"""Find the outcomes of a batch on which other batches, or runs, rely.

A pipeline is measured once on a task's folds, and the outcome belongs to the batch that came first.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import structs

from pipelore.kg.kinds import OUTCOME, PROTOCOL, TASK
from pipelore.kg.records import Outcome
from pipelore.kg.starter import SOURCE as STARTER
from pipelore.kg.stores.transaction import Transaction
from pipelore.pipelines.catalog import REFERENCE, shipped
from pipelore.tasks.metrics import DEFAULT_METRICS, Metric


def shared_outcomes(transaction: Transaction, source: str, tasks: Sequence[str]) -> list[Outcome]:
    """Those outcomes of `source` that must outlast it, each under the batch that still uses it.

    They are the measurements of another batch's claims, and what its measurements were compared
    with: the reference, and the best of the catalog's other pipelines.
    """
    own: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    claimed_by, measured_by = {}, {}
    outside = {each.id for each in transaction.records(PROTOCOL) if each.scheme == "outside"}
    for each in sorted(transaction.records(OUTCOME, tasks, by="task"), key=lambda e: e.source):
        if each.source == source:
            if each.protocol not in outside:
                own[each.task, each.protocol].append(each)
        elif each.protocol in outside:
            claimed_by[each.task, each.pipeline] = each.source
        elif each.source != STARTER:
            measured_by[each.task, each.protocol] = each.source

    problems = {each.id: each.problem for each in transaction.records(TASK, {t for t, _ in own})}
    shared: dict[tuple[str, str, str], Outcome] = {}
    for (task, protocol), outcomes in own.items():
        for each in outcomes:
            if other := claimed_by.get((task, each.pipeline)):
                shared[each.key] = structs.replace(each, source=other)
                measured_by.setdefault((task, protocol), other)
        if other := measured_by.get((task, protocol)):
            for each in _baselines(outcomes, DEFAULT_METRICS[problems[task]]):
                shared.setdefault(each.key, structs.replace(each, source=other))
    return list(shared.values())


def _baselines(outcomes: Sequence[Outcome], metric: Metric) -> Iterator[Outcome]:
    def loss(outcome: Outcome) -> float:
        return math.inf if (score := outcome.score(metric.name)) is None else metric.loss(score)

    yield from (each for each in outcomes if each.pipeline == REFERENCE.id)
    others = shipped().keys() - {REFERENCE.id}
    yield from sorted((each for each in outcomes if each.pipeline in others), key=loss)[:1]
