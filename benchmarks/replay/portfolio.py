"""Mine a fixed order of pipelines: each adds most to the blend of those before it, per second."""

from collections.abc import Sequence

import numpy as np

from benchmarks.replay.blending import losses_with_each, weights_for
from benchmarks.replay.recording import Recording

# A pipeline that is hundreds of times better on one task must not outweigh all other tasks.
_MOST_GAIN = 0.5
_SHARE_OF_THE_BUDGET = 0.02  # that a trial counts for at least


def mined(recordings: Sequence[Recording], first: str, cpu_seconds: float) -> list[str]:
    """Every recorded pipeline, from `first` on. A task counts until it has used `cpu_seconds`."""
    order = [first]
    left = sorted({id for each in recordings for id in each.facts.seconds} - {first})
    known = [[each.without(part) for part in range(len(each.losses))] for each in recordings]
    while left:
        gains, costs = dict.fromkeys(left, 0.0), dict.fromkeys(left, 0.0)
        for recording, by_part in zip(recordings, known, strict=True):
            seconds = recording.facts.seconds
            available = cpu_seconds - sum(seconds.get(id, 0.0) for id in order)
            if available <= 0:
                continue
            own = _gains(recording, by_part, order)
            for id in gains.keys() & seconds.keys():
                gains[id] += own.get(id, 0.0) * (seconds[id] <= available)
                costs[id] += min(seconds[id], available) + _SHARE_OF_THE_BUDGET * cpu_seconds
        best = max(left, key=lambda id: gains[id] / costs[id] if costs[id] else -np.inf)
        left.remove(best)
        order.append(best)
    return order


def _gains(
    recording: Recording, by_part: Sequence[tuple[np.ndarray, np.ndarray, int]], tried: list[str]
) -> dict[str, float]:
    """The share of the blend's test loss that each pipeline would remove."""
    ids = recording.facts.pipelines
    if not (places := [place for place, id in enumerate(ids) if id in tried]):
        return dict.fromkeys(ids, _MOST_GAIN)
    before, after = 0.0, np.zeros(len(ids))
    for (gram, _, rows), unseen in zip(by_part, recording.grams, strict=True):
        weights = weights_for(gram, places, rows)
        before += weights @ unseen @ weights
        after += losses_with_each(gram, unseen, weights)
    gains = np.clip(1 - after / before, -_MOST_GAIN, _MOST_GAIN) if before else 0 * after
    return dict(zip(ids, gains.tolist(), strict=True))
