"""A replayed run: a policy picks pipelines, which take their recorded seconds and are blended.

The policy and the blend know only some parts of the rows, and the loss is that on the other part.
"""

import heapq
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks.replay.blending import weights_for
from benchmarks.replay.recording import Recording


class Progress(NamedTuple):
    """What a policy knows when a worker is free."""

    losses: Mapping[str, float]  # of the trials that have finished
    started: Collection[str]
    offered: Sequence[str]
    cpu_left: float  # the seconds of all workers


Policy = Callable[[Progress], str | None]


class Curve(NamedTuple):
    """The test loss of the blend after each trial that finished."""

    seconds: list[float]
    losses: list[float]
    pipelines: list[str]

    @classmethod
    def mean_of(cls, curves: Sequence["Curve"]) -> "Curve":
        """The mean loss at each time. Pipelines are not named, as the runs tried different ones."""
        seconds = sorted({each for curve in curves for each in curve.seconds})
        return cls(seconds, [fmean(curve.at(each) for curve in curves) for each in seconds], [])

    def at(self, seconds: float) -> float:
        count = int(np.searchsorted(self.seconds, seconds, side="right"))
        return self.losses[count - 1] if count else math.inf

    def seconds_to(self, loss: float) -> float:
        """When it first reaches `loss`."""
        points = zip(self.seconds, self.losses, strict=True)
        return next((seconds for seconds, own in points if own <= loss), math.inf)


def replay(
    recording: Recording,
    part: int,
    policy: Policy,
    seconds: float,
    enriched: Collection[str] = (),
    workers: int = 2,
    until: float = 0.0,
) -> Curve:
    """`seconds` are those for trials. Pipelines that are `enriched` wait for one screening.

    With a later time `until`, the run is then extended to that, which the policy does not foresee.
    """
    facts, (gram, known_losses, rows) = recording.facts, recording.without(part)
    place_of = {id: place for place, id in enumerate(facts.pipelines)}
    free_at, screened_at = [0.0] * workers, None
    ends: dict[str, float] = {}
    last = max(seconds, until)
    while (now := free_at[0]) < last:
        finished = (id for id, end in ends.items() if end <= now and id in place_of)
        losses = {id: float(known_losses[place_of[id]]) for id in finished}
        is_screening = screened_at is not None and screened_at > now
        barred = {*ends, *(enriched if is_screening else ())}
        offered = [id for id in facts.seconds if id not in barred]
        limit = seconds if now < seconds else last
        cpu_left = sum(max(0.0, limit - each) for each in free_at)
        if not offered or (id := policy(Progress(losses, ends, offered, cpu_left))) is None:
            heapq.heapreplace(free_at, min(end for end in (*ends.values(), limit) if end > now))
            continue
        screens = id in enriched and screened_at is None
        each_fold = (facts.seconds[id] + screens * facts.screening_seconds) / facts.folds
        for _ in range(facts.folds):
            heapq.heapreplace(free_at, end := free_at[0] + each_fold)
        ends[id], screened_at = end, end if screens else screened_at

    curve = Curve([], [], [])
    for id in sorted((id for id in ends if id in place_of), key=ends.__getitem__):
        if ends[id] <= last:
            curve.pipelines.append(id)
            weights = weights_for(gram, [place_of[each] for each in curve.pipelines], rows)
            curve.seconds.append(ends[id])
            curve.losses.append(float(weights @ recording.grams[part] @ weights))
    return curve


def mean_curve(
    recording: Recording,
    policy_for: Callable[[int], Policy],
    seconds: float,
    enriched: Collection[str] = (),
    workers: int = 2,
    until: float = 0.0,
) -> Curve:
    """Replay a run for each part as the test rows. `policy_for` is given the part's number."""
    parts, setting = range(len(recording.losses)), (seconds, enriched, workers, until)
    return Curve.mean_of([replay(recording, each, policy_for(each), *setting) for each in parts])
