import os
import signal
from contextlib import nullcontext

import pytest

import pipelore
from pipelore.progress import LoggedProgress
from tests.solving.samples import agreement, competition


@pytest.fixture(autouse=True)
def _warm_workers(monkeypatch, pool):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))


def test_a_dry_run_names_the_arguments_of_python(tmp_path, capsys):
    competition(tmp_path / "renewals", "the Dice coefficient")
    read = pipelore.solve(tmp_path / "renewals", out=tmp_path / "out", dry_run=True, verbose=1)
    assert (read.metric, read.targets, read.id, read.submission) == (None, ["y"], "id", None)
    [doubt] = [each for each in read.reasons if each.point == "metric"]
    assert doubt.is_doubt
    assert "--metric" not in doubt.reason
    assert doubt.reason in capsys.readouterr().out
    assert not (tmp_path / "out").exists()
    assert pipelore.solve(tmp_path / "renewals", dry_run=True, metric="f1").metric == "f1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train": [[1, 2]]}, "train must be a path"),
        ({"target": [3]}, "target must be a name"),
        ({"metric": len}, "metric must be a name"),
        ({"budget": "long"}, "budget must be a number"),
        ({"target": "z"}, "no column 'z'"),
    ],
)
def test_a_wrong_argument_is_named(tmp_path, arguments, message):
    competition(tmp_path / "renewals")
    with pytest.raises(pipelore.PipeloreError, match=message):
        pipelore.solve(tmp_path / "renewals", out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_ctrl_c_ends_with_the_best_submission_so_far(tmp_path, monkeypatch, request):
    # A shell starts a background job with this signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    answers, so_far = competition(tmp_path / "costs", "RMSE", is_several=True), []

    def interrupt(listener, row):
        if not so_far:
            so_far.append(agreement(tmp_path / "out" / "submission.csv", answers))
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(LoggedProgress, "on_trial", interrupt)
    with pytest.warns(UserWarning, match="was interrupted"):
        solved = pipelore.solve(tmp_path / "costs", budget=600, out=tmp_path / "out", starter=False)
    assert (solved.status, solved.metric, solved.targets) == ("stopped", "rmse", ["y", "cost"])
    assert agreement(solved.submission, answers) > 0.8
    assert so_far[0] > 0.8
    assert (solved.model / "model.json").exists()
