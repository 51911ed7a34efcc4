"""The graph's layout in SQLite: a table per kind of record, holding its documents and keys."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from pipelore.kg.kinds import KINDS, OUTCOME, RUN, SCREENING, TASK, RecordKind
from pipelore.kg.records import Help, Stats, Suit
from pipelore.kg.stores.transaction import (
    Selector,
    Similarity,
    StoredRecord,
    Transaction,
    new_revision,
)

# What stands before the document, in the tables where that is more than an id.
_KEY_COLUMNS: dict[RecordKind[Any], Callable[[Any], tuple[str, ...]]] = {
    TASK: attrgetter("id", "table"),
    OUTCOME: attrgetter("task", "pipeline", "protocol"),
    SCREENING: attrgetter("task", "protocol", "source"),
    RUN: attrgetter("id", "task"),
}

_SCHEMA = (
    "CREATE TABLE graph (revision TEXT NOT NULL)",
    *(
        f"CREATE TABLE {kind.plural} (id TEXT PRIMARY KEY, record TEXT NOT NULL)"
        for kind in KINDS
        if kind not in _KEY_COLUMNS
    ),
    "CREATE TABLE tasks (id TEXT PRIMARY KEY, table_id TEXT NOT NULL, record TEXT NOT NULL)",
    "CREATE INDEX tasks_by_table ON tasks (table_id)",
    # Apart from the tasks, so that reading or changing a revision never touches a profile.
    "CREATE TABLE task_revisions (task TEXT PRIMARY KEY, revision TEXT NOT NULL) WITHOUT ROWID",
    """CREATE TABLE outcomes (
        task TEXT, pipeline TEXT, protocol TEXT, record TEXT NOT NULL,
        PRIMARY KEY (task, pipeline, protocol)
    )""",
    "CREATE TABLE runs (id TEXT PRIMARY KEY, task TEXT NOT NULL, record TEXT NOT NULL)",
    "CREATE INDEX runs_by_task ON runs (task)",
    "CREATE TABLE suits (record TEXT NOT NULL)",
    "CREATE TABLE similar (task TEXT, other TEXT, weight REAL NOT NULL, PRIMARY KEY (task, other))",
    "CREATE INDEX similar_by_other ON similar (other)",
)

_ADDED_IN_VERSION_2 = (
    """CREATE TABLE screenings (
        task TEXT, protocol TEXT, source TEXT NOT NULL, record TEXT NOT NULL,
        PRIMARY KEY (task, protocol)
    )""",
    "CREATE TABLE helps (record TEXT NOT NULL)",
    "PRAGMA user_version = 2",
)

_DELETE_TASK = (
    "DELETE FROM outcomes WHERE task = :task",
    "DELETE FROM runs WHERE task = :task",
    "DELETE FROM similar WHERE task = :task OR other = :task",
    "DELETE FROM task_revisions WHERE task = :task",
    "DELETE FROM tasks WHERE id = :task",
    "DELETE FROM tables WHERE id = :table AND id NOT IN (SELECT table_id FROM tasks)",
)

_SOURCE = "json_extract(record, '$.source')"

_STATS = """
    SELECT (SELECT count(*) FROM tasks) AS tasks,
           (SELECT count(*) FROM tables) AS tables,
           (SELECT count(DISTINCT json_extract(record, '$.family')) FROM tables) AS families,
           (SELECT count(*) FROM pipelines) AS pipelines,
           (SELECT count(*) FROM operators) AS operators,
           (SELECT count(*) FROM outcomes) AS outcomes,
           (SELECT count(*) FROM runs) AS runs,
           (SELECT count(*) FROM model_versions) AS model_versions
