"""`Subject`, which relates the names in some code to a table, a task and a target."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pipelore.ingest.code.recipes import Match, cleaned, matching
from pipelore.ingest.code.state import Findings
from pipelore.ingest.code.values import Term
from pipelore.tables.columns import Column
from pipelore.tables.names import clean_names, locate
from pipelore.tables.table import Table
from pipelore.tasks.task import Task

# A column that goes through these is still the same target.
_RECODING = ("log", "log1p", "sqrt", "map", "==", "!=", "where", "factorize", "item")


@dataclass(frozen=True)
class Subject:
    table: Table | None
    task: Task | None
    target: str | None

    def has(self, name: str) -> bool:
        """Whether the task has a column of this name to learn from."""
        column = column_in(self.table, name)
        return bool(self.task and column and column in (*self.task.columns, *self.task.nameable))

    def lacks(self, names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if self.task and not self.has(name))

    def is_the_target(self, name: str) -> bool:
        return self._described(name)[0] == self.target

    def reads_the_target(self, made: Term) -> bool:
        return any(map(self.is_the_target, made.reads))

    def may_be_predicted(self, made: Any, found: Findings) -> bool:
        """Whether a model that is fitted to `made` may predict the target. It may if unknown."""
        return not isinstance(made, Term) or any(map(self.is_the_target, names_of(made, found)))

    def recipe_for(self, made: Term) -> Match | None:
        match = matching(made, self.target, self._described)
        return None if match and self.lacks(match.feature.columns) else match

    def _described(self, name: str) -> tuple[str, str | None]:
        column = column_in(self.table, name)
        return (column.name, column.kind) if column else (name, None)


def column_in(table: Table | None, name: str | None) -> Column | None:
    if table is None or name is None:
        return None
    [place] = locate(clean_names([name]), [column.name for column in table.columns])
    return None if place is None else table.columns[place]


def names_of(target: Term, found: Findings) -> list[str]:
    """What a table may call a model's target: the column that it recodes, or the code's name."""
    source = cleaned(target)
    while source.operation in _RECODING and isinstance(source.arguments[0], Term):
        source = cleaned(source.arguments[0])
    own = [source.arguments[0]] if source.operation == "column" else []
    return own + [
        e.name
        for e in found.derived.values()
        if cleaned(e.term) == cleaned(target) != source or e.term == target
    ]
