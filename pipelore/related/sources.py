"""Name and read the related tables, for training and for predicting."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, TooLargeError, listed, unknown_name
from pipelore.related.keys import CompoundKey
from pipelore.related.plan import MAIN, JoinPlan
from pipelore.related.values import RelatedCells, about_table, needed_tables
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.quantities import guess_quantity
from pipelore.tables.inference.roles import is_named_like_key
from pipelore.tables.io.files import Upload, table_name
from pipelore.tables.io.unpacking import STANDARD_INPUT
from pipelore.tables.names import clean_names, locate
from pipelore.tables.table import Table, TableSource, column_position, read_cells, read_table

Related: TypeAlias = Mapping[str, TableSource] | Sequence[TableSource]
"""Tables by name, or files, which are named as they are without their endings."""

MOST_TABLES = 30
_KIND_OPTION = re.compile(r"""--kind ((?:'[^']*'|"'")+|\S+)""")


class LinkedTable:
    """A parsed table as the search for links and cutoffs sees it."""

    def __init__(self, name: str, table: Table) -> None:
        self.name, self.id, self.frame = name, table.id, table.frame.copy(deep=False)
        self.columns = {column.name: column for column in table.columns}
        self.unused = set[str]()  # these may be keys or times, but are never joined
        self.compound_keys: list[CompoundKey] = []  # which are in `frame`, but not in `columns`
        self._is_unique: dict[str, bool] = {}
        for own in (column.name for column in table.columns if column.kind == "constant"):
            # One date for all rows is a usual cutoff, though it is no use as a feature.
            self.unused.add(own)
            found = guess_quantity(own, table.cells[own], "numeric", Conventions())
            found = found or guess_quantity(own, table.cells[own], "date", Conventions())
            if found and pd.notna(found.values).any() and not is_named_like_key(own):
                self.columns[own], self.frame[own] = found.column, np.asarray(found.values)

    def find(self, column: str) -> str:
        return list(self.columns)[column_position(column, list(self.columns))]

    def has(self, column: str) -> bool:
        return locate(clean_names([column]), list(self.columns)) != [None]

    def find_all(self, written: str) -> tuple[str, ...]:
        """The column that is written, or else the columns in `store+day`."""
        return tuple(map(self.find, [written] if self.has(written) else written.split("+")))

    def columns_in(self, key: str) -> tuple[str, ...]:
        """The columns of which a key of the frame consists."""
        return next((each.parts for each in self.compound_keys if each.name == key), (key,))

    def add_key(self, parts: tuple[str, ...], are_exact: tuple[bool, ...]) -> str:
        """Add a compound key to the frame, and return its name."""
        for key in self.compound_keys:
            if (key.parts, key.are_exact) == (parts, are_exact):
                return key.name
        name = clean_names([*self.frame.columns, "+".join(parts)])[-1]
        self.compound_keys.append(key := CompoundKey(name, parts, are_exact))
        self.frame[name] = key.values(self.frame)
        return name

    def is_unique(self, column: str) -> bool:
        if column not in self._is_unique:
            values = self.frame[column].dropna()
            self._is_unique[column] = values.iloc[:1_000].is_unique and values.is_unique
        return self._is_unique[column]


class KeptTables:
    """The related tables of a fit, prepared when first needed. A pickle holds only the tables."""

    def __init__(self, plan: JoinPlan | None, related: Related) -> None:
        self._plan, self._sources = plan, named_sources(related)

    def added_to(self, cells: pd.DataFrame, newer: Related) -> pd.DataFrame:
        """`cells` and their joined columns. `newer` tables take the place of the kept ones."""
        prepared = self.prepare(newer)
        return prepared.added_to(cells) if prepared else cells

    def prepare(self, newer: Related = ()) -> RelatedCells | None:
        if named_sources(newer):
            return related_cells(self._plan, self.updated(newer))
        return self._prepared

    def updated(self, newer: Related) -> dict[str, TableSource]:
        """The kept tables by name, with `newer` ones in their place."""
        if self._plan and self._sources:
            newer = matched_sources(list(self._sources), [], newer)
        return self._sources | named_sources(newer)

    @cached_property
    def _prepared(self) -> RelatedCells | None:
        return related_cells(self._plan, self._sources)

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptTables, (self._plan, self._sources)


