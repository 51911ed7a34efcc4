"""Keys by which two sources can be seen to hold the same data set."""

import math
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from pipelore.kg.records import TableRecord, TaskRecord

_OPENML_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?openml\.org/([dt])/(\d+)/?")


def aliases_in(text: str) -> list[str]:
    """A name, or an OpenML address. A bare number means something else in every source."""
    if found := _OPENML_ADDRESS.fullmatch(text):
        return [openml_alias(found[1], int(found[2]))]
    key = bare(text)
    return [key] if key and not key.isdecimal() else []


def openml_alias(kind: str, number: int) -> str:
    return f"openml/{kind}/{number}"


def shape_alias(rows: float, columns: float, classes: float, rarest: float) -> str:
    """Two tables seldom agree in all four counts by chance."""
    return "shape/" + "/".join(str(round(count)) for count in (rows, columns, classes, rarest))


def aliases_of(table: TableRecord, task: TaskRecord) -> Iterator[str]:
    """For a table that Pipelore has read."""
    published = PurePosixPath(task.provenance.get("source_id", "")).stem
    for name in (table.name, table.family, published):
        yield from aliases_in(name)
    logs = [task.profile.get(field) for field in ("log_classes", "log_rarest_class_rows")]
    if counts := [math.exp(each) for each in logs if each is not None and None not in logs]:
        yield shape_alias(task.rows, len(table.columns), *counts)


def bare(name: str) -> str:
    """`credit-g`, `credit_g` and `Credit G` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())
