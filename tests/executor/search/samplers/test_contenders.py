"""How a search divides its trials between specialised pipelines and general ones."""

import pytest

from pipelore.executor.search.opening import opening
from pipelore.executor.search.schedulers import CountScheduler, TimeScheduler
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.pipelines.catalog import REFERENCE, specialised
from pipelore.pipelines.registry import required_kinds
from pipelore.pipelines.text_catalog import NGRAM_BAYES, TEXT_OPENING
from tests.executor.states import state_after, trial_of
from tests.executor.text_states import IDLE_TEXT, MIXED, ONLY_TEXT, played, use_encoder
from tests.reviews import reviews
from tests.samples import customers, task_of

CATALOG_ONLY = Restrictions(catalog_only=True)
FOR_TEXT = specialised("regression", {"text"})


@pytest.fixture(autouse=True)
def _a_cheap_encoder(monkeypatch):
    use_encoder(monkeypatch, 0.001)


def text_wins(pipeline):
    return 1.0 if required_kinds(pipeline) else 1.5


def opened(store, task, error_of=text_wins, **options):
    """A scheduler and its state, once the opening trial has finished."""
    state = state_after(store, task=task, **{"restrictions": CATALOG_ONLY} | options)
    first = opening(state.plan, state.warm_start)
    state.start(first)
    state.finish(trial_of(first.pipeline, error_of(first.pipeline), state.plan.splits, task))
    return TimeScheduler(state), state


def test_the_opening_reads_ngrams_only_where_the_table_is_mostly_text(store):
    wide = customers("regression", 300).assign(note=reviews(rows=300).review)
    wide = wide.assign(**{f"spend {n}": wide.spend**n for n in range(2, 12)})
    for task, first in ((ONLY_TEXT, TEXT_OPENING), (task_of(wide), REFERENCE)):
        state = state_after(store, task=task)
        assert "text" in state.column_kinds
        assert opening(state.plan, state.warm_start).pipeline == first


def test_a_table_of_text_alone_gets_no_general_pipeline(store):
    picks = played(*opened(store, ONLY_TEXT), text_wins, most=50)
    assert {each.id for each in [TEXT_OPENING, *picks]} == {each.id for each in FOR_TEXT}


def test_nothing_is_screened_where_there_is_only_text(store):
    scheduler, state = opened(store, ONLY_TEXT, features=True, restrictions=Restrictions())
    assert not any(each.is_enriched for each in played(scheduler, state, text_wins, most=3))


def test_general_pipelines_come_last_if_the_whole_budget_is_wanted(store):
    picks = played(*opened(store, ONLY_TEXT, whole_budget=True), text_wins, len(FOR_TEXT) + 2)
    assert [bool(required_kinds(each)) for each in picks[-4:]] == [True, False, False, False]


def test_the_reference_follows_the_opening_if_other_columns_matter(store):
    assert played(*opened(store, MIXED), text_wins, most=1) == [REFERENCE]


def test_general_pipelines_return_if_every_specialised_one_has_failed(store):
    state = state_after(store, task=ONLY_TEXT)
    state.start(opening(state.plan, state.warm_start))
    assert state.outclasses_general_pipelines()
    state.finish(trial_of(TEXT_OPENING, 1.0, state.plan.splits, ONLY_TEXT, status="failed"))
    assert not state.outclasses_general_pipelines()


def test_idle_text_leaves_most_trials_to_general_pipelines(store):
    state = state_after(store, task=IDLE_TEXT, trials=12, restrictions=CATALOG_ONLY)
    picks = played(CountScheduler(state), state, lambda each: 2.5 - text_wins(each), most=12)
    assert picks[0] == REFERENCE
    assert 1 <= sum(bool(required_kinds(each)) for each in picks) <= 3


def test_text_with_many_classes_opens_with_naive_bayes_if_time_is_short(store):
    frame = reviews(rows=300)[["review"]].assign(y=[f"intent {row % 30}" for row in range(300)])
    for budget, first in ((10, NGRAM_BAYES), (600, TEXT_OPENING)):
        state = state_after(store, task=task_of(frame), budget=budget)
        assert opening(state.plan, state.warm_start).pipeline == first
