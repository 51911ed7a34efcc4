from dataclasses import replace

import pytest
from msgspec import structs

from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.search.refits import RefitScheduler
from pipelore.tasks.sizing import sampled
from pipelore.tasks.splits import split
from tests.executor.states import trial_of
from tests.samples import customers, regression_pipelines, task_of

TASK = task_of(customers("regression", 2_000))
WHOLE = split(TASK, folds=1, seed=0)
SAMPLE = sampled(TASK, WHOLE, 100)
GOOD, POOR = regression_pipelines(2).values()


def fitted(pipeline, splits, error):
    """A fit takes a second for each hundred rows."""
    rows = len(splits.folds[0].train)
    return trial_of(pipeline, error, splits, TASK, fit_seconds=rows / 100)


def sizes_grown(seconds, error_at=lambda rows: 100 / rows, added_megabytes=0.0):
    leaderboard = Leaderboard(TASK, SAMPLE)
    leaderboard.add(replace(fitted(GOOD, SAMPLE, 1.0), added_megabytes=added_megabytes))
    leaderboard.add(fitted(POOR, SAMPLE, 3.0))
    refit_scheduler, sizes = RefitScheduler(leaderboard, WHOLE), []
    while found := refit_scheduler.next([], seconds, may_repeat=True):
        assert found.entry.pipeline == GOOD
        refit_scheduler.begin(found)
        sizes.append(rows := len(found.splits.folds[0].train))
        trial = fitted(GOOD, found.splits, error_at(rows))
        leaderboard.add(replace(trial, added_megabytes=added_megabytes * rows / 100))
        seconds -= rows / 100
    return sizes, leaderboard.entries[GOOD.id]


@pytest.mark.parametrize(
    ("seconds", "sizes"), [(1, []), (5, [283]), (20, [283, 1_131]), (100, [400, 1_600, 2_000])]
)
def test_the_best_grows_as_far_as_there_is_time_and_never_in_one_long_leap(seconds, sizes):
    assert sizes_grown(seconds)[0] == sizes


def test_a_fit_on_all_rows_leads_the_bag():
    _, entry = sizes_grown(100)
    assert entry.files() == ("all", *entry.lead.files)
    assert entry.lead.splits.protocol == structs.replace(WHOLE.protocol, trained=1_600)


def test_what_gains_nothing_by_more_rows_grows_no_further():
    sizes, entry = sizes_grown(100, lambda rows: 2.0)
    assert (sizes, entry.rows_trained) == ([400], 100)


def test_growth_stops_short_of_too_much_memory():
    assert max(sizes_grown(100, added_megabytes=200)[0]) == 400
