import time
from dataclasses import replace

import numpy as np
import pytest

from pipelore.executor.precedent import Precedent
from pipelore.executor.schedules import Counted, Timed
from pipelore.executor.trials import Trial
from pipelore.metalearn.candidates import Restrictions
from pipelore.metalearn.library import Library
from pipelore.metalearn.recommender import brief
from pipelore.tables.metrics import METRICS
from tests.samples import PROTOCOL, customers, outcome, regression_pipelines, solved, task_of

PIPELINES = regression_pipelines(6)
REFERENCE, A, B, C, D, E = PIPELINES
HOUR = 3_600
NOTHING = Precedent((), PROTOCOL.id, METRICS["rmse"])


@pytest.fixture
def briefing(store):
    """Where A beats the reference, C is the best; where it is beaten, D is."""
    worlds = [2.0, 1.2, 2.0, 1.0, 2.0, 2.0], [2.0, 4.0, 2.0, 2.0, 1.0, 2.0]
    store.write(solved({f"task {number}": worlds[number % 2] for number in range(6)}))
    made = brief(Library(store), task_of(customers("regression")), PROTOCOL, Restrictions())
    return replace(made, candidates=list(PIPELINES), seconds=dict.fromkeys(PIPELINES, 3.0))


def finish(schedule, id, loss):
    schedule.observe(Trial(PIPELINES[id], outcome("new", id, loss), np.zeros(1), (), None))


def next_id(schedule, running=()):
    pick = schedule.choose(running)
    return pick and pick.pipeline.id


def test_the_next_pick_uses_the_outcomes_so_far(briefing):
    schedule = Timed(briefing, NOTHING, time.monotonic() + HOUR, lanes=2)
    assert next_id(schedule) == REFERENCE
    finish(schedule, REFERENCE, 2.0)
    finish(schedule, C, 1.0)
    assert next_id(schedule) == D


def test_what_cannot_finish_in_time_is_not_started(briefing):
    briefing.seconds.update(dict.fromkeys([A, B, C, D], 100 * HOUR))
    schedule = Timed(briefing, NOTHING, time.monotonic() + HOUR, lanes=2)
    assert [next_id(schedule) for _ in range(3)] == [REFERENCE, E, None]


def test_known_winners_come_first_and_known_losers_never(briefing):
    known = {
        REFERENCE: outcome("new", REFERENCE, 3.0, blend_weight=0.0),
        A: outcome("new", A, 1.5, blend_weight=0.4),
        B: outcome("new", B, 1.0, blend_weight=0.6),
        C: outcome("new", C, 1.0, status="failed"),
    }
    schedule = Timed(
        briefing,
        Precedent(known.values(), PROTOCOL.id, METRICS["rmse"]),
        time.monotonic() + HOUR,
        lanes=2,
    )
    picks = [next_id(schedule) for _ in range(5)]
    assert (picks[:2], set(picks[2:4]), picks[4]) == ([B, A], {D, E}, None)


def test_counted_trials_wait_for_their_round(briefing):
    schedule = Counted(briefing, NOTHING, trials=3)
    first = next_id(schedule)
    assert first == briefing.recommend(1, seed=0)[0].pipeline
    assert next_id(schedule, [first]) == REFERENCE
    assert next_id(schedule, [REFERENCE]) is None
    assert next_id(schedule) not in (None, first, REFERENCE)
    assert next_id(schedule) is None


def test_every_eighth_pick_explores_and_repeats_with_its_seed(briefing):
    everything = replace(briefing, candidates=list(briefing.pipelines))

    def picks(seed):
        schedule = Counted(everything, NOTHING, trials=8, seed=seed)
        return [next_id(schedule) for _ in range(8)]

    first, again, other = picks(0), picks(0), picks(1)
    assert first == again
    assert first[:7] == other[:7]
    assert first[7] != other[7]


def test_the_first_trial_may_overrun_only_until_there_is_a_model(briefing):
    schedule = Timed(briefing, NOTHING, time.monotonic() - 1, lanes=2)
    first = schedule.choose([])
    assert not first.is_overdue()
    finish(schedule, A, 1.0)
    assert first.is_overdue()
