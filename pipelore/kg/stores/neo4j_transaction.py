"""The graph's layout in Neo4j, and the Cypher that reads and writes it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
from neo4j import ManagedTransaction

from pipelore.errors import GraphError
from pipelore.identity import content_id
from pipelore.kg.kinds import OPERATOR, OUTCOME, PIPELINE, RUN, SCREENING, TASK, RecordKind
from pipelore.kg.records import Help, PipelineRecord, Stats, Suit, TaskRecord
from pipelore.kg.store import SCHEMA_VERSION
from pipelore.kg.stores.cypher import merge, node
from pipelore.kg.stores.neo4j_features import Screened, redrawing
from pipelore.kg.stores.neo4j_properties import Properties, label, properties, step_properties
from pipelore.kg.stores.transaction import (
    Selector,
    Similarity,
    StoredRecord,
    Transaction,
    new_revision,
)

SCHEMA = (
    "CREATE CONSTRAINT pipelore_key IF NOT EXISTS "
    "FOR (n:Pipelore) REQUIRE (n.kind, n.id) IS UNIQUE",
    "CREATE INDEX pipelore_id IF NOT EXISTS FOR (n:Pipelore) ON (n.id)",
)

_ROWS_PER_QUERY = 2_000

_GRAPH = node("graph", "Graph", "'graph'")
_OWN_TASKS = "(task:Pipelore:Task)"

# What follows the writing of a `node` from a `row`: its old edges go, and its new ones come.
_UNLINK = "CALL (node) {{ MATCH (node)-[old:{}]->(:Pipelore) DELETE old }}"
_EDGES: dict[RecordKind[Any], str] = {
    TASK: f"""
        {_UNLINK.format("ON|SHOWS")}
        MATCH {node("table", "Table", "node.table")}
        CREATE (node)-[:ON]->(table)
        FOREACH (name IN row.neighbours |
            {merge("pattern", "Pattern", "name")}
            MERGE (node)-[:SHOWS]->(pattern))
    """,
    OPERATOR: f"""
        {_UNLINK.format("IN")}
        WITH node WHERE node.algorithm IS NOT NULL
        {merge("algorithm", "Algorithm", "node.algorithm")}
        CREATE (node)-[:IN]->(algorithm)
    """,
    PIPELINE: f"""
        {_UNLINK.format("USES")}
        UNWIND row.neighbours AS step
        MATCH {node("operator", "Operator", "step.operator")}
        CREATE (node)-[uses:USES]->(operator) SET uses = step
    """,
    SCREENING: f"""
        {_UNLINK.format("OF")}
        MATCH {node("task", "Task", "node.task")}
        CREATE (node)-[:OF]->(task)
    """,
    RUN: f"""
        {_UNLINK.format("SOLVED")}
        MATCH {node("task", "Task", "node.task")}
        CREATE (node)-[:SOLVED]->(task)
    """,
}

# From a task to `each` of its records.
_OF_TASK: dict[RecordKind[Any], str] = {
    OUTCOME: "-[each:TRIED]->(:Pipelore)",
    SCREENING: "<-[:OF]-(each:Pipelore)",
    RUN: "<-[:SOLVED]-(each:Pipelore)",
}

_EACH_OUTCOME = f"""
    UNWIND keys($rows_by_task) AS id
    MATCH {node("task", "Task", "id")}
    UNWIND $rows_by_task[id] AS row
    MATCH {node("pipeline", "Pipeline", "row.pipeline")}
"""
# MERGE would search a task's edges for every row, and under the lock we know which are new.
_ADD_OUTCOMES = f"{_EACH_OUTCOME} CREATE (task)-[tried:TRIED]->(pipeline) SET tried = row"
_REPLACE_OUTCOMES = f"""
    {_EACH_OUTCOME}
    MATCH (task)-[tried:TRIED {{protocol: row.protocol}}]->(pipeline) SET tried = row
"""

_DELETE_TASK = f"""
    MATCH {node("task", "Task", "$task")}
    CALL (task) {{ MATCH (task)<-[:SOLVED]-(run:Pipelore) DETACH DELETE run }}
    DETACH DELETE task
    WITH count(*) AS deleted
    MATCH {node("table", "Table", "$table")} WHERE NOT (table)<-[:ON]-(:Pipelore)
    DETACH DELETE table
