"""A screening in the graph guides the next one, with no retraining."""

import numpy as np
import pytest

from pipelore.executor.trials.recorder import Recorder
from pipelore.features.candidates import CandidateSet, candidates_of
from pipelore.features.screening import ScreeningRequest, screen
from pipelore.features.training_rows import TrainingRows
from pipelore.metalearn.features.recommender import FeatureRecommender
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for
from pipelore.tasks.splits import split
from tests.features.samples import loans, tickets
from tests.samples import task_of


def month(seed, *others):
    """Only two of its many numbers matter, and nothing about either says so."""
    random = np.random.default_rng(100 + seed)
    more = {name: random.uniform(100, 900, 600) for name in others}
    return task_of(loans(seed=seed).assign(**more))


MARCH, APRIL = month(0, "rent", "bonus", "debt"), month(1, "rent", "savings", "fees", "tax")


def context_of(store, task):
    protocol = split(task, folds=3, seed=0).protocol
    return context_for(KnowledgeCache(store), task, protocol, Restrictions()), protocol


def recommender_of(store, task):
    return FeatureRecommender(*KnowledgeCache(store).for_features(), task)


def remember(store, task, source="run"):
    screening = screen(TrainingRows.of(task, None), ScreeningRequest())
    context, protocol = context_of(store, task)
    recorder = Recorder(store, context.table, context.record, protocol)
    recorder.record_screening(screening, protocol, source)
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


def test_what_helped_on_the_same_columns_comes_first_and_cites_that_task(store):
    screening = remember(store, MARCH)
    best = next(iter(screening.kept))
    assert set(best.columns) == {"income", "outgoings"}
    shared = {e for e in screening.kept if set(e.columns) <= set(APRIL.features.columns)}
    first = ranked(store, APRIL)[:2]
    assert {(e.recipe, frozenset(e.columns)) for e in first} <= {
        (e.recipe, frozenset(e.columns)) for e in shared
    }

    listed = recommender_of(store, APRIL).recommend(10)
    [own] = [e for e in listed if (e.recipe, set(e.columns)) == (best.recipe, set(best.columns))]
    [evidence] = own.evidence
    assert (evidence.task, evidence.same_columns) == (MARCH.id, True)
    assert evidence.gain == pytest.approx(screening.kept[best], abs=1e-3)


def test_the_teams_screenings_are_cited_before_public_ones(store):
    remember(store, APRIL, "starter")
    remember(store, MARCH, "spring")
    listed = recommender_of(store, month(2, "rent", "savings")).recommend(10)
    cited = {tuple((e.own, e.source) for e in each.evidence) for each in listed}
    assert ((True, "spring"), (False, "starter")) in cited
    assert ((False, "starter"), (True, "spring")) not in cited


def test_a_tables_own_screening_has_no_say_in_its_next_run(store):
    remember(store, task_of(tickets()))
    before = ranked(store, MARCH)
    remember(store, MARCH)
    assert ranked(store, MARCH) == before
    listed = recommender_of(store, MARCH).recommend(5)
    assert MARCH.id in {each.task for feature in listed for each in feature.evidence}


def test_what_won_by_chance_gets_no_favour_on_a_table_with_the_same_columns(store):
    frame = loans().assign(**{f"x{n}": np.sin(n * np.arange(600)) for n in range(1, 9)})
    shuffled = task_of(frame.assign(y=np.random.default_rng(0).permutation(frame["y"])))
    assert remember(store, shuffled).kept
    assert not recommender_of(store, task_of(frame)).ranking().recall.named.features
