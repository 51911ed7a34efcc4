"""The part of the store contract that is about screenings, run on every store."""

import math

import pytest
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch, Help
from pipelore.tasks.protocol import Protocol
from tests.kg.samples import (
    AWKWARD,
    HOLDOUT,
    contents,
    feature,
    groundwork,
    outcome,
    screening,
    whole_graph,
)


@pytest.fixture
def store(graph_location):
    with open_store(graph_location) as store:
        store.write(groundwork())
        yield store


def test_a_later_screening_replaces_that_of_its_task_and_protocol(store):
    others = [screening(protocol=HOLDOUT.id), screening("price")]
    store.write(Batch(screenings=[screening(gain=0.1), *others]))
    store.write(Batch(screenings=[screening(gain=0.2)]))
    store.write(Batch(screenings=[screening(gain=0.3)]), replace=False)
    assert sorted(each.gain for each in store.screenings(["default"])) == [0.125, 0.2]
    assert store.screenings(["price", "unknown"]) == others[1:]
    assert store.screenings([]) == store.runs() == []


def test_a_screening_renews_its_tasks_revision_unless_it_is_the_same(store):
    before = store.task_revisions()
    store.write(Batch(screenings=[screening()]))
    revision = store.revision()
    store.write(Batch(screenings=[screening()]))
    assert store.task_revisions() == before | {"default": revision} != before
    assert store.revision() == revision


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "ghost"}, "task 'ghost'"),
        ({"protocol": "ghost"}, "protocol 'ghost'"),
        ({"features": (feature("ratio", 0, gain=math.nan),)}, "cannot be stored"),
    ],
)
def test_a_bad_screening_writes_nothing(store, changes, message):
    with pytest.raises(PipeloreError, match=message):
        store.write(Batch(outcomes=[outcome()], screenings=[screening(**changes)]))
    assert contents(store) == groundwork()


def test_forgetting_a_task_removes_its_screenings(store):
    store.write(whole_graph())
    store.forget("default")
    assert store.screenings() == whole_graph().screenings[1:]


def test_a_source_may_have_screenings_alone(store):
    store.write(Batch(screenings=[screening(source="theirs"), screening("price")]))
    assert store.sources() == {"run": 0, "theirs": 0}
    store.forget_source("theirs")
    assert (store.sources(), store.screenings()) == ({"run": 0}, [screening("price")])
    assert [each.id for each in (*store.tasks(), *store.tables())] == ["price", "cars"]


def test_forgetting_a_source_keeps_what_another_still_uses(store):
    outside = Protocol(scheme="outside", folds=1, rows=0, seed=0, origin="them")
    own = Batch(outcomes=[outcome("price")], screenings=[screening(protocol=outside.id)])
    store.write(structs.replace(own, protocols=[outside]))
    theirs = outcome(protocol=outside.id, source="theirs"), screening("price", source="theirs")
    store.write(Batch(outcomes=[theirs[0]], screenings=[theirs[1]]))
    before = store.task_revisions()
    store.forget_source("theirs")
    assert (store.outcomes(), store.screenings()) == (own.outcomes, own.screenings)
    assert outside in store.protocols()
    assert store.task_revisions().keys() == before.keys()
    assert not store.task_revisions().items() & before.items()


def test_helps_edges_are_replaced_and_leave_the_revision_alone(store):
    revision = store.revision()
    edge = Help(recipe="ratio", concept=AWKWARD, lift=2.0, interval=(1.0, 3.0), tasks=9, families=5)
    for helps in (
        [edge, structs.replace(edge, recipe="total")],
        [structs.replace(edge, tasks=10)],
        [],
    ):
        store.set_helps(helps[::-1])
        assert store.helps() == helps
    assert store.revision() == revision
