"""Programs written against a release keep working, and what it stored opens whole."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from pipelore.executor.results.saved_run import load_run
from pipelore.kg import outbox
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import export_graph, merge_batch, read_snapshot
from pipelore.kg.store import SCHEMA_VERSION
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION
from pipelore.predictor.loading import load_model
from tests.cli.conftest import pipelore
from tests.kg.samples import contents, screening
from tests.released import surface

__all__ = ["pipelore"]
FORMATS = sorted(Path(__file__).parent.glob("format-*"))
each_format = pytest.mark.parametrize("kept", FORMATS, ids=lambda folder: folder.name)

opens_pickles = pytest.mark.skipif(
    SKLEARN_VERSION < (1, 9) or pd.__version__.startswith("2."),
    reason="the release pickled its models under pandas 3 and scikit-learn 1.9, its own floors",
)


def test_nothing_public_is_gone_and_nothing_is_public_by_accident():
    assert FORMATS
    assert surface.released() - surface.current() == set()
    assert surface.current() - surface.released() == set(), surface.__doc__


def holds(new, old):
    """Later versions may add keys."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(k in new and holds(new[k], v) for k, v in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


def records_of(snapshot):
    return [json.loads(line) for line in gzip.decompress(snapshot.read_bytes()).splitlines()[1:]]


def assert_whole(store, kept, tmp_path):
    export_graph(store, tmp_path / "again.jsonl.gz")
    assert holds(records_of(tmp_path / "again.jsonl.gz"), records_of(kept / "snapshot.jsonl.gz"))


def assert_upgraded_by_a_screening_alone(store, version):
    """Until then, the release that wrote the graph can go on using it."""
    first = version()
    store.forget("price")
    store.forget_source("nobody")
    derive(store)
    before = contents(store)
    assert (version(), store.stats().screenings) == (first, len(before.screenings))
    store.write(Batch(screenings=[screening()]))
    before.screenings = [screening()]
    assert (version(), contents(store)) == (SCHEMA_VERSION, before)


@each_format
def test_a_snapshot(kept, graph_location, tmp_path):
    with open_store(graph_location) as store:
        merge_batch(store, read_snapshot(kept / "snapshot.jsonl.gz"))
        assert_whole(store, kept, tmp_path)


@each_format
def test_a_sqlite_graph(kept, tmp_path, pipelore):
    (graph := tmp_path / "old.db").write_bytes(gzip.decompress((kept / "graph.db.gz").read_bytes()))
    with open_store(graph) as store:
        assert_whole(store, kept, tmp_path)
    options = f"--target y --only linear,neighbours --graph {graph} --json"  # as the run had
    advice = pipelore(f"recommend {kept / 'table.csv'} {options}").json
    assert advice["recommendations"][0]["evidence"][0]["task"] == load_run(kept / "model").task
    with open_store(graph) as store, closing(sqlite3.connect(graph)) as other:
        assert_upgraded_by_a_screening_alone(
            store, lambda: other.execute("PRAGMA user_version").fetchone()[0]
        )


@pytest.mark.neo4j
@each_format
def test_a_neo4j_graph(kept, neo4j_driver, neo4j_location, tmp_path):
    nodes, edges = json.loads(gzip.decompress((kept / "neo4j.json.gz").read_bytes()))
    for labels, values in nodes:
        neo4j_driver.execute_query(f"CREATE (n:{':'.join(labels)}) SET n = $values", values=values)
    for name, start, end, values in edges:
        neo4j_driver.execute_query(
            "MATCH (a {kind: $a[0], id: $a[1]}), (b {kind: $b[0], id: $b[1]}) "
            f"CREATE (a)-[e:{name}]->(b) SET e = $values",
            {"a": start, "b": end, "values": values},
        )
    with open_store(neo4j_location) as store:
        assert_whole(store, kept, tmp_path)
        version = "MATCH (g:Graph) RETURN g.schema_version"
        assert_upgraded_by_a_screening_alone(
            store, lambda: neo4j_driver.execute_query(version).records[0][0]
        )


@each_format
def test_outcomes_that_waited(kept, store):
    (folder := outbox._folder_of(store)).mkdir(parents=True)
    [file] = kept.glob("outbox.*")
    shutil.copy(file, folder)
    assert outbox.deliver_waiting(store)
    waiting = json.loads(file.read_text())["batch"]
    assert len(store.outcomes()) == len(waiting["outcomes"])
    assert len(store.screenings()) == len(waiting.get("screenings", ()))


@each_format
@opens_pickles
def test_a_model_folder(kept, pipelore):
    folder, table = kept / "model", kept / "table.csv"
    found = pipelore(f"predict {folder} {table} --proba --json").json["columns"]
    for label, expected in json.loads((kept / "probabilities.json").read_text()).items():
        assert found[label][:5] == pytest.approx(expected, rel=1e-4)
    scored = pipelore(f"score {folder} {table} --no-write --json").json
    assert (scored["metric"], scored["score"]) == ("log_loss", pytest.approx(0.2108, abs=1e-3))
    assert pipelore(f"refit {folder} {table} --no-write").status == 0
    pipelore(f"rerun {folder} --table {table}")
    assert load_model(Path("pipelore-rerun")).weights == load_model(folder).weights
