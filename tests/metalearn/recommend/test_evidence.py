from dataclasses import replace

import pytest

from pipelore.metalearn.recommend.evidence import evidence_for
from tests.metalearn.recommend.graphs import RIVAL, add, add_claims, context_of, evenly


def cited(store):
    recommender = context_of(store).recommender
    return evidence_for(recommender, recommender.score({}), RIVAL)


def test_a_public_task_is_cited_with_what_was_measured_there(store):
    add(store, {"public": 0.25})
    [past] = cited(store)
    assert (past.name, past.rank, past.compared, past.gain) == ("public", 1, 3, 0.25)
    assert (past.own, past.measured, past.metric) == (False, True, "rmse")


def test_the_teams_tasks_come_first_and_say_where_they_came_from(store):
    add(store, evenly(20, 0.1, 0.3))
    add(store, {"sales": 0.2}, source="spring")
    add(store, {"last year": 0.05}, source="run", family="ours")
    first, second, *others = cited(store)
    assert (first.name, first.earlier_version) == ("last year", True)
    assert (second.name, second.earlier_version) == ("sales", False)
    assert first.provenance == "measured in a run"
    assert second.provenance == "measured in the batch 'spring'"
    recorded = replace(second, source=f"python:{second.name}")
    assert recorded.provenance == "measured when it was recorded"
    assert [each.own for each in (first, second, *others)] == [True, True, False, False, False]


def test_an_earlier_version_is_cited_even_where_the_pipeline_lost(store):
    add(store, evenly(20, 0.1, 0.3))
    add(store, {"last year": -0.5}, source="run", family="ours")
    first = cited(store)[0]
    assert (first.name, first.rank, first.gain, first.weight) == ("last year", 2, -0.5, 0)


def test_many_tasks_of_the_team_leave_room_for_stronger_evidence(store):
    add(store, {f"version {n}": -0.5 for n in range(8)}, source="run", family="ours")
    add(store, evenly(3, 0.1, 0.3))
    assert [each.own for each in cited(store)] == [True, True, True, False, False]


def test_a_claim_is_marked_and_has_no_gain(store):
    add_claims(store, "logged", 0.5)
    past = cited(store)[0]
    assert (past.own, past.measured, past.gain, past.rank) == (True, False, None, 1)
    assert past.provenance == "only claimed, in the batch 'spring'"


def test_a_measurement_replaces_the_claims_about_its_task(store):
    add_claims(store, "logged", 0.5)
    add(store, {"logged": 0.1}, source="spring")
    [past] = cited(store)
    assert (past.measured, past.gain) == (True, pytest.approx(0.1))
