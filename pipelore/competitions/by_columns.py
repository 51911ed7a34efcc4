"""Recognise the test table and the sample by their columns, where their names say nothing."""

from collections.abc import Sequence

from pipelore.competitions.cells import Reader, is_empty, names_in, text_of
from pipelore.competitions.contents import Entry


def likely_test_table(tables: Sequence[Entry], reader: Reader) -> Entry | None:
    """The one table that has the most columns of a wider table, and none of its own."""

    def is_part_of_another(entry: Entry) -> bool:
        own = filled_columns(entry, reader)
        others = (filled_columns(each, reader) for each in tables)
        return any(len(names) > len(own) == len(names_in(own, names)) for names in others)

    offered = (each for each in tables if each.side != "train" and not each.is_named_labels)
    widths = {each: len(_varying(each, reader)) for each in offered if is_part_of_another(each)}
    widest = [each for each, width in widths.items() if 0 < width == max(widths.values())]
    return widest[0] if len(widest) == 1 else None


def likely_sample(tables: Sequence[Entry], test: Entry, reader: Reader) -> Entry | None:
    """The one table with as many rows as `test`, its ids, and otherwise just placeholders."""
    inputs = filled_columns(test, reader)

    def is_sample(entry: Entry) -> bool:
        names = reader.names(entry)
        ids = {*names[:1], *names_in(names, inputs)}
        return set(_varying(entry, reader)) <= ids < set(names) and len(
            reader.cells(entry).frame
        ) == len(reader.cells(test).frame)

    found = [each for each in tables if each != test and each.side != "train" and is_sample(each)]
    return found[0] if len(found) == 1 else None


def filled_columns(entry: Entry, reader: Reader) -> list[str]:
    """The columns that have a value in the first rows."""
    return [str(name) for name, cells in reader.head(entry).items() if not is_empty(cells)]


def _varying(entry: Entry, reader: Reader) -> list[str]:
    return [str(name) for name, cells in reader.head(entry).items() if text_of(cells).nunique() > 1]
