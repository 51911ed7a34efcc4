"""The store contract, run on every store."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch, PipelineRecord, Stats, Suit
from pipelore.pipelines.spec import Step
from tests.kg.samples import (
    AWKWARD,
    FOLDS,
    HOLDOUT,
    assert_identical,
    contents,
    groundwork,
    outcome,
    pipeline,
    run,
    table,
    task,
    whole_graph,
)
from tests.kg.writers import assert_writers_lose_nothing

FAILED = outcome(status="failed", scores={}, fit_seconds=0.1)
TIMED_OUT = outcome(status="timeout", scores={}, fit_seconds=30.0, limit=30.0)
PARTIAL = outcome(status="partial", scores={"roc_auc": (0.5, None, None)})
COMPLETE = outcome()


@pytest.fixture
def store(graph_location):
    with open_store(graph_location) as store:
        store.write(groundwork())
        yield store


def test_a_new_graph_is_empty(graph_location):
    with open_store(graph_location) as store:
        assert contents(store) == Batch()
        assert store.task_revisions() == {}
        assert set(structs.astuple(store.stats())) == {0}


def test_records_come_back_exactly_and_sorted_after_reopening(graph_location):
    backwards = whole_graph()
    for records in structs.astuple(backwards):
        if isinstance(records, list):
            records.reverse()
    with open_store(graph_location) as store:
        store.write(backwards)
        revision = store.revision()
    with open_store(store.location) as reopened:
        assert_identical(contents(reopened), whole_graph())
        assert reopened.revision() == revision


def test_reads_select_by_id_and_skip_what_is_missing(store):
    graph = whole_graph()
    store.write(graph)
    assert store.tasks(["price", AWKWARD, "default", "price"]) == graph.tasks
    assert store.tables({"cars"}) == graph.tables[:1]
    assert store.outcomes(["price", "unknown"]) == graph.outcomes[2:]
    assert store.runs(["default"]) == graph.runs[:1]
    assert store.model_versions(["v1", "v2"]) == graph.model_versions
    assert store.tasks([]) == store.outcomes([]) == store.runs(["unknown"]) == []


def test_stats_count_each_kind(store):
    store.write(whole_graph())
    store.write(Batch(tables=[table("loans-in-may")]))
    assert store.stats() == Stats(
        tasks=2,
        tables=3,
        families=2,
        pipelines=2,
        operators=2,
        outcomes=3,
        screenings=2,
        runs=2,
        model_versions=1,
    )


def test_records_and_settings_are_replaced_unless_told_otherwise(store):
    def version(name):
        return Batch(tasks=[task(name=name)], runs=[run(metric=name)], settings={"owner": name})

    def names():
        return {store.tasks()[0].name, store.runs()[0].metric, store.settings()["owner"]}

    store.write(version("first"))
    store.write(version("second"), replace=False)
    assert names() == {"first"}
    store.write(version("third"))
    assert names() == {"third"}


@pytest.mark.parametrize(("replace", "winner"), [(True, "last"), (False, "first")])
def test_repeats_within_a_batch_count_as_written_in_turn(store, replace, winner):
    store.write(Batch(tasks=[task("new", name="first"), task("new", name="last")]), replace=replace)
    assert [each.name for each in store.tasks(["new"])] == [winner]


def test_a_change_of_type_or_order_alone_is_stored(store):
    reordered = table(columns=dict(reversed(table().columns.items())))
    store.write(Batch(tables=[reordered], pipelines=[pipeline("stump", depth=True)]))
    assert_identical(store.tables(["loans"]), [reordered])
    assert_identical(store.pipelines()[1], pipeline("stump", depth=True))


@pytest.mark.parametrize("replace", [True, False])
def test_an_outcome_is_replaced_only_by_one_that_got_further(store, replace):
    ladder = [FAILED, TIMED_OUT, PARTIAL, COMPLETE]
    for height, better in enumerate(ladder):
        for each in [better, *ladder[:height]]:
            store.write(Batch(outcomes=[each]), replace=replace)
            assert store.outcomes() == [better]


def test_a_complete_outcome_is_never_replaced(store):
    store.write(Batch(outcomes=[FAILED, COMPLETE, PARTIAL]))
    store.write(Batch(outcomes=[outcome(fit_seconds=99.0)]))
    assert store.outcomes() == [COMPLETE]


def test_protocols_keep_outcomes_apart(store):
    other = structs.replace(FAILED, protocol=HOLDOUT.id)
    store.write(Batch(outcomes=[FAILED, other]))
    store.write(Batch(outcomes=[COMPLETE]))
    assert {each.protocol: each for each in store.outcomes()} == {
        FOLDS.id: COMPLETE,
        HOLDOUT.id: other,
    }


def test_a_large_batch_arrives_whole(store):
    pipelines = [pipeline(f"p{number:04}") for number in range(1100)]
    outcomes = [outcome(name, each.id) for name in ("default", "price") for each in pipelines]
    store.write(Batch(pipelines=pipelines, outcomes=outcomes))
    assert store.outcomes() == outcomes


@pytest.mark.parametrize(
    ("kind", "records"),
    [
        ("table", {"tasks": [task("new", table="ghost")]}),
        ("task", {"outcomes": [outcome(task="ghost")]}),
        ("task", {"runs": [run(task="ghost")]}),
        ("pipeline", {"outcomes": [outcome(pipeline="ghost")]}),
        ("protocol", {"outcomes": [outcome(protocol="ghost")]}),
        ("protocol", {"runs": [run(protocol="ghost")]}),
        (
            "operator",
            {"pipelines": [PipelineRecord(id="p", description="", steps=(Step("ghost", 1, {}),))]},
        ),
    ],
)
def test_a_dangling_reference_writes_nothing(store, kind, records):
    with pytest.raises(PipeloreError, match=f"{kind} 'ghost'"):
        store.write(Batch(tables=[table("sound")], **records))
    assert contents(store) == groundwork()


@pytest.mark.parametrize(
    "records",
    [
        {"tasks": [task(profile={"skew": math.nan})]},
        {"outcomes": [outcome(scores={"rmse": (math.inf,)})]},
        {"outcomes": [outcome(fit_seconds=np.float64(1))]},
        {"outcomes": [outcome(status="finished")]},
        {"runs": [run(metric="\udcff")]},
    ],
)
def test_a_record_that_would_not_read_back_is_refused(store, records):
    with pytest.raises(PipeloreError, match="cannot be stored"):
        store.write(Batch(tables=[table("sound")], **records))
    assert contents(store) == groundwork()


def test_set_blend_reweights_one_task_and_protocol(store):
    untouched = [outcome(protocol=HOLDOUT.id, blend_weight=1.0), outcome("price", blend_weight=1.0)]
    store.write(Batch(outcomes=[outcome(blend_weight=1.0), outcome(pipeline="stump"), *untouched]))
    store.set_blend("default", FOLDS.id, {"stump": np.float64(0.25), "never-tried": 0.75})
    expected = [outcome(), outcome(pipeline="stump", blend_weight=0.25), *untouched]
    assert store.outcomes() == sorted(expected, key=lambda each: each.key)


def test_a_write_that_changes_nothing_keeps_every_revision(store):
    store.write(whole_graph())
    store.write(Batch(runs=[run(budget=60)]))
    before = store.revision(), store.task_revisions()
    store.write(contents(store))
    store.write(Batch(runs=[run(budget=60)], outcomes=[FAILED]))
    store.write(Batch(tasks=[task(name="ignored")]), replace=False)
    store.write(Batch())
    store.set_blend("price", HOLDOUT.id, {"forest": 1.0})
    store.set_blend("unknown", FOLDS.id, {"forest": 1.0})
    assert (store.revision(), store.task_revisions()) == before


def test_a_change_renews_the_revisions_of_the_tasks_it_touches(store):
    seen = {store.revision()}

    def touched_by(change):
        before = store.task_revisions()
        change()
        assert store.revision() not in seen
        seen.add(store.revision())
        renewed = dict(store.task_revisions().items() - before.items())
        assert set(renewed.values()) <= {store.revision()}
        return set(renewed)

    def writing(**records):
        return lambda: store.write(Batch(**records))

    assert touched_by(writing(outcomes=[FAILED])) == {"default"}
    assert touched_by(writing(outcomes=[COMPLETE])) == {"default"}
    assert touched_by(lambda: store.set_blend("default", FOLDS.id, {"forest": 1})) == {"default"}
    assert touched_by(writing(tasks=[task("new"), task()])) == {"new"}
    assert touched_by(writing(tasks=[task("new", name="renamed")])) == {"new"}
    assert touched_by(writing(tables=[table(family="lending")])) == {"default", "new"}
    assert touched_by(writing(runs=[run()], pipelines=[pipeline("new")])) == set()
    assert touched_by(writing(settings={"promoted": "v1"})) == set()


def test_graphs_with_equally_long_histories_share_no_revision(store, tmp_path):
    with open_store(tmp_path / "other.db") as other:
        other.write(whole_graph())
        assert other.revision() != store.revision()
        assert not other.task_revisions().items() & store.task_revisions().items()


def test_an_open_store_sees_what_another_wrote(store, graph_location):
    assert store.outcomes() == []
    with open_store(graph_location) as other:
        other.write(Batch(outcomes=[COMPLETE]))
        assert store.revision() == other.revision()
    assert store.outcomes() == [COMPLETE]


def test_threads_share_a_store(store):
    def write_and_read(name):
        store.write(Batch(tasks=[task(name)], outcomes=[outcome(name)]))
        return store.outcomes([name])

    names = [f"task-{number}" for number in range(16)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(write_and_read, names)) == [[outcome(name)] for name in names]


def test_processes_create_and_write_one_graph_at_once(graph_location):
    assert_writers_lose_nothing(graph_location)


def test_derived_edges_are_replaced_and_leave_the_revision_alone(store):
    revision = store.revision()
    suit = Suit(
        algorithm="trees", pattern="wide", lift=0.1, interval=(0.0, 0.2), tasks=9, families=5
    )
    for suits in ([suit, structs.replace(suit, pattern="x")], [suit]):
        store.set_suits(suits)
        assert store.suits() == suits
    store.set_similar({"default": {"price": 0.5, "gone": 0.9}, "price": {"default": 0.5}})
    store.set_similar({"price": {}})
    assert store.similar() == {"default": {"price": 0.5}}
    assert store.revision() == revision


def test_forgetting_removes_a_task_and_all_that_refers_to_it(store):
    store.write(whole_graph())
    store.set_similar({"default": {"price": 0.5}, "price": {"default": 0.5}})
    kept, revision = (store.outcomes(["price"]), store.runs(["price"])), store.revision()
    store.forget("default")
    assert (store.outcomes(), store.runs()) == kept
    assert [task.id for task in store.tasks()] == list(store.task_revisions()) == ["price"]
    assert [table.id for table in store.tables()] == ["cars"]
    assert store.similar() == {}
    assert [version.is_stale for version in store.model_versions()] == [True]
    assert store.revision() != revision


def test_forgetting_keeps_a_table_that_another_task_is_on(store):
    store.write(Batch(tasks=[task("other")]))
    store.forget("default")
    revision = store.revision()
    store.forget("default")
    assert ([table.id for table in store.tables()], store.revision()) == (
        ["cars", "loans"],
        revision,
    )


def test_a_forgotten_batchs_measurement_passes_to_the_batch_that_claims_its_pipeline(store):
    claims = structs.replace(HOLDOUT, scheme="outside", origin="a file")
    [known] = [each for each in store.pipelines() if each.id == COMPLETE.pipeline]
    suggested = structs.replace(known, source="first", is_suggested=True)
    measured, claimed = outcome(source="first"), outcome(protocol=claims.id, source="later")
    store.write(Batch(pipelines=[suggested], protocols=[claims], outcomes=[measured, claimed]))
    store.forget_source("first")
    assert store.sources() == {"later": 2}
    assert structs.replace(measured, source="later") in store.outcomes()
