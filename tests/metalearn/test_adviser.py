"""The packaged ONNX file, with weights set by hand, on graphs that can be checked by eye."""

import numpy as np
import pytest
from msgspec import structs

from pipelore.kg.records import Batch, Weights
from pipelore.kg.starter import starter_model
from pipelore.metalearn import adviser as adviser_module
from pipelore.metalearn.adviser import Adviser, Knowledge
from pipelore.metalearn.inference import PROMOTED, current_version
from pipelore.metalearn.memory import recall
from pipelore.metalearn.neighbourhood import OTHER_LINK_FEATURES
from pipelore.pipelines.models import lightgbm, linear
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


def adviser(store, batch=None, size=3.0, family="new", pipelines=PIPELINES, patterns=(), **weights):
    store.write(batch or solved(LOSSES, PROFILES))
    task = task_record("new", {"size": size, "log_columns": 2.3}, patterns=patterns)
    return Adviser(
        Knowledge(recall(store).experiences, pipelines, version(**weights)), task, family
    )


def best(advice):
    return max(advice.worth, key=advice.worth.get)


def test_uniform_attention_is_the_greedy_portfolio(store):
    uniform = adviser(store)
    assert uniform.advise({}).worth == pytest.approx(
        {A: 2 / 3, B: 0.6, C: 1 / 3, D: 0, E: 1 / 6}, abs=0.003
    )
    assert best(uniform.advise({}, planned=[A])) == C


def test_attention_follows_the_profile_and_is_the_evidence(store):
    near = adviser(store, distance=STRONG)
    advice = near.advise({})
    [cited] = near.evidence(advice, best(advice))
    assert best(advice) == C
    assert (cited.task, cited.weight, cited.rank, cited.compared) == ("odd", 1.0, 1, 5)


def test_the_parts_of_the_evidence_add_up_to_the_worth(store):
    near = adviser(store, distance=0.0)
    advice = near.advise({A: 1.0})
    sums = {id: near.support(advice, id).sum() for id in PIPELINES}
    assert sums == pytest.approx(advice.worth, abs=1e-4)


@pytest.mark.parametrize(("losses", "next_pick"), [({B: 5.5, E: 10}, A), ({B: 10, E: 7.5}, C)])
def test_measured_trials_decide_the_next_pick(store, losses, next_pick):
    assert best(adviser(store, disagreement=STRONG).advise(losses)) == next_pick


def test_a_family_shares_one_vote(store):
    batch = solved(LOSSES, PROFILES)
    batch.tables[1] = structs.replace(batch.tables[1], family="one")
    worth = adviser(store, batch).advise({}).worth
    assert (worth[A], worth[C]) == pytest.approx((0.5, 0.5), abs=0.003)


def test_an_earlier_visit_is_heard_however_far_its_profile(store):
    returning = adviser(store, size=0.0, family="odd", distance=STRONG)
    assert returning.advise({}).worth[C] == pytest.approx(0.75, abs=0.003)


def test_an_unmeasured_pair_is_absent_and_not_a_loss(store):
    batch = solved({"one": [1.0, 2.0, 2.0], "two": [None, 1.0, 2.0]})
    assert adviser(store, batch).advise({}).worth[A] == pytest.approx(1, abs=0.003)


def test_a_pipeline_that_nobody_tried_is_judged_by_its_kin(store):
    new_trees, new_linear = PipelineSpec((lightgbm(leaves=7),)), PipelineSpec((linear(),))
    pipelines = PIPELINES | {new_trees.id: new_trees, new_linear.id: new_linear}
    batch = solved({"one": [1.0, 2.0, 2.0, 2.0, 2.0]})
    worth = adviser(store, batch, pipelines=pipelines).advise({}).worth
    assert worth[new_trees.id] > 0.9
    assert worth[new_linear.id] < 0.1


def test_a_pipeline_that_fails_on_half_the_tasks_is_worth_half(store):
    batch = solved({"one": [1.0, 2.0, 2.0], "two": [None, 1.0, 2.0]})
    batch.outcomes.append(outcome("two", A, 1, status="out_of_memory", scores={}))
    advice = adviser(store, batch).advise({})
    assert (advice.failure[A], advice.failure[B]) == pytest.approx((0.5, 0), abs=0.003)
    assert advice.worth[A] == pytest.approx(0.5, abs=0.003)


def test_a_pipeline_that_was_slow_on_a_similar_task_is_expected_to_be_slow(store):
    batch = solved(LOSSES, {n: profile | {"log_columns": 2.3} for n, profile in PROFILES.items()})
    batch.outcomes = [
        structs.replace(each, fit_seconds=60.0) if each.key[:2] == ("odd", A) else each
        for each in batch.outcomes
    ]
    seconds = adviser(store, batch, distance=STRONG).expected_seconds(PROTOCOL)
    assert (seconds[A], seconds[B]) == pytest.approx((60, 3), rel=0.01)


def test_a_shared_pattern_draws_attention(store):
    batch = solved(LOSSES)
    batch.tasks[2] = structs.replace(batch.tasks[2], patterns=("wide",))
    assert best(adviser(store, batch, patterns=("wide",), affinity=STRONG).advise({})) == C
    assert best(adviser(store, batch, patterns=("noisy",), affinity=STRONG).advise({})) == A


def test_the_neighbourhood_is_bounded(store, monkeypatch):
    monkeypatch.setattr(adviser_module, "MOST_NEIGHBOURS", 1)
    bounded = adviser(store, distance=0.0)
    assert (bounded.neighbours, best(bounded.advise({}))) == (1, C)


def test_with_no_past_the_order_is_the_default(store):
    empty = adviser(store, Batch())
    advice = empty.advise({})
    assert sorted(PIPELINES, key=advice.worth.get, reverse=True) == list(PIPELINES)
    assert (empty.neighbours, empty.evidence(advice, A)) == (0, ())


def test_a_graphs_promoted_version_is_used_if_it_can_run(store):
    future = structs.replace(version(), id="future", architecture="attention-99")
    store.write(Batch(model_versions=[version(), future], settings={PROMOTED: "by hand"}))
    assert current_version(store).id == "by hand"
    store.write(Batch(settings={PROMOTED: "future"}))
    assert current_version(store) == starter_model()
