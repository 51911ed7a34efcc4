import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from benchmarks.replay import agreement, report
from benchmarks.replay.blending import losses_with_each, weights_for
from benchmarks.replay.candidates import candidates_in, compositions_for
from benchmarks.replay.collect import recording_of, trials_of
from benchmarks.replay.policies import by_an_oracle, in_order
from benchmarks.replay.portfolio import mined
from benchmarks.replay.recording import Facts, Recording
from benchmarks.replay.runs import Curve, replay
from pipelore.executor.ensemble.blend import fit_blend
from pipelore.pipelines.catalog import REFERENCE, general
from pipelore.pipelines.registry import can_run
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.truth import Truth
from tests.samples import customers, task_of

ROWS = 3_000
PARTS = np.arange(ROWS) % 3
SECONDS = {"good": 3.0, "twin": 3.0, "other": 3.0, "poor": 0.3, "hung": 30.0}


def recorded(predictions, truth, seconds=SECONDS):
    facts = Facts(
        **dict.fromkeys(("task", "name", "family", "problem"), "made up"),
        rows=ROWS,
        folds=3,
        part_rows=(ROWS // 3,) * 3,
        pipelines=tuple(seconds)[: len(predictions)],
        seconds=seconds,
        screening_seconds=6.0,
    )
    losses = np.tile(np.arange(len(predictions)), (3, 1))
    return Recording.of(facts, predictions, truth, PARTS, losses)


@pytest.fixture(scope="module")
def made_up():
    """A good pipeline, its near twin, a worse one with errors of its own, and a poor one."""
    y, shared, own, noise = np.random.default_rng(0).normal(size=(4, ROWS))
    errors = np.array([shared, 1.01 * shared + 0.001 * noise, 1.2 * own, 3 * shared + noise])
    return y + errors, Truth(y)


def test_a_saved_recording_gives_the_loss_of_any_blend_and_tells_twins_apart(made_up, tmp_path):
    predictions, truth = made_up
    recorded(predictions, truth).save(tmp_path / "task.npz")
    gram = Recording.load(tmp_path / "task.npz").grams[1]
    errors = (predictions - truth.y)[:, PARTS == 1]
    weights = np.array([0.4, 0.1, 0.3, 0.2])
    assert weights @ gram @ weights == pytest.approx(np.mean((weights @ errors) ** 2), rel=1e-3)
    lead = np.mean(errors[1] ** 2 - errors[0] ** 2)
    assert gram[1, 1] - gram[0, 0] == pytest.approx(lead, rel=1e-2)


def test_some_of_a_recordings_pipelines_keep_their_overlap(made_up):
    whole = recorded(*made_up)
    part = whole.among({"twin", "poor", "hung"})
    assert (part.facts.pipelines, list(part.facts.seconds)) == (
        ("twin", "poor"),
        ["twin", "poor", "hung"],
    )
    assert part.grams == pytest.approx(whole.grams[:, 1::2, 1::2])
    assert part.losses.tolist() == [[1, 3]] * 3


def test_classes_have_the_brier_loss_under_their_weights():
    random = np.random.default_rng(0)
    truth = Truth(random.integers(3, size=ROWS), random.random(ROWS))
    predictions = random.dirichlet(np.ones(3), (2, ROWS))
    by_row = ((predictions.mean(axis=0) - np.eye(3)[truth.y]) ** 2).sum(axis=1)
    expected = truth[PARTS == 0].mean(by_row[PARTS == 0])
    assert recorded(predictions, truth).grams[0].mean() == pytest.approx(expected, rel=1e-3)


def test_its_blend_is_the_one_that_a_run_fits(made_up):
    predictions, truth = made_up
    gram, _, rows = recorded(predictions, truth).without(0)
    real = fit_blend(predictions[:, PARTS > 0], truth[PARTS > 0], METRICS["rmse"]).weights
    assert weights_for(gram, range(4), rows) == pytest.approx(real, abs=0.051)


def test_a_newcomer_is_worth_what_it_does_not_share():
    gram = np.array([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]])
    assert losses_with_each(gram, gram, np.array([1.0, 0, 0])).tolist() == [1, 1, 0.5]


def test_a_run_takes_the_recorded_seconds_and_sees_only_what_has_finished(made_up):
    seen = []

    def policy(progress):
        seen.append(list(progress.losses))
        return in_order(["good", "other", "hung", "twin"])(progress)

    curve = replay(recorded(*made_up), 0, policy, seconds=10)
    assert (curve.pipelines, curve.seconds) == (["good", "other"], [2.0, 3.0])
    assert seen == [[], [], ["good", "other"]]
    assert (curve.at(1.9), curve.seconds_to(0.8)) == (math.inf, 3.0)
    assert curve.at(10) == pytest.approx(1.44 / 2.44, rel=0.15)


