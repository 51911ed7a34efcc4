"""Keep what today's code stores, as `format-N` beside this file. Never change a released folder.

scripts/with_neo4j.py python -m tests.released.keep N
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

import msgspec
from neo4j import GraphDatabase

from pipelore import PipeloreClassifier
from pipelore.kg.location import open_store
from pipelore.kg.outbox import BlendWeights, PendingWrite
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import export_graph, merge_batch, read_snapshot
from tests.kg.samples import contents, whole_graph
from tests.samples import customers


def keep(folder, graph):
    folder.mkdir()
    (frame := customers("multiclass", 90)).to_csv(folder / "table.csv", index=False)
    X, y = frame.drop(columns="y"), frame["y"]
    model = PipeloreClassifier(
        trials=2, only="linear,neighbours", remember=True, graph=graph, starter=False
    ).fit(X, y)
    model.save(folder / "model")
    for artifact in ("report.html", "pipeline.py"):  # which nothing reads back
        (folder / "model" / artifact).unlink()
    columns = zip(model.classes_, model.predict_proba(X[:5]).T.tolist(), strict=True)
    (folder / "probabilities.json").write_text(json.dumps(dict(columns)))

    with open_store(graph) as store:
        store.write(whole_graph())
        export_graph(store, folder / "snapshot.jsonl.gz")
        everything = contents(store)
    (folder / "graph.db.gz").write_bytes(gzip.compress(graph.read_bytes(), mtime=0))
    pending = PendingWrite(msgspec.structs.replace(everything, settings={}, model_versions=[]))
    blend = BlendWeights("price", everything.outcomes[-1].protocol, {"forest": 1.0})
    (folder / "outbox.json2").write_bytes(
        msgspec.json.encode(pending + PendingWrite(Batch(), (blend,)))
    )

    uri = os.environ["PIPELORE_TEST_NEO4J_URI"]
    with open_store(uri) as store:
        merge_batch(store, read_snapshot(folder / "snapshot.jsonl.gz"))
    with GraphDatabase.driver(uri, auth=("neo4j", os.environ["NEO4J_PASSWORD"])) as driver:
        nodes = "MATCH (n) RETURN labels(n), properties(n)"
        edges = "MATCH (a)-[e]->(b) RETURN type(e), [a.kind, a.id], [b.kind, b.id], properties(e)"
        dump = [driver.execute_query(query).records for query in (nodes, edges)]
    (folder / "neo4j.json.gz").write_bytes(gzip.compress(json.dumps(dump).encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        keep(Path(__file__).with_name(f"format-{sys.argv[1]}"), Path(scratch, "graph.db"))
