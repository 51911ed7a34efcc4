"""Give the training rows and the test rows the same inputs, and save both tables for a run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pipelore.competitions.cells import Cells, is_empty, names_in, text_of
from pipelore.competitions.competition import NONE, CompetitionOptions, ObstacleError, Reasons
from pipelore.competitions.contents import Contents
from pipelore.competitions.linking import linked_tables
from pipelore.competitions.main_tables import MainTables
from pipelore.competitions.other_tables import (
    joined_pairs,
    named_tables,
    other_tables,
    with_columns_by_id,
)
from pipelore.competitions.pool import TablePool
from pipelore.competitions.refusals import lacking, unread
from pipelore.competitions.targets import Targets
from pipelore.competitions.training_rows import without_test_rows
from pipelore.errors import listed
from pipelore.tables.inference.kinds import decide_columns
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.roles import is_named_like_key
from pipelore.tables.names import is_unnamed


class Inputs(NamedTuple):
    train: Path
    test: Path
    related: dict[str, Path]
    given: CompetitionOptions  # with the drops, links and cutoffs that these tables need


def save_inputs(tables: MainTables, targets: Targets, folder: Path, pool: TablePool) -> Inputs:
    contents, reader, given, reasons = pool.contents, pool.reader, pool.given, pool.reasons
    train, keys = targets.train, tables.matching.keys
    test = _without_answers(tables.test, targets.made_from or targets.names, reasons)
    if list(given.related) == [NONE]:
        others = []
    elif given.related:
        others = named_tables([contents.find(each, "related") for each in given.related], reader)
    else:
        answers = {*targets.names, *targets.made_from, *tables.matching.asked}
        others = other_tables(pool.free, reader, answers, reasons)
    had_only_ids = set(test.names) <= set(keys)
    train, test, others = with_columns_by_id(train, test, keys, others, targets.names, reasons)
    train, test, pictured = pool.pictures.added_to(train, test, keys, reasons)
    if had_only_ids:
        train = without_test_rows(train, test, keys, reasons, is_pictured=bool(pictured))
    related, test = joined_pairs(others, train, test, keys)
    train, test, given = _with_shared_columns(train, test, targets.names, given, reasons)
    saved = train.save(folder / "train.parquet"), test.save(folder / "test.parquet")
    files, given = linked_tables(related, saved[0], test, keys, targets.names, given, reasons)
    if not (files or pictured):
        _require_inputs(test, keys, contents)
        if code := _new_code(train, test, keys, given):
            given = replace(given, kinds={**given.kinds, code: "identifier"})
    if not pictured and (found := unread(contents)):
        reasons.add("not used", *found, is_doubt=True)
    return Inputs(*saved, files, given)


def _without_answers(test: Cells, targets: Sequence[str], reasons: Reasons) -> Cells:
    answers = list(names_in(targets, test.names).values())
    if filled := [name for name in answers if not is_empty(test.frame[name])]:
        why = "The test table has values there, which may be answers."
        reasons.add("left out", f"{listed(filled)} of {test.name}", why)
    return test.with_frame(test.frame.drop(columns=answers))


def _with_shared_columns(
    train: Cells, test: Cells, targets: Sequence[str], given: CompetitionOptions, reasons: Reasons
) -> tuple[Cells, Cells, CompetitionOptions]:
    """Both tables with the inputs that both have, under the training table's names."""

    def numbers_rows(name: str) -> bool:
        return is_unnamed(name) and bool(text_of(train.frame[name]).str.isdecimal().all())

    both = names_in([name for name in train.names if name not in targets], test.names)
    shared = {
        name: own
        for name, own in both.items()
        if not (is_empty(test.frame[own]) or (len(both) > 1 and numbers_rows(name)))
    }
    lacked = [name for name in train.names if name not in shared and name not in targets]
    if told := [name for name in lacked if not is_unnamed(name)]:
        reasons.add("left out", listed(told), "What the test rows lack can be no input.")
    # Columns that the user names must stay for the run to find, but cannot be inputs either.
    roles = [given.group, given.time, given.weight, *given.drop, *given.kinds]
    named = set(names_in(filter(None, roles), train.names).values())
    given = replace(given, drop=[*given.drop, *(name for name in lacked if name in named)])
    train = train.with_frame(train.frame.drop(columns=[n for n in lacked if n not in named]))
    frame = test.frame[list(shared.values())].set_axis(list(shared), axis=1)
    return train, test.with_frame(frame), given


def _new_code(
    train: Cells, test: Cells, keys: Sequence[str], given: CompetitionOptions
) -> str | None:
    """The id, if a run would take it for a category although no value ever comes again."""
    name = train.find(keys[0]) if len(keys) == 1 else None
    if name is None or name not in test.names or names_in([name], list(given.kinds)):
        return None
    if not text_of(pd.concat([train.frame[name], test.frame[name]])).is_unique:
        return None
    [decision] = decide_columns(train.frame[[name]], {}, Conventions())
    return name if decision.column.kind == "categorical" else None


def _require_inputs(test: Cells, keys: Sequence[str], contents: Contents) -> None:
    """Refuse rows that have nothing but an id. A date or a text may be both id and input."""
    if not set(test.names) <= set(names_in(keys, test.names).values()):
        return
    columns = [each.column for each in decide_columns(test.frame, {}, Conventions())]
    kinds = {column.kind for column in columns if not is_named_like_key(column.name)}
    has_files = unread(contents) or contents.pictures
    is_one_name = len(columns) == 1 and kinds <= {"identifier", "categorical"}
    if is_one_name or not kinds or (has_files and "date" not in kinds):
        raise ObstacleError(
            lacking(contents, "The test rows have nothing but an id to predict from")
            + " If a table has their inputs, name it with --test or --related."
        )
