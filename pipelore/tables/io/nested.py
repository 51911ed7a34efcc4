"""Split columns of vectors, records and lists into plain columns.

Each part is named by its path: `vector[0]` is a vector's first number, `audit.at` is a field of a
record, and `tags[*]` is all the items of any other list, as text. So a model, which knows the
names, can take the same parts from later rows whatever their shapes are.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.tables.inference.spelling import as_text
from pipelore.tables.io.frames import typed_column
from pipelore.tables.io.limits import check_shape
from pipelore.tables.names import clean_names, locate
from pipelore.tables.text_dtype import TEXT_DTYPE

_LISTS = (list, tuple, np.ndarray, set, frozenset)
_ALL_ITEMS = "[*]"
_POSITION = re.compile(r"\[(\d+)\]")
_OF_A_VECTOR = re.compile(r"(.*)\[\d+\]")
_STEP = re.compile(r"[.\[]")
# More keys than this are values themselves, such as the words of a bag of words.
_MOST_FIELDS = 200
_DEEPEST = 8


def split_nested(
    cells: pd.DataFrame, whole: Collection[str] = ()
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """`cells` with parts in place of each nested column but `whole`, and the names of the parts."""
    parts: dict[str, dict[str, pd.Series]] = {}
    width = cells.shape[1]
    for name in cells.columns[cells.dtypes == np.dtype(object)]:
        if name not in whole and _is_nested(cells[name]):
            parts[name] = {}
            for path, part in _parts(name, cells[name].reset_index(drop=True), _DEEPEST):
                parts[name][path] = part
                check_shape("The table", len(cells), width + len(parts[name]) - 1)
            width += len(parts[name]) - 1
    if not parts:
        return cells, {}
    columns = {}
    for name, column in cells.reset_index(drop=True).items():
        for path, part in parts.get(name, {name: column}).items():
            if path in columns:
                raise PipeloreError(f"{path!r} names a column and a part of one. Rename either.")
            columns[path] = part
    return pd.DataFrame(columns), {name: list(paths) for name, paths in parts.items()}


def vector_lengths(paths: Iterable[str]) -> dict[str, int]:
    """For each of these parts that is a number of a vector, how many numbers the vector has."""
    vectors = {path: found[1] for path in paths if (found := _OF_A_VECTOR.fullmatch(path))}
    lengths = Counter(vectors.values())
    return {path: lengths[vector] for path, vector in vectors.items()}


def with_parts(
    cells: pd.DataFrame, wanted: Sequence[str], lengths: Mapping[str, int]
) -> pd.DataFrame:
    """`cells` and those of the `wanted` columns that are parts of its nested ones.

    `lengths` are the `vector_lengths` of training, as far as they are known.
    """
    if not any(map(_STEP.search, wanted)):
        return cells
    names = clean_names(cells.columns)
    absent = [name for name, at in zip(wanted, locate(wanted, names), strict=True) if at is None]
    columns = {name: cells.iloc[:, p] for p, name in enumerate(names)} if absent else {}
    if not (parts := _found(absent, columns, lengths, prefix="")):
        return cells
    added = pd.DataFrame({path: part.array for path, part in parts.items()}, index=cells.index)
    joined = pd.concat([cells, added], axis=1)
    joined.attrs = cells.attrs
    return joined


def _is_nested(cells: pd.Series) -> bool:
    return any(issubclass(kind, (Mapping, *_LISTS)) for kind in set(map(type, cells.to_numpy())))


def _parts(name: str, cells: pd.Series, depth: int) -> Iterator[tuple[str, pd.Series]]:
    if cells.dtype != object or not _is_nested(cells):
        yield name, cells
    elif depth and (fields := _fields(cells, _MOST_FIELDS)):
        for key, field in fields.items():
            yield from _parts(f"{name}.{key}", field, depth - 1)
    elif (matrix := _matrix(cells)) is not None:
        for position, numbers in enumerate(matrix.T):
            yield f"{name}[{position}]", pd.Series(numbers)
    else:
        yield name + _ALL_ITEMS, _joined(cells)


def _found(
    paths: Sequence[str], columns: Mapping[str, pd.Series], lengths: Mapping[str, int], prefix: str
) -> dict[str, pd.Series]:
    """The parts at `paths`, each of which is `prefix`, the name of a column, and further steps."""
    by_start: dict[str, list[str]] = {}
    for path in paths:
        for step in _STEP.finditer(path, len(prefix) + 1):
            by_start.setdefault(path[len(prefix) : step.start()], []).append(path)
    found: dict[str, pd.Series] = {}
    starts, values = list(by_start), list(columns.values())
    for start, position in zip(starts, locate(starts, list(columns)), strict=True):
        if position is not None:
            found |= _within(prefix + start, values[position], by_start[start], lengths)
    return found


def _within(
    name: str, cells: pd.Series, paths: Sequence[str], lengths: Mapping[str, int]
) -> dict[str, pd.Series]:
    nothing = pd.Series(np.full(len(cells), np.nan))
    if all(map(_is_absent, cells.to_numpy())):
        return dict.fromkeys(paths, nothing)
    found = {path: _joined(cells) for path in paths if path == name + _ALL_ITEMS}
    if not _is_nested(cells):
        return found
    positions = {p: int(at[1]) for p in paths if (at := _POSITION.fullmatch(p, len(name)))}
    if positions:
        matrix, known = _matrix(cells), max(lengths.get(path, 0) for path in positions)
        length = known or max(positions.values()) + 1
        if matrix is None or matrix.shape[1] < length or 0 < known < matrix.shape[1]:
            raise PipeloreError(
                f"Column {name!r} had vectors of {length:,} numbers in training, and here has "
                "cells that are not. Correct them or leave them empty."
            )
        found |= {path: pd.Series(matrix[:, position]) for path, position in positions.items()}
    keys = {path: path[len(name) + 1 :] for path in paths if path[len(name)] == "."}
    if keys and (fields := _fields(cells, None)) is not None:
        deeper = _found(
            [path for path, key in keys.items() if key not in fields], fields, lengths, f"{name}."
        )
        found |= {path: fields.get(key, deeper.get(path, nothing)) for path, key in keys.items()}
    return found


def _is_absent(cell: Any) -> bool:
    if isinstance(cell, (Mapping, *_LISTS)):
        return not (cell.size if isinstance(cell, np.ndarray) else len(cell))
    return pd.isna(cell) is True or (isinstance(cell, str) and not cell)


def _fields(cells: pd.Series, most: int | None) -> dict[str, pd.Series] | None:
    """A column for each key, or None unless every cell is a record."""
    records: list[Mapping[Any, Any]] = []
    keys: dict[Any, None] = {}
    for cell in cells.to_numpy():
        if _is_absent(cell):
            cell = {}
        elif isinstance(cell, list) and all(_is_entry(item) for item in cell):
            cell = dict(cell)  # as Arrow hands over a map
        elif not isinstance(cell, Mapping):
            return None
        records.append(cell)
        keys.update(dict.fromkeys(cell))
        if most and len(keys) > most:
            return None
    check_shape("The table", len(cells), len(keys))
    columns = ([record.get(key) for record in records] for key in keys)
    typed = (typed_column(values, set(map(type, values))) for values in columns)
    return dict(zip(clean_names(keys), typed, strict=True))


def _is_entry(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def _matrix(cells: pd.Series) -> np.ndarray | None:
    """A row for each cell, or None unless all are vectors of numbers of one length."""
    present = {row: cell for row, cell in enumerate(cells.to_numpy()) if not _is_absent(cell)}
    matrix = None
    for row, cell in present.items():
        vector = _vector(cell)
        if vector is None or (matrix is not None and len(vector) != matrix.shape[1]):
            return None
        if matrix is None:
            # A long first list need not be a vector, so the other lengths are seen to first.
            if any(not isinstance(c, _LISTS) or len(c) != len(cell) for c in present.values()):
                return None
            check_shape("The table", len(cells), len(vector))
            matrix = np.full((len(cells), len(vector)), np.nan)
        matrix[row] = vector
    return matrix


def _vector(cell: object) -> np.ndarray | None:
    """The numbers of a list, or of a list of lists, in order."""
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf":
        return cell.ravel()
    if not isinstance(cell, list | tuple | np.ndarray):
        return None
    with suppress(OverflowError, RecursionError):
        if all(item is None or isinstance(item, Real | Decimal) for item in cell):
            return np.array([np.nan if item is None else item for item in cell], dtype=float)
        rows = [vector for item in cell if (vector := _vector(item)) is not None]
        return np.concatenate(rows) if len(rows) == len(cell) else None
    return None


def _joined(cells: pd.Series) -> pd.Series:
    texts = [None if _is_absent(cell) else _spelled(cell, _DEEPEST) for cell in cells.to_numpy()]
    return pd.Series(as_text(pd.Series(texts, dtype=object)), dtype=TEXT_DTYPE)


def _spelled(cell: Any, depth: int) -> str:
    if isinstance(cell, (Mapping, *_LISTS)):
        if not depth:
            return "..."
        if isinstance(cell, Mapping):
            cell = [entry for entry in cell.items() if entry[1] is not None]
        items = [_spelled(item, depth - 1) for item in cell if not _is_absent(item)]
        return "; ".join(sorted(items) if isinstance(cell, set | frozenset) else items)
    # Beside a null, Arrow hands over the whole numbers of a list as floats.
    return str(cell).removesuffix(".0") if isinstance(cell, Real) else str(cell)
