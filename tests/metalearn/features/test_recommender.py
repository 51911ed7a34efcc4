"""A screening in the graph guides the next one, with the network as it is shipped."""

import numpy as np
import pytest

from pipelore.executor.trials.recorder import Recorder
from pipelore.features.candidates import CandidateSet, candidates_of
from pipelore.features.screening import ScreeningRequest, screen
from pipelore.features.training_rows import TrainingRows
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for
from pipelore.tasks.splits import split
from tests.features.samples import loans
from tests.samples import task_of


def month(seed, *others):
    """Only two of its many numbers matter, and nothing about either says so."""
    random = np.random.default_rng(seed)
    more = {name: random.uniform(100, 900, 600) for name in others}
    return task_of(loans(seed=seed).assign(**more))


MARCH, APRIL = month(0, "rent", "bonus", "debt"), month(1, "rent", "savings", "fees", "tax")


def context_of(store, task):
    protocol = split(task, folds=3, seed=0).protocol
    return context_for(KnowledgeCache(store), task, protocol, Restrictions()), protocol


def recommender_of(store, task):
    return context_of(store, task)[0].feature_recommender(task)


def remember(store, task):
    screening = screen(TrainingRows.of(task, None), ScreeningRequest())
    context, protocol = context_of(store, task)
    recorder = Recorder(store, context.table, context.record, protocol)
    recorder.record_screening(screening, protocol, "run")
    return screening


def ranked(store, task):
    rows = TrainingRows.of(task, None)
    features, offered = candidates_of(rows, rows.evaluator({}, learns=True))
    order = recommender_of(store, task).ranking()(offered)
    assert sorted(order) == list(range(len(features)))
    return [features[place] for place in order]


def test_an_empty_graph_recommends_none_and_screens_in_turns(store):
    recommender = recommender_of(store, MARCH)
    assert (recommender.recommend(5), recommender.ranking()) == ([], CandidateSet.in_turns)


@pytest.mark.parametrize("swaps", [False, True])
def test_what_helped_on_the_same_columns_comes_first_and_cites_that_task(store, swaps):
    screening = remember(store, MARCH)
    best = next(iter(screening.kept))
    assert set(best.columns) == {"income", "outgoings"}
    order = APRIL.features.columns[:: -1 if swaps else 1]
    april = task_of(APRIL.features[order].assign(y=APRIL.truth.y))
    first = ranked(store, april)[0]
    assert (first.recipe, set(first.columns)) == (best.recipe, set(best.columns))

    [evidence] = recommender_of(store, april).recommend(3)[0].evidence
    assert (evidence.task, evidence.same_columns) == (MARCH.id, True)
    assert evidence.gain == pytest.approx(screening.kept[best], abs=1e-3)
    assert store.model_versions() == []


def test_a_tables_own_screening_has_no_say_in_its_next_run(store):
    remember(store, APRIL)
    before = ranked(store, MARCH)
    remember(store, MARCH)
    assert ranked(store, MARCH) == before
    cited = recommender_of(store, MARCH).recommend(1)[0].evidence
    assert MARCH.id in {each.task for each in cited}
