"""What is particular to Neo4j: the graph as Cypher sees it, and what can go wrong with a server."""

import os
import socket
import subprocess
import sys

import pytest

from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch, OperatorRecord, PipelineRecord
from pipelore.kg.store import SCHEMA_VERSION
from pipelore.pipelines.spec import Step
from tests.kg.samples import (
    AWKWARD,
    FOLDS,
    HOLDOUT,
    column,
    contents,
    feature,
    groundwork,
    outcome,
    run,
    screening,
    task,
    whole_graph,
)
from tests.kg.writers import assert_writers_lose_nothing

OPEN_AND_REPORT = """
import sys
from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store
try:
    open_store(sys.argv[1])
except PipeloreError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def cypher(neo4j_driver, neo4j_location):
    return lambda query: [tuple(row) for row in neo4j_driver.execute_query(query).records]


@pytest.fixture
def store(neo4j_location):
    with open_store(neo4j_location) as store:
        store.write(whole_graph())
        yield store


def drop_schema(cypher):
    cypher("DROP CONSTRAINT pipelore_key IF EXISTS")
    cypher("DROP INDEX pipelore_id IF EXISTS")


def edges(cypher, relationship):
    return cypher(f"MATCH (a)-[:{relationship}]->(b) RETURN a.id, b.id ORDER BY a.id, b.id")


def sole_complaint(location, **variables):
    """All that a fresh process prints, since pytest would swallow the driver's logging."""
    environment = os.environ | variables
    command = [sys.executable, "-c", OPEN_AND_REPORT, location]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    (line,) = (result.stdout + result.stderr).splitlines()
    assert environment["NEO4J_PASSWORD"] not in line
    return line


@pytest.mark.neo4j
@pytest.mark.usefixtures("store")
def test_the_graph_has_the_documented_shape(cypher):
    shape = cypher(
        "MATCH (a)-[edge]->(b) WHERE a.kind IN labels(a) AND b.kind IN labels(b) "
        "RETURN a.kind, type(edge), b.kind, count(*)"
    )
    assert sorted(shape) == [
        ("Column", "LIKE", "Concept", 1),
        ("Feature", "BY", "Recipe", 2),
        ("Feature", "FROM", "Column", 4),
        ("Operator", "IN", "Algorithm", 1),
        ("Pipeline", "USES", "Operator", 4),
        ("Run", "SOLVED", "Task", 2),
        ("Screening", "OF", "Task", 2),
        ("Table", "HAS", "Column", 3),
        ("Task", "DERIVED", "Feature", 2),
        ("Task", "ON", "Table", 2),
        ("Task", "SHOWS", "Pattern", 3),
        ("Task", "TRIED", "Pipeline", 3),
    ]
    assert cypher("MATCH (v:ModelVersion) RETURN v.id, v.`score_regret@1`") == [("v1", 0.4)]
    assert cypher("MATCH (t:Table {id: 'loans'}) RETURN t.name") == [(AWKWARD,)]
    assert cypher(
        "MATCH (:Pipeline {id: 'stump'})-[u:USES]->(o) "
        "RETURN u.step, o.name, u.parameter_depth ORDER BY u.step"
    ) == [(1, "scale", None), (2, "trees", 1)]


@pytest.mark.neo4j
def test_an_outcomes_properties_follow_it(store, cypher):
    query = (
        "MATCH (:Task {id: 'default'})-[o:TRIED]->(:Pipeline {id: 'stump'}) "
        "RETURN o.status, o.protocol, o.mean_roc_auc, o.limit, o.blend_weight"
    )
    assert cypher(query) == [("timeout", FOLDS.id, None, 30.0, None)]
    store.write(Batch(outcomes=[outcome(pipeline="stump", scores={"roc_auc": (0.5, None, 1.0)})]))
    store.set_blend("default", FOLDS.id, {"stump": 1.0})
    assert cypher(query) == [("complete", FOLDS.id, 0.75, None, 1.0)]


@pytest.mark.neo4j
def test_replacing_a_record_moves_its_edges(store, cypher):
    store.write(
        Batch(
            tasks=[task(table="cars", patterns=("tall", "wide"))],
            operators=[OperatorRecord(name="trees", stage="model", algorithm="boosting")],
            pipelines=[PipelineRecord(id="forest", description="", steps=(Step("trees", 1, {}),))],
            runs=[run(task="price")],
        )
    )
    assert edges(cypher, "ON") == [("default", "cars"), ("price", "cars")]
    assert edges(cypher, "SHOWS") == [("default", "tall"), ("default", "wide")]
    assert edges(cypher, "IN") == [("trees", "boosting")]
    assert edges(cypher, "USES") == [("forest", "trees"), ("stump", "scale"), ("stump", "trees")]
    assert edges(cypher, "SOLVED") == [("first", "price"), ("second", "price")]
    assert store.outcomes() == whole_graph().outcomes


