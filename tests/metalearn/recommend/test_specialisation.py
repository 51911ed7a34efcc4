"""Recommendations for tables with text, in graphs where most tasks have none."""

import numpy as np
import pytest
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store
from pipelore.kg.records import EncodingRecord
from pipelore.metalearn.recommend.candidates import Restrictions, named
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.specialisation import CLEAR_CHANCE, specialised_chance
from pipelore.metalearn.recommend.task_context import context_for
from pipelore.pipelines.catalog import catalog, specialised
from pipelore.pipelines.registry import algorithm_of, required_kinds
from pipelore.pipelines.text_catalog import TEXT_OPENING
from tests.executor.states import TASK
from tests.executor.text_states import IDLE_TEXT, MIXED, ON_SENTENCES, ONLY_TEXT, use_encoder
from tests.samples import PROTOCOL, solved, text_tasks

FOR_TEXT = specialised("regression", {"text"})
GENERAL = catalog("regression")


def context(store, task):
    return context_for(KnowledgeCache(store), task, PROTOCOL, Restrictions(), checks_data=False)


def plain_tasks(count=60):
    """The third general pipeline wins on all of them."""
    random = np.random.default_rng(0)
    losses = 2 + 0.1 * random.random((count, 30)) - np.eye(30)[2]
    return solved({f"plain {number}": list(row) for number, row in enumerate(losses)})


def improvements(store, task):
    return context(store, task).recommender.score({}).expected_improvement


def test_only_a_table_with_text_is_offered_text_pipelines(store):
    store.write(text_tasks([FOR_TEXT[0]] * 3))
    assert context(store, TASK).candidates == [each.id for each in GENERAL]
    assert context(store, ONLY_TEXT).candidates == [each.id for each in (*FOR_TEXT, *GENERAL)]
    with pytest.raises(PipeloreError, match="needs a column of the kind 'text'"):
        named([TEXT_OPENING.id], TASK, {}, store)


@pytest.mark.parametrize("has_plain_tasks", [False, True])
def test_the_first_recommendation_follows_the_probes(store, has_plain_tasks):
    if has_plain_tasks:
        store.write(plain_tasks())
    alone, mixed, idle = (
        (made := context(store, task)).pipelines[made.first_recommended]
        for task in (ONLY_TEXT, MIXED, IDLE_TEXT)
    )
    assert alone == TEXT_OPENING
    assert (required_kinds(mixed), algorithm_of(mixed)) == ({"text"}, "lightgbm")
    assert idle == GENERAL[2 if has_plain_tasks else 0]


def test_a_few_text_tasks_among_many_decide_and_are_the_evidence(store):
    store.write(plain_tasks())
    store.write(text_tasks([FOR_TEXT[-1]] * 4))
    [first] = context(store, ONLY_TEXT).recommend(1, 0)
    assert first.pipeline == FOR_TEXT[-1].id
    assert {each.name.split()[0] for each in first.evidence} == {"text"}


def test_hopeless_general_pipelines_do_not_make_the_others_look_alike(store):
    batch = text_tasks([FOR_TEXT[-1]] * 4)
    hopeless = {"rmse": (100.0,) * 3}
    batch.outcomes[:16] = [structs.replace(each, scores=hopeless) for each in batch.outcomes[:16]]
    store.write(batch)
    regrets = context(store, ONLY_TEXT).recommender.score({}).regret
    assert regrets[TEXT_OPENING.id] - regrets[FOR_TEXT[-1].id] > 0.5


def test_plain_and_text_tasks_do_not_sway_each_others_pipelines(store, tmp_path):
    store.write(text_tasks(FOR_TEXT[:3]))
    for_text = improvements(store, ONLY_TEXT)
    store.write(plain_tasks())
    with open_store(tmp_path / "plain.db") as other:
        other.write(plain_tasks())
        assert improvements(store, TASK) == pytest.approx(improvements(other, TASK))
    among_many = improvements(store, ONLY_TEXT)
    for each in FOR_TEXT:
        assert among_many[each.id] == pytest.approx(for_text[each.id], abs=0.01)


def test_trials_correct_the_probe():
    weak = {"share_text": 0.1, "probe_text_gain": 0.0}
    assert specialised_chance(weak, -0.1) < specialised_chance(weak) < 0.5
    assert specialised_chance(weak, 0.1) > 0.5
    strong = {"share_text": 0.1, "probe_text_gain": 0.3}
    assert specialised_chance(strong) >= CLEAR_CHANCE > specialised_chance(strong, -0.1)
    assert specialised_chance(strong | {"probe_trees": -0.5}, 0.5) < CLEAR_CHANCE


def test_expected_seconds_include_the_encoding_that_is_left(store, monkeypatch):
    def expected():
        listed = context(store, ONLY_TEXT).recommend(len(FOR_TEXT), 0)
        return next(each.expected_seconds for each in listed if each.pipeline == ON_SENTENCES.id)

    encoder, values = use_encoder(monkeypatch, 1_000), ONLY_TEXT.features.review.nunique()
    assert expected() == pytest.approx(values, rel=0.05)
    batch, slow = (
        text_tasks(FOR_TEXT[:3]),
        EncodingRecord(encoder=encoder.name, values=1, seconds=3),
    )
    batch.tasks = [structs.replace(each, encodings=(slow,)) for each in batch.tasks]
    store.write(batch)
    assert expected() == pytest.approx(3 * values, rel=0.05)
    encoder.fill_cache(ONLY_TEXT.features.review)
    assert expected() < values / 10