"""

_OUTCOMES = f"{_OWN_TASKS}-[tried:TRIED]->(:Pipelore)"
_DELETE_OUTCOMES = f"""
    UNWIND $tasks AS id
    MATCH {node("task", "Task", "id")}-[tried:TRIED {{source: $source}}]->(:Pipelore) DELETE tried
"""
_SCREENINGS = "(screening:Pipelore:Screening)"
_DELETE_SCREENINGS = f"""
    UNWIND $tasks AS id
    MATCH {node("task", "Task", "id")}<-[:OF]-(screening:Pipelore)
    WHERE $source IS NULL OR screening.source = $source
    DETACH DELETE screening
    RETURN collect(DISTINCT task.id)
"""
_SCREENINGS_BY_TABLE = f"""
    UNWIND $tasks AS id
    MATCH {node("changed", "Task", "id")}-[:ON]->(table:Pipelore)
    WITH DISTINCT table
    RETURN table.id, COLLECT {{
        MATCH (table)<-[:ON]-(task:Pipelore)<-[:OF]-(screening:Pipelore)
        RETURN [task.target, screening.record]
    }}
"""

_SUITS = "(:Pipelore:Algorithm)-[edge:SUITS]->(:Pipelore)"
_ADD_SUITS = f"""
    UNWIND $rows AS row
    {merge("algorithm", "Algorithm", "row.algorithm")}
    {merge("pattern", "Pattern", "row.pattern")}
    CREATE (algorithm)-[edge:SUITS]->(pattern) SET edge = row
"""
_HELPS = "(:Pipelore:Recipe)-[edge:HELPS]->(:Pipelore)"
_DELETE_HELPS = f"""
    UNWIND $ends AS ends
    MATCH {node("recipe", "Recipe", "ends[0]")}-[edge:HELPS {{concept: ends[1]}}]->(:Pipelore)
    DELETE edge
"""
_ADD_HELPS = f"""
    UNWIND $rows AS row
    {merge("recipe", "Recipe", "row.recipe")}
    {merge("concept", "Concept", "row.concept")}
    CREATE (recipe)-[edge:HELPS]->(concept) SET edge = row
"""
_DELETE_SIMILAR = f"""
    UNWIND $tasks AS id
    MATCH {node("task", "Task", "id")}-[edge:SIMILAR_TO]->(:Pipelore) DELETE edge
"""
_ADD_SIMILAR = f"""
    UNWIND $edges AS edge
    MATCH {node("task", "Task", "edge[0]")}
    MATCH {node("other", "Task", "edge[1]")}
    CREATE (task)-[:SIMILAR_TO {{weight: edge[2]}}]->(other)
"""

_STATS = f"""
    RETURN COUNT {{ {_OWN_TASKS} }} AS tasks,
           COUNT {{ (:Pipelore:Table) }} AS tables,
           COUNT {{ MATCH (table:Pipelore:Table) RETURN DISTINCT table.family }} AS families,
           COUNT {{ (:Pipelore:Pipeline) }} AS pipelines,
           COUNT {{ (:Pipelore:Operator) }} AS operators,
           COUNT {{ {_OUTCOMES} }} AS outcomes,
           COUNT {{ {_SCREENINGS} }} AS screenings,
           COUNT {{ (:Pipelore:Run) }} AS runs,
           COUNT {{ (:Pipelore:ModelVersion) }} AS model_versions