def test_enriched_pipelines_wait_for_one_screening(made_up):
    both = ["good", "twin"]
    curve = replay(recorded(*made_up), 0, in_order(both), 60, enriched=both, workers=6)
    assert curve.seconds == [3.0, 4.0]


def test_an_extended_run_is_the_same_until_its_own_time_is_up(made_up):
    recording = recorded(*made_up)
    short, long = (replay(recording, 0, by_an_oracle(recording, 0), 3.5, until=t) for t in (0, 20))
    assert short.pipelines[:2] == ["good", "other"]
    assert long.pipelines[: len(short.pipelines)] == short.pipelines
    assert "twin" in set(long.pipelines) - set(short.pipelines)


def test_the_report_counts_seconds_until_the_portfolios_loss_after_a_minute(made_up):
    recording = recorded(*made_up)
    best = report.best_loss(recording)
    curves = {
        report.NETWORK: Curve([5, 20], [2 * best, best], []),
        report.PORTFOLIO: Curve([5, 40, 90], [3 * best, 1.5 * best, best], []),
        "Never": Curve([5], [2 * best], []),
    }
    lines = list(report.report(report.measures_of(recording, curves)))
    assert lines[2:5] == [
        "| Network | 20.0 | 0.50 (0.50 to 0.50) | 2.000 | 1.000 | 100% (100% to 100%) |",
        "| Fixed portfolio | 40.0 | 1.00 (1.00 to 1.00) | 3.000 | 1.500 | 0% (0% to 0%) |",
        "| Never | 120.0 | 3.00 (3.00 to 3.00) | 2.000 | 2.000 | 0% (0% to 0%) |",
    ]


def test_agreement_shows_a_replay_that_points_the_wrong_way():
    def runs(gain):
        losses = {10: (1.0, 1.0), 30: (1 - gain, 1 + gain)}
        return [
            {"system": system, "budget": budget, "real": real, "replayed": replayed}
            for system in ("pipelore", "pipelore_empty")
            for budget, (real, replayed) in losses.items()
        ]

    rows = [{"task": str(gain), "runs": runs(gain)} for gain in (0.1, 0.2, 0.3)]
    lines = list(islice(agreement.report(rows), 4))
    assert lines[3] == "| 30 s in place of 10 | 0.796 | 1.197 | -1.00 | 0 of 3 |"


def test_a_portfolio_prefers_a_complement_to_a_better_twin(made_up):
    assert mined([recorded(*made_up)], "good", cpu_seconds=20)[:2] == ["good", "other"]


def test_the_candidates_are_written_down_once(tmp_path, monkeypatch):
    first = candidates_in(tmp_path)
    assert {p.id for p in (*general("binary"), REFERENCE.enriched)} < {p.id for p in first}
    monkeypatch.setattr("benchmarks.replay.candidates.general", lambda problem: ())
    assert candidates_in(tmp_path) == first


def test_each_task_has_its_own_compositions_which_can_run():
    tasks = [replace(task_of(customers("binary")), name=name) for name in ("a", "a", "b")]
    first, again, other = (compositions_for(task) for task in tasks)
    assert first == again
    assert len({each.id for each in (*first, *other)}) > 20
    assert all(can_run(each, "binary") for each in first)


@pytest.mark.slow
def test_a_real_task_is_recorded_with_the_losses_of_its_trials(pool, monkeypatch):
    monkeypatch.setattr("benchmarks.replay.collect._SCREENING_SECONDS", 0.6)
    pipelines = [*general("regression")[:2], REFERENCE.enriched]
    task = task_of(customers("regression"))
    trials = trials_of(task, pipelines[1:], pipelines[:1], pool)
    recording = recording_of(task, "customers", trials)
    assert set(recording.facts.pipelines) == {each.id for each in pipelines}
    [screened] = [each for each in trials if each.screenings]
    assert 0 < recording.facts.screening_seconds == round(screened.screening_seconds, 3)
    squared = recording.grams.diagonal(axis1=1, axis2=2)
    assert np.sqrt(squared) == pytest.approx(recording.losses, rel=2e-3)

    # A real run is tested on the very rows of the recording's first part.
    exam, first = agreement.exam_of(task), trials[0]
    place = recording.facts.pipelines.index(first.pipeline.id)
    assert exam.loss(np.asarray(first.prediction)[: len(exam.test)]) == pytest.approx(
        squared[0, place], rel=2e-3
    )
