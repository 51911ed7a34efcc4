"""Encoding in real workers, with a made-up encoder whose time is known."""

import threading

import pytest

from pipelore.executor.trials.encoding import Encodings
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import TrialRequest
from pipelore.executor.workers.pool import WorkerPool
from pipelore.executor.workers.worker import _seconds_to_encode_a_row
from pipelore.features.training_rows import TrainingRows
from pipelore.pipelines.text_catalog import TEXT_OPENING
from pipelore.tasks.splits import split
from tests.executor.text_states import ON_SENTENCES, ONLY_TEXT, use_encoder

SPLITS = split(ONLY_TEXT, folds=1, seed=0)
TEXTS = ONLY_TEXT.features.review


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Workers that have no real weights, and the folder of their cache."""
    folder = tmp_path_factory.mktemp("elsewhere")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"PIPELORE_CACHE": folder, "HF_HOME": folder}.items():
            patch.setenv(name, str(value))
        patch.setenv("HF_HUB_OFFLINE", "1")
        workers = WorkerPool(2)
    with workers:
        yield workers, folder


@pytest.fixture
def attempt(pool, monkeypatch):
    workers, folder = pool
    monkeypatch.setenv("PIPELORE_CACHE", str(folder))
    (folder / "vectors.sqlite").unlink(missing_ok=True)

    def trials(*requests, stop=None):
        encodings, waiting, withdrawn = Encodings(ONLY_TEXT), iter(requests), []
        stop = stop or threading.Event()
        runner = TrialRunner(workers, ONLY_TEXT, SPLITS, "test", stop=stop, encodings=encodings)
        finished = list(runner.trials(lambda _: next(waiting, None), withdrawn.append))
        return finished, withdrawn, encodings

    return trials


def test_each_value_is_encoded_once_before_the_trials_that_need_it(attempt, monkeypatch):
    encoder = use_encoder(monkeypatch, 10, 1)
    encoder.fill_cache(TEXTS[:100])
    trials, _, [encoding] = attempt(*[TrialRequest(ON_SENTENCES)] * 2)
    assert (encoding.values, encoder.uncached(TEXTS)) == (TEXTS.nunique() - 100, [])
    assert encoding.seconds >= encoding.values / 1_000
    # The fits want the real weights. That they are missing says nothing of the pipeline.
    assert [(t.outcome.error, t.outcome.is_conclusive) for t in trials] == [("OSError", False)] * 2


def test_the_first_chunks_correct_the_forecast_and_can_end_it(attempt, monkeypatch):
    encoder = use_encoder(monkeypatch, 100, 20)
    forecasts = []

    def may_encode(seconds):
        forecasts.append(seconds)
        return len(forecasts) == 1

    trials, withdrawn, [encoding] = attempt(TrialRequest(ON_SENTENCES, may_encode=may_encode))
    assert (trials, withdrawn) == ([], [ON_SENTENCES.id])
    assert forecasts[0] == pytest.approx(0.1 * TEXTS.nunique())
    assert 0.02 * len(encoder.uncached(TEXTS)) <= forecasts[-1] < forecasts[0] / 2
    assert 0 < encoding.values == TEXTS.nunique() - len(encoder.uncached(TEXTS)) < 20


def test_a_stop_ends_the_encoding_and_leaves_no_trial(attempt, monkeypatch):
    use_encoder(monkeypatch, 100, 1e6)
    threading.Timer(0.3, (stop := threading.Event()).set).start()
    trials, withdrawn, [encoding] = attempt(TrialRequest(ON_SENTENCES), stop=stop)
    assert (trials, withdrawn, encoding.trouble, encoding.running) == ([], [], None, {})


def test_an_encoders_failure_is_not_the_pipelines(attempt, monkeypatch):
    use_encoder(monkeypatch, 10, fails=True)
    [trial], _, [encoding] = attempt(TrialRequest(ON_SENTENCES))
    assert encoding.trouble == "RuntimeError"
    assert (trial.outcome.status, trial.outcome.is_conclusive) == ("failed", False)
    assert "Encoding with" in trial.cause


def test_a_rows_latency_includes_encoding_it_although_it_is_cached(monkeypatch):
    use_encoder(monkeypatch, 1).fill_cache(TEXTS)
    use_encoder(monkeypatch, 1, real_milliseconds=30)
    rows = TrainingRows.of(ONLY_TEXT, None)
    assert _seconds_to_encode_a_row(ON_SENTENCES, rows) > 0.02
    assert _seconds_to_encode_a_row(TEXT_OPENING, rows) == 0
