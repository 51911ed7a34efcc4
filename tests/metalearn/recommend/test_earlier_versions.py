"""What the team's own work counts for, with the packaged network on a small made-up graph."""

import numpy as np
import pytest
from msgspec import structs

from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch, TableRecord
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.recommender import PICKS_BEFORE_CLAIMS, Recommender
from pipelore.metalearn.recommend.task_context import context_for_profile
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.operators import preparation
from pipelore.pipelines.registry import operators
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.text_catalog import TEXT_OPENING
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.protocol import Protocol
from tests.samples import PROTOCOL, outcome, regression_pipelines, solved, task_record

COLUMNS = ["age", "plan", "spend", "region", "visits"]
CATALOG = [id for id in regression_pipelines(12) if id != REFERENCE.id]
CLAIMED = Protocol(
    scheme="outside",
    folds=1,
    rows=0,
    seed=0,
    origin="a file",
    metric="rmse",
    higher_is_better=False,
)
THEIRS = [
    PipelineSpec((preparation.impute(), operators()["KNeighborsRegressor"](n_neighbors=count)))
    for count in range(1, 40)
]
OURS = regression_pipelines(12) | {each.id: each for each in (REFERENCE, TEXT_OPENING)}


@pytest.fixture
def graph(store):
    """Public tasks on which, as in the starter, no pipeline wins every time."""
    losses = 1 + 0.005 * np.arange(12) + 0.03 * np.random.default_rng(0).normal(size=(20, 12))
    batch = solved({f"public {number}": list(row) for number, row in enumerate(losses)})
    batch.outcomes = [structs.replace(each, source="starter") for each in batch.outcomes]
    store.write(batch)
    return store


def add(store, losses, protocol=PROTOCOL, columns=COLUMNS, source="a batch", **fields):
    specs = OURS | {each.id: each for each in THEIRS}
    pipelines = [pipeline_record(specs[id]) for id in losses]
    task = task_record("last year", features=dict.fromkeys(columns, "numeric"), **fields)
    outcomes = [outcome(task.id, id, loss, protocol) for id, loss in losses.items()]
    store.write(
        Batch(
            tables=[TableRecord(id=task.id, name=task.id, family="old", rows=1_500, columns={})],
            tasks=[task],
            operators=operator_records(pipelines),
            pipelines=pipelines,
            protocols=[protocol],
            outcomes=[structs.replace(each, source=source) for each in outcomes],
        )
    )


def recommender(store, columns=COLUMNS, family="old", profile=None):
    task = task_record("this year", profile, features=dict.fromkeys(columns, "numeric"))
    return Recommender(KnowledgeCache(store).for_problem("regression", "rmse").data, task, family)


def picks(recommender, count):
    listed = []
    for _ in range(count):
        expected = recommender.score({}, listed).expected_improvement
        listed.append(max(expected.keys() - set(listed), key=lambda id: (expected[id], id)))
    return listed


@pytest.mark.parametrize(
    ("columns", "fields", "is_one"),
    [
        ([*COLUMNS, "channel"], {}, True),
        ([name.upper() for name in COLUMNS[1:]], {}, True),
        (COLUMNS[:3], {}, False),
        (COLUMNS, {"target": "refunds"}, False),
        (COLUMNS, {"source": "starter"}, False),
    ],
)
def test_a_version_has_the_same_target_and_most_of_the_columns(graph, columns, fields, is_one):
    add(graph, {REFERENCE.id: 1.0, CATALOG[-1]: 0.5}, columns=columns, **fields)
    found = recommender(graph, family="new")
    assert [each.task for each in found.earlier_versions.results] == ["last year"] * is_one
    assert not is_one or picks(found, 1) == [CATALOG[-1]]


def test_numbered_columns_make_a_version_only_with_a_close_profile(graph):
    numbered = ["x0", "x1", "x2"]
    fields = recommender(graph)._scorer.version.profile_fields
    add(graph, {REFERENCE.id: 1, CATALOG[0]: 2}, columns=numbered, profile=dict.fromkeys(fields, 0))
    close, far = (recommender(graph, numbered, "new", dict.fromkeys(fields, v)) for v in (0, 5))
    assert close.earlier_versions.results
    assert not far.earlier_versions.results


def test_the_best_of_a_poor_search_is_not_taken_for_good(graph):
    before = picks(recommender(graph), 1)
    losses = {each.id: 2.0 + place for place, each in enumerate(THEIRS)}
    add(graph, losses, CLAIMED)
    add(graph, losses | {REFERENCE.id: 1.0})
    after = recommender(graph)
    assert picks(after, 1) == before
    assert after.earlier_versions.team_pipelines == []


def test_a_clear_lead_over_the_reference_takes_first_place(graph):
    add(graph, {THEIRS[0].id: 0.99, THEIRS[1].id: 0.8, THEIRS[2].id: 1.1, REFERENCE.id: 1.0})
    after = recommender(graph)
    assert picks(after, 1) == [THEIRS[1].id]
    assert after.earlier_versions.team_pipelines == [THEIRS[1].id, THEIRS[0].id]


def test_claims_have_no_say_in_the_first_picks_and_then_get_their_turn(graph):
    before = picks(recommender(graph), PICKS_BEFORE_CLAIMS)
    add(graph, {each.id: 0.01 + place for place, each in enumerate(THEIRS)}, CLAIMED)
    assert picks(recommender(graph), PICKS_BEFORE_CLAIMS + 1) == [*before, THEIRS[0].id]


def test_a_versions_times_are_the_forecast(graph):
    add(graph, {REFERENCE.id: 1.0, CATALOG[0]: 0.9})
    seconds = recommender(graph).expected_seconds(PROTOCOL)
    assert seconds[CATALOG[0]] == pytest.approx(outcome("", "", 1.0).seconds)
    doubled = structs.replace(PROTOCOL, rows=2 * PROTOCOL.rows)
    assert 1.5 < recommender(graph).expected_seconds(doubled)[CATALOG[0]] / seconds[CATALOG[0]] < 2


def test_the_teams_winner_is_listed_second_at_the_latest(graph):
    add(graph, {CATALOG[0]: 0.5, THEIRS[0].id: 0.99, REFERENCE.id: 1.0})
    task = task_record("this year", features=dict.fromkeys(COLUMNS, "numeric"))
    table = TableRecord(id=task.id, name=task.id, family="old", rows=1_500, columns={})
    context = context_for_profile(
        KnowledgeCache(graph), task, table, METRICS["rmse"], PROTOCOL, Restrictions()
    )
    assert THEIRS[0].id not in picks(context.recommender, 2)
    assert [each.pipeline for each in context.recommend(2, seed=0)] == [CATALOG[0], THEIRS[0].id]


def test_a_win_on_one_unrelated_table_does_not_take_first_place(graph):
    add(graph, {THEIRS[0].id: 0.5, REFERENCE.id: 1.0}, columns=["colour", "size"], target="price")
    assert picks(recommender(graph, family="new"), 1) != [THEIRS[0].id]


def test_a_versions_winner_counts_though_the_profile_speaks_against_it(graph):
    add(graph, {TEXT_OPENING.id: 0.5, CATALOG[0]: 0.9, REFERENCE.id: 1.0}, source="run")
    features = dict.fromkeys(COLUMNS, "numeric") | {"note": "text"}
    profile = {"share_text": 0.2, "probe_text_gain": 0.0, "probe_trees": -1.0}
    task = task_record("this year", profile, features=features)
    data = KnowledgeCache(graph).for_problem("regression", "rmse", ["text"]).data
    assert TEXT_OPENING.id in picks(Recommender(data, task, "old"), 2)