@pytest.mark.neo4j
def test_kept_features_have_names_roles_and_gains(store, cypher):
    columns = (*screening().columns, column("weekday of sale", "weekday"), column("idle", "hour"))
    features = feature("group_mean", 0, 2), feature("unheard_of", 1, 0), *screening().features[1:]
    store.write(Batch(screenings=[screening(columns=columns, features=features)]))
    assert cypher(
        "MATCH (:Task)-[d:DERIVED]->(f:Feature)-[:BY]->(r:Recipe), (f)-[e:FROM]->(c:Column) "
        "RETURN f.name, r.name, d.gain, d.seconds, d.kept, e.role, c.name ORDER BY f.name, e.place"
    ) == [
        ("mean Debt by (weekday of sale)", "group_mean", 0.25, 0.5, True, "value", "Debt"),
        ("mean Debt by (weekday of sale)", "group_mean", 0.25, 0.5, True, "key", "weekday of sale"),
        ("unheard_of of zip, Debt", "unheard_of", 0.25, 0.5, True, "input", "zip"),
        ("unheard_of of zip, Debt", "unheard_of", 0.25, 0.5, True, "input", "Debt"),
    ]
    assert cypher(
        "MATCH (:Table {id: 'loans'})-[:HAS]->(c) OPTIONAL MATCH (c)-[l:LIKE]->(k:Concept) "
        "RETURN c.name, k.name, l.weight ORDER BY c.name, k.name"
    ) == [
        ("Debt", "amount", 1.0),
        ("weekday of sale", None, None),
        ("zip", "category", 0.5),
        ("zip", "place", 1.0),
    ]


@pytest.mark.neo4j
def test_columns_and_features_go_with_the_last_screening_that_has_them(neo4j_location, cypher):
    def drawn():
        query = (
            "MATCH (n:Column|Feature) RETURN n.name, COUNT { (n)<-[:DERIVED]-() } ORDER BY n.name"
        )
        return cypher(query)

    columns = (*screening().columns, column("secret"))
    shared = [("Debt", 0), ("mean Debt by zip", 1), ("zip", 0)]
    with open_store(neo4j_location) as store:
        store.write(groundwork())
        store.write(
            Batch(screenings=[screening(), screening(protocol=HOLDOUT.id, source="theirs")])
        )
        assert dict(drawn())["mean Debt by zip"] == 2
        store.forget_source("theirs")
        assert drawn() == shared
        store.write(Batch(tasks=[task("other")], screenings=[screening("other", columns=columns)]))
        assert len(drawn()) == 5
        store.forget("other")
        assert drawn() == shared
        store.forget("default")
    assert drawn() == cypher("MATCH (s:Screening) RETURN s") == []


@pytest.mark.neo4j
def test_other_applications_nodes_are_left_alone(neo4j_location, cypher):
    drop_schema(cypher)
    cypher(
        "UNWIND [1, 2] AS copy "
        "CREATE (:Run {id: 'first'})-[:SOLVED]->(t:Task {id: 'default', kind: 'Task'}), "
        "(t)-[:TRIED]->(:Pipeline {id: 'forest'}), (t)-[:ON]->(:Table {id: 'loans', family: 'x'})"
    )
    theirs = "MATCH (n:!Pipelore) RETURN labels(n), properties(n), COUNT { (n)--() } ORDER BY n"
    before = cypher(theirs)
    with open_store(neo4j_location) as store:
        assert contents(store) == Batch()
        store.write(whole_graph())
        assert contents(store) == whole_graph()
        stats = store.stats()
    assert (stats.tasks, stats.families, stats.outcomes, stats.runs) == (2, 2, 3, 2)
    assert cypher(theirs) == before


@pytest.mark.neo4j
def test_processes_create_the_schema_at_once(neo4j_location, cypher):
    drop_schema(cypher)
    assert_writers_lose_nothing(neo4j_location)
    assert cypher("MATCH (g:Graph) RETURN g.schema_version") == [(SCHEMA_VERSION,)]
    assert cypher("SHOW CONSTRAINTS YIELD name") == [("pipelore_key",)]


@pytest.mark.neo4j
def test_a_newer_graph_is_refused(store, cypher):
    cypher("MATCH (g:Graph) SET g.schema_version = g.schema_version + 1")
    with pytest.raises(PipeloreError, match=r"newer Pipelore.*Upgrade"):
        open_store(store.location)


@pytest.mark.neo4j
def test_a_graph_deleted_while_open_takes_no_writes(store, cypher):
    cypher("MATCH (n) DETACH DELETE n")
    with pytest.raises(PipeloreError, match="deleted"):
        store.write(whole_graph())
    assert cypher("MATCH (n) RETURN count(n)") == [(0,)]


@pytest.mark.neo4j
def test_the_location_names_the_database_and_opens_it_again(store, monkeypatch):
    direct = store.location.replace("neo4j://", "bolt://")
    monkeypatch.setenv("NEO4J_DATABASE", "neo4j")
    with open_store(direct) as named:
        assert named.location == f"{direct}/neo4j"
    monkeypatch.setenv("NEO4J_DATABASE", "elsewhere")
    with open_store(named.location) as again:
        assert again.revision() == store.revision()


@pytest.mark.neo4j
def test_a_wrong_password_is_one_message(neo4j_location):
    complaint = sole_complaint(neo4j_location, NEO4J_PASSWORD="not-the-password")
    assert "Check NEO4J_USERNAME and NEO4J_PASSWORD" in complaint


@pytest.mark.neo4j
@pytest.mark.parametrize("scheme", ["neo4j", "bolt"])
def test_an_unknown_database_is_one_message(neo4j_location, scheme):
    location = neo4j_location.replace("neo4j://", f"{scheme}://")
    assert "has no database 'nowhere'" in sole_complaint(location, NEO4J_DATABASE="nowhere")


@pytest.mark.parametrize(("scheme", "listens"), [("neo4j", False), ("bolt", True)])
def test_a_server_that_refuses_or_never_answers_is_one_message(scheme, listens):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        location = f"{scheme}://127.0.0.1:{port.getsockname()[1]}"
        complaint = sole_complaint(location, NEO4J_PASSWORD="a-secret")
    assert complaint.startswith(f"Cannot reach Neo4j at {location}")