"""


class Neo4jTransaction(Transaction):
    def __init__(self, transaction: ManagedTransaction) -> None:
        self._transaction = transaction

    def schema_version(self) -> int | None:
        """None if the database holds no graph yet."""
        query = f"OPTIONAL MATCH {_GRAPH} RETURN graph.schema_version"
        return self._transaction.run(query).value()[0]

    def create_graph(self) -> None:
        self._run(
            f"MERGE {_GRAPH} ON CREATE "
            "SET graph:Graph, graph.schema_version = $version, graph.revision = $revision",
            version=SCHEMA_VERSION,
            revision=new_revision(),
        )

    def lock(self) -> None:
        """Wait for other writers. Neo4j holds a written node's lock until the transaction ends."""
        self._from_graph("SET graph.locked = true REMOVE graph.locked RETURN true")

    def documents(
        self, kind: RecordKind[Any], by: Selector, values: list[str] | None
    ) -> Iterator[str]:
        if by == "task":
            chosen = _OWN_TASKS if values is None else node("task", "Task", "value")
            edge = _OF_TASK[kind]
            # The driver pays far more for a row than for an item of a list, so send one a task.
            query = f"MATCH {chosen} RETURN COLLECT {{ MATCH (task){edge} RETURN each.record }}"
        else:
            name = label(kind)
            chosen = f"(each:Pipelore:{name})" if values is None else node("each", name, "value")
            query = f"MATCH {chosen} RETURN collect(each.record)"
        if values is not None:
            query = f"UNWIND $values AS value {query}"
        for (documents,) in self._transaction.run(query, values=values):
            yield from documents

    def put(self, kind: RecordKind[Any], entries: Sequence[StoredRecord]) -> None:
        for start in range(0, len(entries), _ROWS_PER_QUERY):
            some = entries[start : start + _ROWS_PER_QUERY]
            if kind is OUTCOME:
                self._put_outcomes(some)
            else:
                self._put_nodes(kind, some)
        if kind is SCREENING:
            self._redraw([entry.record.task for entry in entries])
            # From now on a release that would lose them in an export must refuse the graph.
            self._run(f"MATCH {_GRAPH} WHERE graph.schema_version < 2 SET graph.schema_version = 2")

    def delete_task(self, task: str, table: str) -> None:
        self._delete_screenings([task])
        self._run(_DELETE_TASK, task=task, table=table)

    def delete_from(self, source: str, tasks: Sequence[str]) -> None:
        self._run(_DELETE_OUTCOMES, source=source, tasks=list(tasks))
        self._delete_screenings(list(tasks), source)

    def delete_nodes(self, kind: RecordKind[Any], ids: Sequence[str]) -> None:
        chosen = node("node", label(kind), "id")
        self._run(f"UNWIND $ids AS id MATCH {chosen} DETACH DELETE node", ids=list(ids))

    def outcome_counts(self, by: str) -> dict[str, int]:
        counted = f"MATCH {_OUTCOMES} WITH tried.{by} AS key, count(*) AS count"
        return dict(self._transaction.run(f"{counted} RETURN collect([key, count])").value()[0])

    def screening_values(self, field: str) -> set[str]:
        query = f"MATCH {_SCREENINGS} RETURN collect(DISTINCT screening.{field})"
        return set(self._transaction.run(query).value()[0])

    def tasks_from(self, source: str) -> list[str]:
        query = f"""
            RETURN COLLECT {{
                MATCH {_OUTCOMES} WHERE tried.source = $source RETURN task.id AS id
                UNION
                MATCH {_SCREENINGS} WHERE screening.source = $source RETURN screening.task AS id
            }}
        """
        return self._transaction.run(query, source=source).value()[0]

    def set_suits(self, suits: Sequence[Suit]) -> None:
        self._run(f"MATCH {_SUITS} DELETE edge")
        self._run(_ADD_SUITS, rows=msgspec.json.decode(msgspec.json.encode(suits)))

    def suits(self) -> list[dict[str, Any]]:
        return self._transaction.run(f"MATCH {_SUITS} RETURN collect(properties(edge))").value()[0]

    def set_helps(self, helps: Sequence[Help]) -> None:
        # A run changes a small part of these many edges, so only that part is written.
        stored, wanted = set(msgspec.convert(self.helps(), list[Help])), set(helps)
        self._run(_DELETE_HELPS, ends=[[each.recipe, each.concept] for each in stored - wanted])
        self._run(_ADD_HELPS, rows=msgspec.json.decode(msgspec.json.encode(wanted - stored)))

    def helps(self) -> list[dict[str, Any]]:
        return self._transaction.run(f"MATCH {_HELPS} RETURN collect(properties(edge))").value()[0]

    def set_similar(self, tasks: Sequence[str], edges: Sequence[Similarity]) -> None:
        self._run(_DELETE_SIMILAR, tasks=list(tasks))
        self._run(_ADD_SIMILAR, edges=list(map(list, edges)))

    def similar(self, tasks: list[str] | None) -> list[Similarity]:
        chosen = f"UNWIND $tasks AS id MATCH {node('task', 'Task', 'id')}"
        query = (
            f"{f'MATCH {_OWN_TASKS}' if tasks is None else chosen}-[edge:SIMILAR_TO]->"
            "(other:Pipelore) RETURN collect([task.id, other.id, edge.weight])"
        )
        return list(map(tuple, self._transaction.run(query, tasks=tasks).value()[0]))

    def stamp(self, revision: str, tasks: Collection[str], tables: Collection[str]) -> None:
        self._run(
            f"""
            CALL () {{
                UNWIND $tasks AS id MATCH {node("node", "Task", "id")} RETURN node
                UNION
                UNWIND $tables AS id
                MATCH {node("table", "Table", "id")}<-[:ON]-(node:Pipelore) RETURN node
                UNION
                MATCH {_GRAPH} RETURN graph AS node
            }}
            SET node.revision = $revision
            """,
            revision=revision,
            tasks=list(tasks),
            tables=list(tables),
        )

    def revision(self) -> str:
        return self._from_graph("RETURN graph.revision")

    def task_revisions(self) -> dict[str, str]:
        query = f"MATCH {_OWN_TASKS} RETURN collect([task.id, task.revision])"
        return dict(sorted(self._transaction.run(query).value()[0]))

    def stats(self) -> Stats:
        return Stats(**self._transaction.run(_STATS).data()[0])

    def _put_outcomes(self, entries: Sequence[StoredRecord]) -> None:
        for query, is_new in ((_ADD_OUTCOMES, True), (_REPLACE_OUTCOMES, False)):
            rows_by_task: dict[str, list[Properties]] = {}
            for row in (_with_document(entry) for entry in entries if entry.is_new == is_new):
                rows_by_task.setdefault(row.pop("task"), []).append(row)
            if rows_by_task:
                self._run(query, rows_by_task=rows_by_task)

    def _put_nodes(self, kind: RecordKind[Any], entries: Sequence[StoredRecord]) -> None:
        name = label(kind)
        rows = [
            {
                "properties": _with_document(entry) | {"kind": name, "id": _id(kind, entry)},
                "neighbours": _neighbours(entry.record),
            }
            for entry in entries
        ]
        edges = f"WITH node, row {_EDGES[kind]}" if kind in _EDGES else ""
        self._run(
            f"UNWIND $rows AS row MERGE {node('node', name, 'row.properties.id')} "
            f"SET node = row.properties, node:{name} {edges}",
            rows=rows,
        )

    def _delete_screenings(self, tasks: list[str], source: str | None = None) -> None:
        self._redraw(
            self._transaction.run(_DELETE_SCREENINGS, tasks=tasks, source=source).value()[0]
        )

    def _redraw(self, tasks: list[str]) -> None:
        """Bring the columns and features of these tasks' tables into line with the screenings."""
        by_table = self._transaction.run(_SCREENINGS_BY_TABLE, tasks=tasks).values()
        screened = (
            Screened(table, target, SCREENING.decode(document))
            for table, pairs in by_table
            for target, document in pairs
        )
        for query, rows in redrawing([table for table, _ in by_table], screened):
            for start in range(0, len(rows), _ROWS_PER_QUERY):
                self._run(query, rows=rows[start : start + _ROWS_PER_QUERY])

    def _from_graph(self, clauses: str) -> Any:
        for (value,) in self._transaction.run(f"MATCH {_GRAPH} {clauses}"):
            return value
        raise GraphError("The graph was deleted from Neo4j while it was open. Open it again.")

    def _run(self, query: str, **parameters: Any) -> None:
        self._transaction.run(query, parameters).consume()


def _id(kind: RecordKind[Any], entry: StoredRecord) -> str:
    id = kind.id_of(entry.record)
    return id if isinstance(id, str) else content_id(*id)


def _with_document(entry: StoredRecord) -> Properties:
    return properties(entry.record) | {"record": entry.document.decode()}


def _neighbours(record: object) -> list[str] | list[Properties]:
    if isinstance(record, TaskRecord):
        return list(record.patterns)
    return step_properties(record) if isinstance(record, PipelineRecord) else []
