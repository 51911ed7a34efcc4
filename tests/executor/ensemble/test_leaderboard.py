from dataclasses import replace

import numpy as np
import pytest

from pipelore.executor.ensemble.assembly import files_for
from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.workers.jobs import Fit
from pipelore.tasks.splits import on_every_row, split
from tests.executor.states import SPLITS, TASK, trial_of
from tests.samples import regression_pipelines

A, B, C = regression_pipelines(3).values()
NOISE = np.random.default_rng(0).normal(size=(3, TASK.rows))


def standings_of(*trials, **options):
    leaderboard = Leaderboard(TASK, SPLITS, **options)
    for trial in trials:
        leaderboard.add(trial)
    return leaderboard


def first_fold(errors, **fields):
    trial, rows = trial_of(C, errors), len(SPLITS.folds[0].validation)
    scores = {"rmse": trial.outcome.scores["rmse"][0]}
    return Fit(trial.prediction[:rows], scores, None, 1.0, 0.0, 1.0, None, **fields)


@pytest.mark.parametrize(
    ("errors", "single", "is_dropped"),
    [
        (3 * NOISE[0], False, True),
        (0.9 * NOISE[0], False, False),
        (NOISE[0] + 0.05 * NOISE[1], True, False),  # behind by less than chance
        (-3 * NOISE[0], False, False),  # poor alone, but its errors cancel the leader's
        (-3 * NOISE[0], True, True),
    ],
)
def test_only_a_clear_loser_that_adds_nothing_is_dropped(errors, single, is_dropped):
    leaderboard = standings_of(trial_of(A, NOISE[0]), trial_of(B, 2 * NOISE[0]), single=single)
    assert bool(leaderboard.objection(first_fold(errors))) == is_dropped


def test_a_dropped_trial_is_never_ranked_above_a_finished_one():
    leaderboard = standings_of(trial_of(A, 0.1, status="partial"), trial_of(B, 5.0))
    assert [entry.pipeline for entry in leaderboard.ranked()] == [B, A]
    assert [entry.pipeline for entry in leaderboard.ensemble().entries] == [B]


def test_a_repeat_is_averaged_row_by_row_and_joins_the_bag():
    again = split(TASK, folds=5, seed=1)
    leaderboard = standings_of(trial_of(A, NOISE[0]), trial_of(A, -NOISE[0], again))
    assert leaderboard.loss() == pytest.approx(0, abs=1e-9)
    assert len(leaderboard.entries[A.id].files()) == 3 + 5


@pytest.mark.parametrize(("seconds", "members"), [(1.0, [A, B]), (0.4, [A]), (0.15, [C])])
def test_a_blend_keeps_within_its_latency(seconds, members):
    trials = trial_of(A, 1.0), trial_of(B, -1.5), trial_of(C, 2.0)
    timed = map(lambda trial, s: replace(trial, row_seconds=s), trials, [0.3, 0.3, 0.1])
    leaderboard = standings_of(*timed, row_seconds=seconds)
    assert [entry.pipeline for entry, _ in leaderboard.ensemble().members] == members
    assert bool(leaderboard.objection(first_fold(0.1, row_seconds=0.5))) == (seconds < 0.5)


@pytest.mark.parametrize(("seconds", "fits"), [(0.15, 1), (0.25, 2), (9, 3)])
def test_a_limit_on_latency_thins_the_bag(seconds, fits):
    leaderboard = standings_of(replace(trial_of(A, 1.0), row_seconds=0.1), row_seconds=seconds)
    [files] = files_for(leaderboard.ensemble(), leaderboard).values()
    assert len(files) == fits


def test_a_light_member_keeps_fewer_of_its_fits():
    again, every_row = split(TASK, folds=5, seed=1), on_every_row(SPLITS, TASK.rows)
    heavy = [trial_of(A, 1.0, splits) for splits in (SPLITS, again, every_row)]
    light = [trial_of(B, -9.0, splits) for splits in (SPLITS, again, every_row)]
    leaderboard = standings_of(*heavy, *light)
    assert [weight for _, weight in leaderboard.ensemble().members] == [0.9, 0.1]
    files = files_for(leaderboard.ensemble(), leaderboard).values()
    assert [(bag[0], len(bag)) for bag in files] == [("all", 9), ("all", 3)]
