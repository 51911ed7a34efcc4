"""Lower the standing of the pipelines that did worse on later rows than they had validated."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pipelore.kg.records import Outcome
from pipelore.tasks.protocol import Protocol

_ROWS_FOR_HALF_THE_WEIGHT = 500
_WIDEST_DECAY = 4.0


class Decay(NamedTuple):
    """Factors of 1 or more, by pipeline."""

    # On its loss: how much more it decayed than its steadiest rival on the same rows. What all
    # members lost alike may be chance, or would have hit any other pipeline too.
    beyond_rivals: dict[str, float]
    # By which to divide its weight in the task's blend: how much it decayed in all.
    overall: dict[str, float]


def decay_in(outcomes: Iterable[Outcome], protocols: Mapping[str, Protocol]) -> Decay:
    """Average over the tables on which a task's saved models were scored, by their rows."""
    by_table: dict[str, dict[str, float]] = defaultdict(dict)
    for each in outcomes:
        if each.decay is not None and math.isfinite(each.decay):
            bounded = min(max(each.decay, 1 / _WIDEST_DECAY), _WIDEST_DECAY)
            by_table[each.protocol][each.enriches or each.pipeline] = math.log(bounded)
    rows, beyond, overall = (defaultdict[str, float](float) for _ in range(3))
    for protocol, logs in by_table.items():
        count = max(0, protocols[protocol].rows)
        for id, log in logs.items():
            rows[id] += count
            beyond[id] += count * (log - min(logs.values()))
            overall[id] += count * log

    def shrunk(sums: Mapping[str, float]) -> dict[str, float]:
        return {
            id: math.exp(max(0.0, total) / (rows[id] + _ROWS_FOR_HALF_THE_WEIGHT))
            for id, total in sums.items()
        }

    return Decay(shrunk(beyond), shrunk(overall))
