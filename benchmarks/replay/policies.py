"""The policies that choose a replayed run's next pipeline."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from benchmarks.replay.blending import losses_with_each, weights_for
from benchmarks.replay.recording import Recording
from benchmarks.replay.runs import Policy, Progress
from pipelore.executor.config import SearchConfig
from pipelore.metalearn.recommend.recommender import Recommender, improvement_per_second
from pipelore.pipelines.catalog import REFERENCE


def in_order(ids: Sequence[str]) -> Policy:
    return lambda progress: next((id for id in ids if id in progress.offered), None)


def by_the_network(recommender: Recommender, expected_seconds: Mapping[str, float]) -> Policy:
    """The reference, and then the best value for its time, as `BestValueSampler` chooses."""

    def choose(progress: Progress) -> str | None:
        if REFERENCE.id in progress.offered:
            return REFERENCE.id
        expected = ((id, expected_seconds.get(id, math.inf)) for id in progress.offered)
        costs = {id: seconds for id, seconds in expected if seconds < progress.cpu_left}
        if not costs:
            return None
        scores = recommender.score(progress.losses, progress.started)
        shares = recommender.blend_shares(scores)
        worth = SearchConfig.blend_weight_value if progress.losses else 0.0
        values = {
            id: improvement_per_second(
                scores.expected_improvement[id] + worth * shares[id], seconds, progress.cpu_left
            )
            for id, seconds in costs.items()
        }
        return max(values, key=values.__getitem__)

    return choose


def by_an_oracle(recording: Recording, part: int) -> Policy:
    """It knows every pipeline's seconds and errors beforehand, but for those on the test rows."""
    facts, (gram, _, rows) = recording.facts, recording.without(part)

    def choose(progress: Progress) -> str | None:
        gains = 1 / (gram.diagonal() + np.finfo(float).tiny ** 0.5)
        if tried := [place for place, id in enumerate(facts.pipelines) if id in progress.started]:
            weights = weights_for(gram, tried, rows)
            gains = weights @ gram @ weights - losses_with_each(gram, gram, weights)
        values = {
            id: improvement_per_second(gain, facts.seconds[id], progress.cpu_left)
            for id, gain in zip(facts.pipelines, gains, strict=True)
            if id in progress.offered and facts.seconds[id] < progress.cpu_left
        }
        return max(values, key=values.__getitem__, default=None)

    return choose
