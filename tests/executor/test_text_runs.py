"""Real runs on tables with text, with the sentence encoder and without its weights."""

import json
import time

import pytest

from pipelore.encoders.weights import HubUnreachableError, Weights
from pipelore.executor.downloads import with_weights
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.run import execute
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.recommended import RecommendedSampler
from pipelore.executor.workers.pool import WorkerPool
from pipelore.ingest.solver import Solver
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.registry import required_kinds
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.text_catalog import TEXT_OPENING
from tests.encoders.hub import run_elsewhere
from tests.executor.states import TASK
from tests.executor.text_states import ON_SENTENCES, ONLY_TEXT, REAL_ENCODER, use_encoder
from tests.reviews import reviews
from tests.samples import task_of

SHORT = task_of(reviews("regression", 90)[["review", "y"]])


@pytest.fixture
def own_pool():
    """Workers that share this test's cache of encoded values."""
    REAL_ENCODER.weights.make_ready()
    with WorkerPool(2) as workers:
        yield workers


@pytest.fixture
def asked_for(monkeypatch):
    """The weights that were asked for, on a machine that has none and no network."""
    asked = []

    def fail(weights, announce):
        asked.append(weights.title)
        raise HubUnreachableError("The Hub cannot be reached.")

    monkeypatch.setattr(Weights, "make_ready", fail)
    return asked


@pytest.mark.slow
def test_an_encoders_cost_and_gain_reach_the_graph_and_the_cache_is_reused(store, own_pool):
    def run(**options):
        return execute(plan_run(SHORT, RunOptions(**options)), store, own_pool, time.monotonic())

    first = run(trials=2)
    assert list(first.main.state.started) == [TEXT_OPENING.id, ON_SENTENCES.id]
    [timed] = store.tasks()[0].encodings
    assert (timed.encoder, timed.values) == (REAL_ENCODER.name, SHORT.features.review.nunique())
    assert timed.seconds > 0
    assert timed.gain is not None
    assert any(line.startswith(f"Encoded {timed.values} texts") for line in first.record.decisions)

    again = run(trials=1, pipelines=[ON_SENTENCES.id], max_latency=10_000)
    assert any(line.startswith("The cache had every text") for line in again.record.decisions)
    assert again.record.libraries.keys() & {"onnxruntime", "tokenizers", "pillow"} == {
        "onnxruntime",
        "tokenizers",
    }
    assert store.tasks()[0].encodings == (timed,)


@pytest.mark.slow
def test_a_winner_without_its_weights_is_not_said_to_have_lost_or_been_refitted(run, monkeypatch):
    monkeypatch.setattr(TaskContext, "first_recommended", ON_SENTENCES.id)
    monkeypatch.setattr(RecommendedSampler, "propose", lambda *_: [Candidate(ON_SENTENCES, 1)])
    run(SHORT, trials=1)
    monkeypatch.setattr(RecommendedSampler, "propose", lambda *_: [Candidate(TEXT_OPENING, 1)])
    use_encoder(monkeypatch, 1, are_here=False)
    decisions = " ".join(run(SHORT, trials=1).record.decisions)
    assert "None could be used again" in decisions
    assert f"{ON_SENTENCES.id}, was not tried: its encoder was not used" in decisions


@pytest.mark.slow
def test_solving_puts_text_pipelines_first_and_records_the_encoder(store, own_pool):
    solver = Solver(store=store, pool=own_pool, source="test", budget=15)
    outcomes = solver.solve(SHORT, solver.splits_for(SHORT))
    specs = {each.id: PipelineSpec(each.steps) for each in store.pipelines()}
    tried = [specs[each.pipeline] for each in outcomes]
    assert {TEXT_OPENING.id, ON_SENTENCES.id} <= specs.keys()
    assert 1 <= sum(not required_kinds(each) for each in tried) <= 8
    assert all(each.status == "complete" for each in outcomes if encoders_of(specs[each.pipeline]))
    assert [each.encoder for each in store.tasks()[0].encodings] == [REAL_ENCODER.name]


@pytest.mark.parametrize(
    ("task", "options", "is_asked"),
    [
        (ONLY_TEXT, {"budget": 300}, True),
        (ONLY_TEXT, {"trials": 5}, True),
        (ONLY_TEXT, {"budget": 10}, False),
        (ONLY_TEXT, {"trials": 5, "restrictions": Restrictions(only="mlp")}, False),
        (ONLY_TEXT, {"pipelines": [TEXT_OPENING.id]}, False),
        (TASK, {"budget": 300}, False),
    ],
)
def test_only_weights_that_a_run_may_use_are_fetched(
    store, monkeypatch, asked_for, task, options, is_asked
):
    use_encoder(monkeypatch, 200, are_here=False)
    plan, seconds = with_weights(plan_run(task, RunOptions(**options)), store, 2, print)
    assert (len(asked_for), len(plan.notices), seconds > 0) == (is_asked, is_asked, is_asked)


def test_a_named_pipeline_cannot_do_without_its_weights(store, monkeypatch, asked_for):
    use_encoder(monkeypatch, 1, are_here=False)
    with pytest.raises(HubUnreachableError):
        with_weights(plan_run(ONLY_TEXT, RunOptions(pipelines=[ON_SENTENCES.id])), store, 2, print)


@pytest.mark.slow
def test_without_weights_a_run_reads_ngrams_says_so_and_blames_no_pipeline(tmp_path):
    reviews(rows=90)[["review", "y"]].to_csv(tmp_path / "reviews.csv", index=False)
    arguments = ["run", "reviews.csv", "--target", "y", "--trials", "2", "--no-starter", "--json"]
    document = json.loads(run_elsewhere(tmp_path, "-m", "pipelore", *arguments))
    assert any("Text is read as n-grams instead." in each for each in document["notices"])
    assert [each["status"] for each in document["trials"]] == ["complete"] * 2
    assert any("weights are not on this machine" in each for each in document["decisions"])
