"""Trials in real worker processes."""

import sys
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from sklearn.metrics import roc_auc_score

from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import PruneReason, TrialRequest
from pipelore.executor.workers import launcher
from pipelore.executor.workers.pool import WorkerPool
from pipelore.pipelines.catalog import REFERENCE, catalog
from pipelore.pipelines.operators.preparation import date_parts
from pipelore.pipelines.registry import operators
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.metrics import scored_metrics
from pipelore.tasks.splits import split
from tests.samples import customers, task_of

TASK = task_of(customers())
SPLITS = split(TASK, folds=3, seed=0)


def attempt(pool, *picks):
    waiting = iter(picks)
    return list(TrialRunner(pool, TASK, SPLITS, "test").trials(lambda running: next(waiting, None)))


def test_an_outcome_holds_the_usual_metrics_by_fold_and_the_costs(pool):
    [trial] = attempt(pool, TrialRequest(REFERENCE))
    outcome, first = trial.outcome, SPLITS.folds[0].validation
    assert outcome.key == (TASK.id, REFERENCE.id, SPLITS.protocol.id)
    assert outcome.status == "complete"
    assert {name: len(scores) for name, scores in outcome.scores.items()} == dict.fromkeys(
        (each.name for each in scored_metrics("binary")), 3
    )
    by_hand = roc_auc_score(TASK.truth.y[first], trial.prediction[: len(first), 1])
    assert outcome.scores["roc_auc"][0] == pytest.approx(by_hand, abs=1e-6)
    assert outcome.training_loss < 1 - by_hand
    costs = outcome.fit_seconds, outcome.predict_seconds, outcome.peak_megabytes
    assert min(*costs, outcome.best_iteration) > 0


@pytest.mark.slow
def test_every_way_to_go_wrong_is_an_outcome_and_the_pool_goes_on(unruly, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")

    def act(name, **limits):
        [trial] = attempt(
            pool, TrialRequest(PipelineSpec((date_parts(), unruly(act=name))), **limits)
        )
        return trial

    with WorkerPool(1, megabytes=600) as pool:
        raised = act("raise")
        assert (raised.outcome.status, raised.outcome.error) == ("failed", "KeyError")
        assert "private" in raised.cause
        assert "private" not in repr(raised.outcome)

        deadline = time.monotonic() + 2
        late = act("spin", is_overdue=lambda: time.monotonic() > deadline).outcome
        assert (late.status, late.scores, late.score("roc_auc")) == ("timeout", {}, None)
        crashed = act("crash")
        assert (crashed.outcome.error, crashed.outcome.is_conclusive) == ("Crash", False)
        assert crashed.cause.endswith("status 9. last words")
        assert act("spin", cpu_seconds=0.5).outcome.status == "timeout"
        hoarded = act("hoard").outcome
        assert (hoarded.status, hoarded.limit) == ("out_of_memory", 600)

        noisy = act("print")
        assert noisy.outcome.status == "complete"
        np.testing.assert_allclose(noisy.prediction.sum(axis=1), 1)
        threads = noisy.outcome.best_iteration
        assert threads == 1


def test_a_trial_that_never_started_is_no_outcome(pool):
    assert attempt(pool, TrialRequest(REFERENCE, is_overdue=lambda: True)) == []


@pytest.mark.parametrize("platform", [sys.platform, "another"])
@pytest.mark.slow
def test_closing_leaves_no_worker(monkeypatch, platform):
    monkeypatch.setattr(launcher, "sys", SimpleNamespace(**vars(sys) | {"platform": platform}))
    before = set(psutil.Process().children(recursive=True))
    with WorkerPool(2) as own:
        [trial] = attempt(own, TrialRequest(REFERENCE))
        workers = set(psutil.Process().children(recursive=True)) - before
    assert trial.outcome.status == "complete"
    assert len(workers) == 2 + (platform == "linux")
    assert not any(worker.is_running() for worker in workers)


@pytest.mark.slow
def test_trials_go_on_if_the_process_that_workers_are_copied_from_dies():
    before = set(psutil.Process().children())
    with WorkerPool(1) as own:
        for process in set(psutil.Process().children()) - before:
            process.kill()
            process.wait()
        [trial] = attempt(own, TrialRequest(REFERENCE))
    assert trial.outcome.status == "complete"


@pytest.mark.parametrize(
    ("reason", "status", "folds"), [("No.", "partial", 1), (None, "complete", 3)]
)
def test_pruning_after_the_first_fold_leaves_out_the_others(pool, reason, status, folds):
    [trial] = attempt(
        pool, TrialRequest(REFERENCE, prune=lambda _: reason and PruneReason("test", reason))
    )
    outcome = trial.outcome
    assert (outcome.status, outcome.folds_finished, trial.cause) == (status, folds, reason)
    assert (trial.score(TASK.metric) is None) == bool(reason)


@pytest.mark.parametrize("rounds", [1, 1_000])
def test_a_library_that_stops_short_is_noticed(pool, rounds):
    model = operators()["LogisticRegression"](max_iter=rounds)
    [trial] = attempt(pool, TrialRequest(PipelineSpec((*catalog("binary")[1].steps[:-1], model))))
    assert trial.converged == (rounds > 1)
