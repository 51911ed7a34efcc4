"""The columns that are no features, which scoring a model on new rows reads."""

from typing import Any, Self

import msgspec

from pipelore.tables.columns import Column
from pipelore.tasks.task import Task


class Roles(msgspec.Struct, frozen=True, kw_only=True):
    target: Column
    positive: int = 1  # the number of a binary target's positive class
    weight: Column | None = None
    group: Column | None = None
    time: Column | None = None

    @classmethod
    def of(cls, task: Task) -> Self:
        columns = {column.name: column for column in task.table.columns}
        named = {name: columns.get(getattr(task, name)) for name in ("weight", "group", "time")}
        return cls(target=columns[task.target], positive=int(task.truth.positive), **named)

    @classmethod
    def in_setup(cls, setup: dict[str, Any]) -> Self:
        """Those of a model of format 1, which has them only in its run's record."""
        named = {
            role: Column(name, setup["columns"][name])
            for role in ("target", "weight", "group", "time")
            if (name := setup.get(role))
        }
        return cls(positive=setup.get("positive", 1), **named)
