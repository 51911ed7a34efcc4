from dataclasses import replace

import numpy as np
import pytest

from pipelore.executor.ensemble.assembly import files_for
from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.ensemble.size import SizePolicy
from pipelore.tasks.splits import on_every_row, split
from tests.executor.states import SPLITS, TASK, trial_of
from tests.samples import regression_pipelines

A, B, C = regression_pipelines(3).values()
NOISE = np.random.default_rng(0).normal(size=(3, TASK.rows))


def leaderboard_of(*trials, **options):
    leaderboard = Leaderboard(TASK, SPLITS, **options)
    for trial in trials:
        leaderboard.add(trial)
    return leaderboard


def test_a_dropped_trial_is_never_ranked_above_a_finished_one():
    leaderboard = leaderboard_of(trial_of(A, 0.1, status="partial"), trial_of(B, 5.0))
    assert [entry.pipeline for entry in leaderboard.ranked()] == [B, A]
    assert [entry.pipeline for entry in leaderboard.ensemble().entries] == [B]


def test_a_repeat_is_averaged_row_by_row_and_joins_the_bag():
    again = split(TASK, folds=5, seed=1)
    leaderboard = leaderboard_of(trial_of(A, NOISE[0]), trial_of(A, -NOISE[0], again))
    assert leaderboard.loss() == pytest.approx(0, abs=1e-9)
    assert len(leaderboard.entries[A.id].files()) == 3 + 5


@pytest.mark.parametrize(("seconds", "members"), [(1.0, [A, B]), (0.4, [A]), (0.15, [C])])
def test_a_blend_keeps_within_its_latency(seconds, members):
    trials = trial_of(A, 1.0), trial_of(B, -1.5), trial_of(C, 2.0)
    timed = map(lambda trial, s: replace(trial, row_seconds=s), trials, [0.3, 0.3, 0.1])
    leaderboard = leaderboard_of(*timed, row_seconds=seconds)
    assert [entry.pipeline for entry, _ in leaderboard.ensemble().members] == members


@pytest.mark.parametrize(("seconds", "fits"), [(0.15, 1), (0.25, 2), (9, 3)])
def test_a_limit_on_latency_thins_the_bag(seconds, fits):
    leaderboard = leaderboard_of(replace(trial_of(A, 1.0), row_seconds=0.1), row_seconds=seconds)
    [files] = files_for(leaderboard.ensemble(), leaderboard).values()
    assert len(files) == fits


def test_a_light_member_keeps_fewer_of_its_fits():
    again, every_row = split(TASK, folds=5, seed=1), on_every_row(SPLITS, TASK.rows)
    heavy = [trial_of(A, 1.0, splits) for splits in (SPLITS, again, every_row)]
    light = [trial_of(B, -9.0, splits) for splits in (SPLITS, again, every_row)]
    leaderboard = leaderboard_of(*heavy, *light)
    assert [weight for _, weight in leaderboard.ensemble().members] == [0.9, 0.1]
    files = files_for(leaderboard.ensemble(), leaderboard).values()
    assert [(bag[0], len(bag)) for bag in files] == [("all", 6), ("all", 1)]


@pytest.mark.parametrize(("megabytes", "members"), [(9, [A, B]), (11, [A, B]), (90, [A])])
def test_a_large_member_must_pay_for_its_size(megabytes, members):
    other = replace(trial_of(B, NOISE[1]), file_megabytes=megabytes)
    trials = trial_of(A, NOISE[0]), other
    alone, both = leaderboard_of(trials[0]).loss(), leaderboard_of(*trials, size=SizePolicy(0.1, 0))
    gain = (alone / both.loss()) ** 2 - 1
    leaderboard = leaderboard_of(*trials, size=SizePolicy(gain_per_megabyte=gain / 40))
    assert {entry.pipeline.id for entry, _ in leaderboard.ensemble().members} == {
        e.id for e in members
    }


def test_no_further_fit_takes_a_model_past_its_size():
    leaderboard = leaderboard_of(replace(trial_of(A, 1.0), file_megabytes=40))
    [files] = files_for(leaderboard.ensemble(), leaderboard).values()
    assert len(files) == 2


def test_a_long_run_may_make_a_larger_model():
    assert SizePolicy.for_budget(None) == SizePolicy.for_budget(10) == SizePolicy()
    assert SizePolicy.for_budget(120).gain_per_megabyte == SizePolicy().gain_per_megabyte / 2