def named_sources(related: Related) -> dict[str, TableSource]:
    """The related tables by name."""
    pairs = list(related.items()) if isinstance(related, Mapping) else []
    if not isinstance(related, Mapping):
        for file in [related] if isinstance(related, str | os.PathLike) else related:
            if not isinstance(file, str | os.PathLike | Upload):
                raise PipeloreError("--related needs a name for each frame: {'orders': frame}.")
            pairs.append((table_name(file if isinstance(file, Upload) else Path(file)), file))
    if len(pairs) > MOST_TABLES:
        raise TooLargeError(f"--related has more than the limit of {MOST_TABLES} tables.")
    named: dict[str, TableSource] = {}
    for name, source in pairs:
        if isinstance(source, str | os.PathLike) and Path(source) == STANDARD_INPUT:
            raise PipeloreError("--related needs a file, whose name is the table's.")
        if locate(cleaned := clean_names([name]), list(named)) != [None]:
            raise PipeloreError(f"--related has two tables named {name!r}. Rename one.")
        named[cleaned[0]] = source
    return named


def split_name(written: str, tables: Collection[str]) -> tuple[str, str] | None:
    """The table and the column in `orders.amount`, or None if it begins with none of `tables`."""
    names = list(tables)
    for dot in reversed([found.start() for found in re.finditer(r"\.", written)]):
        if (place := locate(clean_names([written[:dot]]), names)[0]) is not None:
            return names[place], written[dot + 1 :]
    return None


def kinds_of(table: str, kinds: Mapping[str, str], related: Collection[str]) -> dict[str, str]:
    """Those of `kinds` that are for one table, which may be `MAIN`, by its own column names."""
    places = {name: split_name(str(name), related) or (MAIN, name) for name in kinds}
    return {column: kinds[name] for name, (own, column) in places.items() if own == table}


def table_and_column(written: str, tables: Collection[str], option: str) -> tuple[str, str]:
    if found := split_name(written, tables):
        return found
    if "." not in written:
        raise PipeloreError(f"{option} needs TABLE.COLUMN before the =, not {written!r}.")
    raise unknown_name("related table", written.partition(".")[0].strip(), tables)


def read_related(
    name: str,
    source: TableSource,
    kinds: Mapping[str, str],
    encoding: str | None,
    on_notice: Callable[[str], None],
) -> LinkedTable:
    def qualified(option: re.Match[str]) -> str:
        return f"--kind {shlex.quote(f'{name}.{shlex.split(option[1])[0]}')}"

    with about_table(name):
        try:
            table = read_table(source, kinds=kinds, encoding=encoding)
        except PipeloreError as error:
            raise type(error)(_KIND_OPTION.sub(qualified, str(error))) from error
    for notice in table.notices:
        on_notice(f"In the related table {name!r}: {_KIND_OPTION.sub(qualified, notice)}")
    return LinkedTable(name, table)


def matched_sources(
    known: Sequence[str],
    needed: Sequence[str],
    related: Related,
    on_notice: Callable[[str], None] = lambda notice: None,
) -> dict[str, TableSource]:
    """The given tables under the names that they had in training, which are `known`."""
    sources = named_sources(related)
    given = list(sources)
    places = zip(known, locate(known, given), strict=True)
    names = {given[place]: name for name, place in places if place is not None}
    lacking = [name for name in needed if name not in names.values()]
    if unknown := [name for name in given if name not in names]:
        if len(lacking) != 1 or len(unknown) != 1:
            raise unknown_name("related table", unknown[0], known)
        names[unknown[0]] = lacking[0]  # such as next month's export
        on_notice(f"Took {unknown[0]!r} for the related table {lacking[0]!r}.")
    return {names[name]: source for name, source in sources.items()}


def related_cells(
    plan: JoinPlan | None,
    related: Related,
    encoding: str | None = None,
    on_notice: Callable[[str], None] = lambda notice: None,
) -> RelatedCells | None:
    """Read the tables that a stored plan needs. None if it needs none."""
    if plan is None:
        if named_sources(related):
            raise PipeloreError("The model was trained on no related table. Leave out --related.")
        return None
    needed = needed_tables(plan)
    sources = matched_sources(list(filter(None, plan.tables)), needed, related, on_notice)
    if lacking := [name for name in needed if name not in sources]:
        raise PipeloreError(
            f"The model needs the related table{'s' * (len(lacking) > 1)} {listed(lacking, 20)}. "
            "Give each with --related, under the name that it had in training."
        )

    def read(name: str) -> pd.DataFrame:
        return read_cells(sources[name], encoding=encoding, columns=plan.tables[name])

    return RelatedCells(plan, read) if needed else None
