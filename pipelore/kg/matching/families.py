"""Group the copies of one data set into a family, whatever their sources and order of arrival."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from pipelore.kg.matching.aliases import aliases_of
from pipelore.kg.records import Batch, TableRecord, TaskRecord
from pipelore.kg.store import Store


class Families:
    """Matches tables by their aliases. A table that Pipelore has read never changes family.

    An external table, known only from another tool's results, moves when an alias links it to
    another family.
    """

    def __init__(self, store: Store) -> None:
        self._family_of: dict[str, str] = {}  # by alias
        self._fixed: set[str] = set()
        self._external: dict[str, TableRecord] = {}
        self._members: dict[str, set[str]] = defaultdict(set)
        self._changed: set[str] = set()
        tables = {table.id: table for table in store.tables()}
        for task in store.tasks():
            if task.table in tables and tables[task.table].columns:
                self.add_read(tables[task.table], task)
        external = [table for table in tables.values() if not table.columns]
        for table in external:
            self._add_external(table)
        # A table that was read since may be the link between two families.
        for table in external:
            self.join(table)
        self._changed = {table.id for table in external if self._external[table.id] != table}

    def named_by(self, aliases: Sequence[str]) -> str | None:
        return next(iter(self._matching(aliases)), None)

    def add_read(self, table: TableRecord, task: TaskRecord) -> None:
        self._fixed.add(table.family)
        for alias in aliases_of(table, task):
            self._family_of.setdefault(alias, table.family)

    def join(self, table: TableRecord) -> None:
        """Add an external table, and merge the families that its aliases link."""
        known = self._external.get(table.id)
        aliases = tuple(dict.fromkeys((*(known.aliases if known else ()), *table.aliases)))
        family, *others = self._matching(aliases, known) or [table.family]
        for other in set(others) - self._fixed:
            for id in self._members.pop(other, ()):
                self._add_external(structs.replace(self._external[id], family=family))
                self._changed.add(id)
        self._add_external(structs.replace(table, family=family, aliases=aliases))
        self._changed.add(table.id)

    def take_changed(self) -> list[TableRecord]:
        changed, self._changed = self._changed, set()
        return [self._external[id] for id in changed]

    def _matching(self, aliases: Sequence[str], known: TableRecord | None = None) -> list[str]:
        found = [known.family] if known else []
        found += [self._family_of[alias] for alias in aliases if alias in self._family_of]
        return sorted(dict.fromkeys(found), key=lambda family: family not in self._fixed)

    def _add_external(self, table: TableRecord) -> None:
        self._external[table.id] = table
        self._members[table.family].add(table.id)
        for alias in table.aliases:
            if self._family_of.get(alias) not in self._fixed:
                self._family_of[alias] = table.family


def regroup(store: Store) -> None:
    """Move the external tables whose data set Pipelore has since read into its family."""
    has_external = not all(table.columns for table in store.tables())
    if has_external and (moved := Families(store).take_changed()):
        store.write(Batch(tables=moved))
