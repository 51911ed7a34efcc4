"""Targets for snapshots, and for options of the form NAME=VALUE."""

import gzip
import re
import tempfile
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.fuzz.frame import Target
from benchmarks.fuzz.mutations import mutated
from pipelore.key_value_options import kinds_in, lists_in
from pipelore.kg.location import open_store
from pipelore.kg.snapshot import export_graph, merge_batch, read_snapshot
from pipelore.tables.io.files import Upload
from pipelore.tables.table import read_table

_SAMPLE = Path(__file__).parents[2] / "tests/released/format-1/snapshot.jsonl.gz"
_VALUE = re.compile(rb'(?<=[:\[,])(?:"[^"\\]*"(?!:)|-?\d[\d.e-]*|null|true|false)')
_VALUES = [
    b'""',
    b'"x"',
    b'"\\ud800"',
    b'"\\u0000"',
    b"-1",
    b"0",
    b"1e999",
    b"9" * 30,
    b"null",
    b"[]",
]


@cache
def _sample() -> bytes:
    return gzip.decompress(_SAMPLE.read_bytes())


def _snapshot(random: Random) -> bytes:
    lines = _sample().splitlines(keepends=True)
    at = random.choice([0, -1, *random.sample(range(len(lines)), 8)])
    how = random.random()
    if how < 0.6:
        start, end = random.choice([found.span() for found in _VALUE.finditer(lines[at])])
        lines[at] = lines[at][:start] + random.choice(_VALUES) + lines[at][end:]
    elif how < 0.7:
        lines[at] = random.choice(lines)
    elif how < 0.9:
        lines[at] = mutated(random, lines[at], [*'[]{}",:\n\\', *_VALUES, b"\xff"])
    packed = gzip.compress(b"".join(lines), compresslevel=1, mtime=0)
    return packed if how < 0.9 else mutated(random, packed)


def _ingest(data: bytes) -> None:
    """What a graph has taken in, it must give out again."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "snapshot.jsonl.gz")).write_bytes(data)
        batch = read_snapshot(file)
        with open_store(Path(folder, "graph.db")) as store:
            merge_batch(store, batch)
            export_graph(store, Path(folder, "again.jsonl.gz"))


def _pairs(random: Random) -> list[str]:
    entries = ["a=numeric", "b c=categorical:na", "a=date:dmy", "x=y=text", "a=boolean"]
    pieces = [*"==: \n\0\udc80", "numeric", "comma", "İ"]
    return [mutated(random, entry, pieces) for entry in random.sample(entries, 1)] + entries[1:2]


def _read_pairs(entries: list[str]) -> None:
    lists_in(entries, "COLUMN=VALUE")
    read_table(Upload("t.csv", b"a,b c,x=y\n1,x,u\n2,NA,v\n"), kinds=kinds_in(entries))


TARGETS = {"snapshot": Target(_snapshot, _ingest), "pairs": Target(_pairs, _read_pairs)}