"""


class SqliteTransaction(Transaction):
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def create_schema(self) -> None:
        for statement in _SCHEMA:
            self._connection.execute(statement)
        self._connection.execute("INSERT INTO graph VALUES (?)", [new_revision()])
        self._upgrade()

    def documents(
        self, kind: RecordKind[Any], by: Selector, values: list[str] | None
    ) -> Iterator[bytes]:
        if kind is SCREENING and self._is_version_1():
            return
        # As bytes, which spares Python decoding text that msgspec would only encode again.
        select = f"SELECT CAST(record AS BLOB) FROM {kind.plural}"
        if values is None:
            yield from (row[0] for row in self._connection.execute(select))
        for value in values or ():
            rows = self._connection.execute(f"{select} WHERE {by} = ?", [value])
            yield from (row[0] for row in rows)

    def put(self, kind: RecordKind[Any], entries: Sequence[StoredRecord]) -> None:
        if kind is SCREENING:
            self._upgrade()
        keys_of = _KEY_COLUMNS.get(kind, lambda record: (kind.id_of(record),))
        keys = "?, " * len(keys_of(entries[0].record))
        self._connection.executemany(
            f"INSERT OR REPLACE INTO {kind.plural} VALUES ({keys}CAST(? AS TEXT))",
            ((*keys_of(entry.record), entry.document) for entry in entries),
        )

    def delete_task(self, task: str, table: str) -> None:
        for statement in _DELETE_TASK:
            self._delete(statement, [{"task": task, "table": table}])
        if not self._is_version_1():
            self._delete("DELETE FROM screenings WHERE task = ?", [(task,)])

    def delete_from(self, source: str, tasks: Sequence[str]) -> None:
        rows = [(task, source) for task in tasks]
        self._delete(f"DELETE FROM outcomes WHERE task = ? AND {_SOURCE} = ?", rows)
        if not self._is_version_1():
            self._delete("DELETE FROM screenings WHERE task = ? AND source = ?", rows)

    def delete_nodes(self, kind: RecordKind[Any], ids: Sequence[str]) -> None:
        self._delete(f"DELETE FROM {kind.plural} WHERE id = ?", zip(ids))

    def outcome_counts(self, by: str) -> dict[str, int]:
        key = _SOURCE if by == "source" else by
        return dict(self._connection.execute(f"SELECT {key}, count(*) FROM outcomes GROUP BY 1"))

    def screening_values(self, field: str) -> set[str]:
        return set(self._from_version_2(f"SELECT DISTINCT {field} FROM screenings"))

    def tasks_from(self, source: str) -> list[str]:
        query = f"SELECT DISTINCT task FROM outcomes WHERE {_SOURCE} = ?"
        tried = [task for (task,) in self._connection.execute(query, [source])]
        screened = self._from_version_2("SELECT task FROM screenings WHERE source = ?", source)
        return sorted({*tried, *screened})

    def set_suits(self, suits: Sequence[Suit]) -> None:
        self._set_edges("suits", suits)

    def suits(self) -> list[dict[str, Any]]:
        rows = self._connection.execute("SELECT record FROM suits")
        return [msgspec.json.decode(document) for (document,) in rows]

    def set_helps(self, helps: Sequence[Help]) -> None:
        self._upgrade()
        self._set_edges("helps", helps)

    def helps(self) -> list[dict[str, Any]]:
        return list(map(msgspec.json.decode, self._from_version_2("SELECT record FROM helps")))

    def set_similar(self, tasks: Sequence[str], edges: Sequence[Similarity]) -> None:
        self._connection.executemany("DELETE FROM similar WHERE task = ?", zip(tasks))
        self._connection.executemany(
            "INSERT INTO similar SELECT a.id, b.id, :weight FROM tasks AS a, tasks AS b "
            "WHERE a.id = :task AND b.id = :other",
            ({"task": task, "other": other, "weight": weight} for task, other, weight in edges),
        )

    def similar(self, tasks: list[str] | None) -> list[Similarity]:
        select, run = "SELECT task, other, weight FROM similar", self._connection.execute
        if tasks is None:
            return run(select).fetchall()
        return [edge for task in tasks for edge in run(f"{select} WHERE task = ?", [task])]

    def stamp(self, revision: str, tasks: Collection[str], tables: Collection[str]) -> None:
        self._connection.execute("UPDATE graph SET revision = ?", [revision])
        self._connection.executemany(
            "INSERT OR REPLACE INTO task_revisions VALUES (?, ?)",
            ((task, revision) for task in tasks),
        )
        self._connection.executemany(
            "INSERT OR REPLACE INTO task_revisions SELECT id, ? FROM tasks WHERE table_id = ?",
            ((revision, table) for table in tables),
        )

    def revision(self) -> str:
        return self._connection.execute("SELECT revision FROM graph").fetchone()[0]

    def task_revisions(self) -> dict[str, str]:
        return dict(self._connection.execute("SELECT * FROM task_revisions ORDER BY task"))

    def stats(self) -> Stats:
        cursor = self._connection.execute(_STATS)
        screenings = sum(self._from_version_2("SELECT count(*) FROM screenings"))
        return Stats(**sqlite3.Row(cursor, cursor.fetchone()), screenings=screenings)

    def _is_version_1(self) -> bool:
        # Asked each time, as another process may upgrade the graph while it is open here.
        return self._connection.execute("PRAGMA user_version").fetchone()[0] < 2

    def _upgrade(self) -> None:
        if self._is_version_1():
            for statement in _ADDED_IN_VERSION_2:
                self._connection.execute(statement)

    def _from_version_2(self, query: str, *parameters: str) -> list[Any]:
        """The one column that `query` selects, from a table that an older graph lacks."""
        rows = () if self._is_version_1() else self._connection.execute(query, parameters)
        return [value for (value,) in rows]

    def _set_edges(self, table: str, edges: Sequence[Suit | Help]) -> None:
        self._connection.execute(f"DELETE FROM {table}")
        documents = ([msgspec.json.encode(edge).decode()] for edge in edges)
        self._connection.executemany(f"INSERT INTO {table} VALUES (?)", documents)

    def _delete(self, statement: str, rows: Iterable[Any]) -> None:
        # Otherwise the deleted names would linger in the file's free pages.
        self._connection.execute("PRAGMA secure_delete = ON")
        self._connection.executemany(statement, rows)
