"""The packaged ONNX file, with weights set by hand, on graphs that can be checked by eye."""

import numpy as np
import pytest
from msgspec import structs

from pipelore.kg.records import Batch, Weights
from pipelore.kg.starter import starter_model
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.gnn.inference import PROMOTED, current_version
from pipelore.metalearn.gnn.neighbourhood import OTHER_LINK_FEATURES
from pipelore.metalearn.recommend import recommender as recommender_module
from pipelore.metalearn.recommend.evidence import evidence_for
from pipelore.metalearn.recommend.recommender import Recommender
from pipelore.metalearn.recommend.recommender_data import RecommenderData
from pipelore.pipelines.operators.models import lightgbm, linear
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import PROTOCOL, outcome, regression_pipelines, solved, task_record

PIPELINES = regression_pipelines(5)
A, B, C, D, E = PIPELINES
OFF, STRONG = -30.0, 6.0

LOSSES = {
    #       A    B    C    D    E
    "one": [1.0, 1.1, 2.0, 2.0, 2.0],
    "two": [1.0, 1.1, 2.0, 2.0, 2.0],
    "odd": [2.0, 2.0, 1.0, 2.0, 1.5],
}
PROFILES = {"one": {"size": 0.0}, "two": {"size": 0.1}, "odd": {"size": 3.0}}


def version(distance=OFF, disagreement=OFF, affinity=OFF):
    def weights(values):
        array = np.asarray(values, dtype=float)
        return Weights(shape=array.shape, values=tuple(array.ravel().tolist()))

    by_link = [distance, *[disagreement] * 3, *[OFF] * (OTHER_LINK_FEATURES - 3), affinity]
    chosen = {
        "spreads": weights([1.0]),
        "attend.distance": weights(np.tile(by_link, (5, 1)).T),
        "attend.twin_share": weights([0.0] * 5),
        "log_prior_weight": weights([-12.0] * 5),
    }
    packaged = starter_model()
    return structs.replace(
        packaged, id="by hand", profile_fields=("size",), weights=packaged.weights | chosen
    )


def recommender(
    store, batch=None, size=3.0, family="new", pipelines=PIPELINES, patterns=(), **weights
):
    store.write(batch or solved(LOSSES, PROFILES))
    task = task_record("new", {"size": size, "log_columns": 2.3}, patterns=patterns)
    return Recommender(
        RecommenderData(cached_results(store).past_results, pipelines, version(**weights)),
        task,
        family,
    )


def best(predicted):
    return max(predicted.expected_improvement, key=predicted.expected_improvement.get)


def test_uniform_attention_is_the_greedy_portfolio(store):
    uniform = recommender(store)
    assert uniform.score({}).expected_improvement == pytest.approx(
        {A: 2 / 3, B: 0.6, C: 1 / 3, D: 0, E: 1 / 6}, abs=0.003
    )
    assert best(uniform.score({}, planned=[A])) == C


def test_attention_follows_the_profile_and_is_the_evidence(store):
    near = recommender(store, distance=STRONG)
    predicted = near.score({})
    [cited] = evidence_for(near, predicted, best(predicted))
    assert best(predicted) == C
    assert (cited.task, cited.weight, cited.rank, cited.compared) == ("odd", 1.0, 1, 5)


def test_the_evidence_adds_up_to_the_expected_improvement(store):
    near = recommender(store, distance=0.0)
    predicted = near.score({A: 1.0})
    sums = {id: near.support(predicted, id).sum() for id in PIPELINES}
    assert sums == pytest.approx(predicted.expected_improvement, abs=1e-4)


@pytest.mark.parametrize(("losses", "next_pick"), [({B: 5.5, E: 10}, A), ({B: 10, E: 7.5}, C)])
def test_measured_trials_decide_the_next_pick(store, losses, next_pick):
    assert best(recommender(store, disagreement=STRONG).score(losses)) == next_pick


