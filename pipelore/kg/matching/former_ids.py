"""Find a table that a graph holds under the id that the first release gave it."""

from dataclasses import replace

from pipelore.kg.store import Store
from pipelore.tasks.task import Task


def as_stored(task: Task, store: Store) -> Task:
    """Give `task` its table's former id, if the graph knows the table by that id alone.

    It keeps its id if the target is now parsed differently, as the stored scores are then about
    other values.
    """
    table = task.table
    if table.former_id is None or task.target in table.reread:
        return task
    if {each.id for each in store.tables([table.id, table.former_id])} != {table.former_id}:
        return task
    return replace(task, table=replace(table, id=table.former_id))
