import random

import numpy as np
import pytest
from msgspec import structs

from pipelore.kg.pipeline_records import pipeline_record
from pipelore.kg.records import Batch
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for
from pipelore.metalearn.recommend.tree_search import TreeSearchInput, compose
from pipelore.pipelines.catalog import catalog, shipped
from pipelore.pipelines.operators.models import lightgbm, svm
from pipelore.pipelines.registry import algorithm_of, algorithms, can_run
from pipelore.pipelines.search_space import Grammar, sketch_of
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import PROTOCOL, customers, outcome, solved, task_of

CATALOG = catalog("regression")
GRAMMAR = Grammar("regression", ["numeric", "categorical"], False, algorithms())


def favouring(algorithm):
    return lambda pipeline: 0.1 if algorithm_of(pipeline) == algorithm else 0.9


def indifferent(pipeline):
    return 0.5


def composed(value=indifferent, loss=indifferent, cost=lambda _: 1.0, count=1, seed=0):
    search_input = TreeSearchInput(
        grammar=GRAMMAR,
        expected=[(each, value(each)) for each in CATALOG],
        measured=[(each, loss(each) + place / 1e3) for place, each in enumerate(CATALOG[:20])],
        predict_regret=lambda pipelines: np.array(list(map(value, pipelines))),
        is_wanted=lambda pipeline: pipeline.id not in shipped(),
        cost_of=lambda pipeline: cost(pipeline) ** 3,
    )
    return compose(search_input, count, random.Random(seed))


def test_it_composes_new_pipelines_of_different_models_that_can_run():
    found = composed(count=4)
    assert len({each.steps[-1].operator for each in found if each.id not in shipped()}) == 4
    assert all(can_run(each, "regression") for each in found)


@pytest.mark.parametrize("algorithm", ["mlp", "extra_trees"])
@pytest.mark.parametrize("source", ["value", "loss", "cost"])
def test_the_network_the_trials_and_the_cost_each_steer_it(source, algorithm):
    [pipeline] = composed(**{source: favouring(algorithm)})
    assert algorithm_of(pipeline) == algorithm


def test_it_finds_a_step_that_the_trials_reward():
    def loss(pipeline):
        return 1.0 - 0.3 * any(step.operator == "frequencies" for step in pipeline.steps)

    measured = [(each, loss(each)) for each in CATALOG[:12]]
    for seed in range(3):
        tried = GRAMMAR.pipeline_of(sketch_of(CATALOG[seed]) | {"derive": "frequencies"})
        measured.append((tried, loss(tried)))
    search_input = TreeSearchInput(
        grammar=GRAMMAR,
        expected=[(each, 0.5) for each in CATALOG],
        measured=measured,
        predict_regret=lambda pipelines: np.full(len(pipelines), 0.5),
        is_wanted=lambda pipeline: all(pipeline != each for each, _ in measured),
        cost_of=lambda _: 1.0,
    )
    assert list(map(loss, compose(search_input, 2, random.Random(0)))) == [0.7, 0.7]


def context_of(store):
    return context_for(
        KnowledgeCache(store), task_of(customers("regression")), PROTOCOL, Restrictions()
    )


def test_the_network_values_a_pipeline_that_no_task_has_tried(store):
    regrets = list(map(favouring("kernel"), CATALOG))
    store.write(solved({f"task {number}": regrets for number in range(4)}))
    novel = [PipelineSpec((svm(c=77),)), PipelineSpec((lightgbm(leaves=77),))]
    kernel, trees = context_of(store).recommender.regret_predictor({})(novel)
    assert kernel < 0.3 < 0.7 < trees


def test_a_discovery_is_recommended_for_later_tasks_and_a_composed_loser_is_not_offered(store):
    winner, loser = (PipelineSpec((lightgbm(leaves=leaves),)) for leaves in (77, 78))
    store.write(solved({"task": [2.0, 2.1, 2.2, 2.3]}))
    losses = {winner.id: 1.0, loser.id: 3.0}
    outcomes = [
        structs.replace(outcome("task", id, loss), source="run") for id, loss in losses.items()
    ]
    store.write(Batch(pipelines=list(map(pipeline_record, [winner, loser])), outcomes=outcomes))
    task_context = context_of(store)
    assert task_context.recommend(1, seed=0)[0].pipeline == winner.id
    assert loser.id not in task_context.candidates