def test_a_family_shares_one_vote(store):
    batch = solved(LOSSES, PROFILES)
    batch.tables[1] = structs.replace(batch.tables[1], family="one")
    expected_improvement = recommender(store, batch).score({}).expected_improvement
    assert (expected_improvement[A], expected_improvement[C]) == pytest.approx(
        (0.5, 0.5), abs=0.003
    )


def test_an_earlier_run_on_the_same_target_counts_whatever_its_profile(store):
    returning = recommender(store, size=0.0, family="odd", distance=STRONG)
    assert returning.score({}).expected_improvement[C] == pytest.approx(0.75, abs=0.003)


def test_an_unmeasured_pair_is_absent_and_not_a_loss(store):
    batch = solved({"one": [1.0, 2.0, 2.0], "two": [None, 1.0, 2.0]})
    assert recommender(store, batch).score({}).expected_improvement[A] == pytest.approx(
        1, abs=0.003
    )


def test_an_untried_pipeline_is_scored_by_similar_pipelines(store):
    new_trees, new_linear = PipelineSpec((lightgbm(leaves=7),)), PipelineSpec((linear(),))
    pipelines = PIPELINES | {new_trees.id: new_trees, new_linear.id: new_linear}
    batch = solved({"one": [1.0, 2.0, 2.0, 2.0, 2.0]})
    expected_improvement = (
        recommender(store, batch, pipelines=pipelines).score({}).expected_improvement
    )
    assert expected_improvement[new_trees.id] > 0.9
    assert expected_improvement[new_linear.id] < 0.1


def test_failing_on_half_the_tasks_halves_the_expected_improvement(store):
    batch = solved({"one": [1.0, 2.0, 2.0], "two": [None, 1.0, 2.0]})
    batch.outcomes.append(outcome("two", A, 1, status="out_of_memory", scores={}))
    predicted = recommender(store, batch).score({})
    assert (predicted.failure[A], predicted.failure[B]) == pytest.approx((0.5, 0), abs=0.003)
    assert predicted.expected_improvement[A] == pytest.approx(0.5, abs=0.003)


def test_a_pipeline_that_was_slow_on_a_similar_task_is_expected_to_be_slow(store):
    batch = solved(LOSSES, {n: profile | {"log_columns": 2.3} for n, profile in PROFILES.items()})
    batch.outcomes = [
        structs.replace(each, fit_seconds=60.0) if each.key[:2] == ("odd", A) else each
        for each in batch.outcomes
    ]
    seconds = recommender(store, batch, distance=STRONG).expected_seconds(PROTOCOL)
    assert (seconds[A], seconds[B]) == pytest.approx((60, 3), rel=0.01)


def test_a_shared_pattern_draws_attention(store):
    batch = solved(LOSSES)
    batch.tasks[2] = structs.replace(batch.tasks[2], patterns=("wide",))
    assert best(recommender(store, batch, patterns=("wide",), affinity=STRONG).score({})) == C
    assert best(recommender(store, batch, patterns=("noisy",), affinity=STRONG).score({})) == A


def test_the_neighbourhood_is_bounded(store, monkeypatch):
    monkeypatch.setattr(recommender_module, "MOST_NEIGHBOURS", 1)
    bounded = recommender(store, distance=0.0)
    assert (bounded.neighbours, best(bounded.score({}))) == (1, C)


def test_with_no_past_the_order_is_the_default(store):
    empty = recommender(store, Batch())
    predicted = empty.score({})
    assert sorted(PIPELINES, key=predicted.expected_improvement.get, reverse=True) == list(
        PIPELINES
    )
    assert (empty.neighbours, evidence_for(empty, predicted, A)) == (0, ())


def test_a_graphs_promoted_version_is_used_if_it_can_run(store):
    future = structs.replace(version(), id="future", architecture="attention-99")
    store.write(Batch(model_versions=[version(), future], settings={PROMOTED: "by hand"}))
    assert current_version(store).id == "by hand"
    store.write(Batch(settings={PROMOTED: "future"}))
    assert current_version(store) == starter_model()
