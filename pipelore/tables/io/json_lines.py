"""JSON objects whose keys are the columns: one on each line, or all in one array."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, islice
from typing import Any

import pandas as pd

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.tables.io.frames import typed_column
from pipelore.tables.io.limits import check_shape
from pipelore.tables.io.sheet import ReadOptions, Sheet, rows_per_chunk

_LONGEST_LINE = 10_000_000
_OPENING, _AFTER_OBJECT = re.compile(r"\s*\[\s*"), re.compile(r"\s*(?:,\s*|(\]\s*\Z))")


def read_json_lines(
    lines: Callable[[], Iterable[str]], name: str, options: ReadOptions
) -> Iterator[Sheet]:
    """Cells typed as JSON types them. pandas and Arrow would round long ids or guess at dates."""
    # A first pass finds every key and its types, so that all chunks have the same columns.
    types: dict[str, set[type]] = {}
    for count, record in enumerate(_records(lines(), name), start=1):
        for key, value in record.items():
            kind = object if type(value) is int and abs(value) >= 2**63 else type(value)
            types.setdefault(key, set()).add(kind)
        check_shape(name, count, len(types))
    if not types:
        raise PipeloreError(f"{name} is empty. A table needs a header and rows below it.")
    chunks = _chunks(_records(lines(), name), types)
    if options.in_chunks:
        yield from map(Sheet, chunks)
    else:
        yield Sheet(pd.concat(chunks, ignore_index=True))


def _chunks(records: Iterator[dict[str, Any]], types: dict[str, set[type]]) -> Iterator[Any]:
    while batch := list(islice(records, rows_per_chunk(len(types)))):
        columns = {key: typed_column([row.get(key) for row in batch], types[key]) for key in types}
        yield pd.DataFrame(columns)


def _records(lines: Iterable[str], name: str) -> Iterator[dict[str, Any]]:
    numbered = dropwhile(lambda each: not each[1].strip(), enumerate(lines, start=1))
    first = list(islice(numbered, 1))
    if first and _OPENING.match(first[0][1]):
        return _in_array("".join(line for _, line in chain(first, numbered)), name)
    return _on_lines(chain(first, numbered), name)


def _in_array(text: str, name: str) -> Iterator[dict[str, Any]]:
    """The objects one by one, so that the limit on rows stops a huge array early."""
    decoder, after = json.JSONDecoder(), _OPENING.match(text)
    while after and not after.lastindex:
        try:
            record, end = decoder.raw_decode(text, after.end())
            _require_text(record, text[after.end() : end])
        except (ValueError, RecursionError):
            break
        if not isinstance(record, dict):
            break
        yield record
        after = _AFTER_OBJECT.match(text, end)
    if not (after and after.lastindex):
        raise PipeloreError(
            f"{name} is not one JSON array of objects. Write an object for each row, as pandas "
            "does with to_json(orient='records')."
        )


def _require_text(record: object, written: str) -> None:
    """Raise a `ValueError` for half of a surrogate pair, which is no text."""
    if "\\ud" in written or "\\uD" in written:
        json.dumps(record, ensure_ascii=False).encode()


def _on_lines(lines: Iterable[tuple[int, str]], name: str) -> Iterator[dict[str, Any]]:
    for number, line in lines:
        if len(line) > _LONGEST_LINE:
            raise TooLargeError(
                f"Line {number} of {name} has more than the limit of {_LONGEST_LINE:,} "
                "characters. Write one row on each line."
            )
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            _require_text(record, line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise PipeloreError(
                f"Line {number} of {name} is not one JSON object. Write one row on each line, "
                "as pandas does with to_json(orient='records', lines=True)."
            )
        yield record
