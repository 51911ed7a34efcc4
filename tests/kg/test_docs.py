"""The manual's Cypher queries and its example snapshot, read from their pages and run."""

import gzip
import re
from pathlib import Path

import pytest

from pipelore.kg.location import open_store
from pipelore.kg.records import Batch, Help, Suit
from pipelore.kg.snapshot import read_snapshot, write_snapshot
from tests.kg.samples import groundwork, outcome, run, screening, task

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.neo4j
def test_the_cypher_queries_answer_what_they_claim(neo4j_location, neo4j_driver):
    with open_store(neo4j_location) as store:
        store.write(groundwork())
        store.write(
            Batch(
                tasks=[task(patterns=("imbalanced",))],
                outcomes=[
                    outcome(scores={"roc_auc": (0.5, 0.75)}),
                    outcome(pipeline="stump", scores={"roc_auc": (0.75, 1.0)}, blend_weight=1.0),
                    outcome("price", status="timeout", scores={}),
                ],
                screenings=[screening()],
                runs=[run(score=0.875)],
            )
        )
        ends = {"algorithm": "random_forest", "pattern": "imbalanced"}
        store.set_suits([Suit(**ends, lift=0.1, interval=(0.0, 0.2), tasks=5, families=5)])
        for_amounts = {"concept": "amount", "lift": 2.0, "tasks": 5, "families": 5}
        store.set_helps(
            [
                Help(recipe="ratio", interval=(1.5, 2.5), **for_amounts),
                Help(recipe="total", interval=(0.5, 3.5), **for_amounts),
            ]
        )
    queries = examples("how-to/query-the-graph.md", "cypher")
    *answers, [drawn] = (neo4j_driver.execute_query(query).records for query in queries)
    assert [node["name"] for node in drawn["path"].nodes] == [*ends.values(), "default"]
    assert [[tuple(row) for row in rows] for rows in answers] == [
        [("default", "A stump", 0.875)],
        [("random_forest", 1)],
        [("A forest", "timeout", 1)],
        [("credit", "bad", "roc_auc", 0.875)],
        [("default", "mean Debt by zip", 0.25)],
        [("Debt", "amount", "ratio", 2.0)],
    ]


def test_the_example_snapshot_is_just_what_an_export_writes(tmp_path):
    (example,) = examples("reference/graph.md", "json")
    (tmp_path / "example").write_bytes(gzip.compress(example.encode()))
    write_snapshot(read_snapshot(tmp_path / "example"), tmp_path / "again")
    assert gzip.decompress((tmp_path / "again").read_bytes()).decode() == example
