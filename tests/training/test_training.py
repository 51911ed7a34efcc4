import numpy as np
import pytest
import torch

from pipelore.errors import PipeloreError
from pipelore.kg.records import Batch
from pipelore.metalearn.data.meta_dataset import read_meta_dataset
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.gnn.episodes import Episodes
from pipelore.metalearn.gnn.export import example_inputs
from pipelore.metalearn.gnn.inference import Scorer
from pipelore.metalearn.gnn.network import RecommenderNetwork, averaged
from pipelore.metalearn.gnn.training import as_tensors, train, version_of
from pipelore.metalearn.recommend.recommender import Recommender
from pipelore.metalearn.recommend.recommender_data import RecommenderData
from pipelore.pipelines.catalog import specialised
from tests.samples import regression_pipelines, solved, task_record, text_tasks, two_worlds

PIPELINES = regression_pipelines(12)


@pytest.mark.parametrize(
    "sizes",
    [
        {"past": 40, "new": 3, "pipelines": 30, "fields": 5},
        {"past": 1, "new": 1, "pipelines": 4, "fields": 1},
    ],
)
@pytest.mark.parametrize("heads", [4, 16])  # the first release's versions have four
def test_the_packaged_onnx_file_agrees_with_the_network(sizes, heads):
    torch.manual_seed(0)
    network = RecommenderNetwork(sizes["fields"], heads).requires_grad_(False)
    for parameter in network.parameters():
        parameter += torch.randn_like(parameter)
    inputs = example_inputs(**sizes)
    fields = [f"field {number}" for number in range(sizes["fields"])]
    scorer = Scorer(version_of(network, np.ones(len(fields)), fields, ()))
    for served, trained in zip(scorer(inputs), network(**as_tensors(inputs)), strict=True):
        np.testing.assert_allclose(served, trained, rtol=1e-3, atol=1e-4)


def test_averaged_networks_predict_the_mean_of_their_predictions():
    torch.manual_seed(0)
    networks = [RecommenderNetwork(5).requires_grad_(False) for _ in range(3)]
    for network in networks:
        for own in network.head_logits, network.log_prior_weight, network.attend.twin_share:
            own += torch.randn_like(own)
    inputs = as_tensors(example_inputs(past=40, new=3, pipelines=30, fields=5))
    together = averaged(networks).requires_grad_(False)(**inputs)
    alone = [network(**inputs) for network in networks]
    for output in range(3):  # regret, gain and failure
        mean = np.mean([each[output].numpy() for each in alone], axis=0)
        np.testing.assert_allclose(together[output], mean, atol=1e-5)


def test_training_finds_the_informative_profile_field(store):
    store.write(two_worlds())
    version = train(*read_meta_dataset(store)[:2], steps=60)
    store.write(Batch(model_versions=[version]))
    [stored] = store.model_versions()

    weights = dict(zip(stored.profile_fields, Scorer(stored).field_weights(), strict=True))
    assert weights["probe_telling"] > 5 * weights["idle"]
    for is_high, winner in enumerate(list(PIPELINES)[:2]):
        task = task_record("new", {"probe_telling": is_high, "idle": 0.0, "log_columns": 2.3})
        recommender = Recommender(
            RecommenderData(cached_results(store).past_results, PIPELINES, stored), task, "new"
        )
        expected_improvement = recommender.score({}).expected_improvement
        assert expected_improvement.pop(winner) > 0.7 > 0.3 > max(expected_improvement.values())


def test_a_few_text_tasks_teach_the_network_what_tells_them_apart(store):
    winners, latin = specialised("regression", {"text"})[2:4], [0, 1] * 5
    store.write(two_worlds(tasks=200))
    store.write(text_tasks([winners[n] for n in latin], [{"text_latin": n} for n in latin]))
    meta_tasks, pipelines, _ = read_meta_dataset(store)
    data = RecommenderData(
        cached_results(store).past_results, pipelines, train(meta_tasks, pipelines, steps=60)
    )
    for is_latin, winner in enumerate(winners):
        profile = {"share_text": 1.0, "log_columns": 0.0, "text_latin": is_latin}
        task = task_record("new", profile, features={"review": "text"})
        expected_improvement = Recommender(data, task, "new").score({}).expected_improvement
        assert expected_improvement.pop(winner.id) > 2 * max(expected_improvement.values())


def test_an_episode_never_sees_the_folds_that_it_must_predict(store):
    # The first fold and the others disagree about the winner, and each task is like no other.
    first_wins_first_fold = [[1, 3, 3], [2, 1, 1], [3, 2, 2]]
    names = [f"task {number}" for number in range(8)]
    profiles = {name: {"place": float(place)} for place, name in enumerate(names)}
    store.write(solved(dict.fromkeys(names, first_wins_first_fold), profiles))
    episodes, random, twins = Episodes(*read_meta_dataset(store)[:2]), np.random.default_rng(0), 0
    for _ in range(10):
        batch = episodes.draw(random)
        assert np.nanmax(batch.regrets[episodes.pipelines.index(list(PIPELINES.values())[1])]) == 0
        is_winner = (batch.inputs["outcomes"][0] == 0) & (batch.inputs["is_known"][0] == 1)
        for twin in np.flatnonzero(batch.inputs["is_twin"].any(axis=1)):
            winners = np.flatnonzero(is_winner[twin])
            assert {episodes.pipelines[each].id for each in winners} <= {next(iter(PIPELINES))}
            twins += 1
    assert twins


def test_too_few_families_are_refused(store):
    store.write(two_worlds(tasks=3))
    with pytest.raises(PipeloreError, match=r"5 families or more.* there are 3"):
        train(*read_meta_dataset(store)[:2])
