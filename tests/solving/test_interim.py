import numpy as np
import pytest

from pipelore.solving.interim import Pace


def writes(cost, budget=1_800):
    """The times at which a run whose trials end every second writes a submission."""
    pace, times = Pace(budget), []
    for elapsed in range(5, budget):
        if pace.is_due(elapsed) and pace.can_afford(elapsed, cost(elapsed)):
            pace.note(elapsed, cost(elapsed))
            times.append(elapsed)
    return times


def test_a_kill_loses_little_of_a_run_whose_submissions_are_cheap():
    times = writes(lambda _: 0.1)
    assert times[0] == 5
    assert max(np.diff([*times, 1_800]) / times) <= 1 / 3
    assert len(times) < 40


@pytest.mark.parametrize("cost", [lambda _: 3, lambda _: 20, lambda elapsed: elapsed / 50])
def test_submissions_take_a_small_share_of_the_budget(cost):
    times = writes(cost)
    assert len(times) > 2
    assert sum(map(cost, times)) <= 0.04 * 1_800


def test_none_is_written_if_one_would_take_much_of_the_budget():
    assert writes(lambda _: 10, budget=60) == []
