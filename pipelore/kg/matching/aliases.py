"""Aliases: keys that show when two sources hold the same data set."""

import math
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from pipelore.kg.records import TableRecord, TaskRecord

_OPENML_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?openml\.org/([dt])/(\d+)/?")


def aliases_in(text: str) -> list[str]:
    """The alias of a name or an OpenML address. A bare number is ambiguous, and has none."""
    if found := _OPENML_ADDRESS.fullmatch(text):
        return [openml_alias(found[1], int(found[2]))]
    key = bare(text)
    return [key] if key and not key.isdecimal() else []


def openml_alias(kind: str, number: int) -> str:
    return f"openml/{kind}/{number}"


def shape_alias(rows: float, columns: float, classes: float, rarest: float) -> str:
    """An alias from four counts, in all of which two tables seldom agree by chance."""
    return "shape/" + "/".join(str(round(count)) for count in (rows, columns, classes, rarest))


def aliases_of(table: TableRecord, task: TaskRecord) -> Iterator[str]:
    """The aliases of a table that Pipelore has read: its names and its shape."""
    published = PurePosixPath(task.provenance.get("source_id", "")).stem
    for name in (table.name, table.family, published):
        yield from aliases_in(name)
    logs = [task.profile.get(field) for field in ("log_classes", "log_rarest_class_rows")]
    if counts := [math.exp(each) for each in logs if each is not None and None not in logs]:
        yield shape_alias(task.rows, len(table.columns), *counts)


def bare(name: str) -> str:
    """Normalise a name, so that `credit-g`, `credit_g` and `Credit G` are equal."""
    return re.sub(r"[\W_]+", "", name.casefold())
