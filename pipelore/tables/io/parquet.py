"""Files of Arrow's types: Parquet, a folder of Parquet files, and Feather."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipelore.errors import PipeloreError
from pipelore.tables.inference.spelling import as_text
from pipelore.tables.io.frames import from_arrow, with_saved_index
from pipelore.tables.io.limits import check_bytes, check_shape
from pipelore.tables.io.sheet import ReadOptions, Sheet, rows_per_chunk
from pipelore.tables.io.unpacking import first_bytes

_MOST_ROWS_PER_BATCH = 16_384
_BUFFER = 1 << 20
# Spark's INT96 would otherwise be read as nanoseconds, which end in the year 2262.
_INT96_UNIT = "us"
# These keep the files of deleted rows beside the others.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_MOST_FILES = 100_000
_DELIMITER_KEY = b"pipelore.delimiter"


def read_parquet(stream: IO[bytes], name: str, options: ReadOptions) -> Iterator[Sheet]:
    """Cells typed as the file stores them. An index saved by pandas is a column if named."""
    _register_pandas_types()
    file = pq.ParquetFile(
        stream, coerce_int96_timestamp_unit=_INT96_UNIT, buffer_size=_BUFFER, pre_buffer=False
    )
    schema = file.schema_arrow
    check_shape(name, file.metadata.num_rows, len(schema))
    batches = file.iter_batches(_rows_per_batch(schema), use_threads=False)
    return _sheets(batches, _without_stale_range(schema, file.metadata.num_rows), name, options)


def read_folder(folder: Path, options: ReadOptions) -> Iterator[Sheet]:
    """The Parquet files below a folder as one table. A subfolder `year=2024` adds a column."""
    import pyarrow.dataset as ds

    _register_pandas_types()
    files = _parquet_files(folder)
    check_bytes(str(folder), sum(file.stat().st_size for file in files))
    form = ds.ParquetFileFormat(coerce_int96_timestamp_unit=_INT96_UNIT, pre_buffer=False)
    where = {"format": form, "partitioning": "hive", "partition_base_dir": str(folder)}
    try:
        found = ds.dataset(list(map(str, files)), **where)
        # Left to itself, Arrow would take the columns of the first file alone.
        schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise PipeloreError(
            f"The files in {folder} are not one table ({error}). Name one of them."
        ) from error
    table = ds.dataset(found.files, schema, **where)
    rows = table.count_rows()
    check_shape(str(folder), rows, len(schema))
    batches = (
        batch
        for part in table.get_fragments()
        for batch in part.to_batches(
            schema, batch_size=_rows_per_batch(schema), batch_readahead=0, use_threads=False
        )
    )
    return _sheets(batches, _without_stale_range(schema, rows), str(folder), options)


def read_feather(stream: IO[bytes], name: str, options: ReadOptions) -> Iterator[Sheet]:
    """Feather, which is Arrow's own format, as a file or as a stream."""
    _register_pandas_types()
    if first_bytes(stream, 6) == b"ARROW1":
        import pyarrow.dataset as ds

        # Rows are counted without being unpacked.
        rows = ds.IpcFileFormat().make_fragment(stream).count_rows(use_threads=False)
        file = pa.ipc.open_file(stream)
        check_shape(name, rows, len(file.schema))
        batches = map(file.get_batch, range(file.num_record_batches))
        return _sheets(batches, _without_stale_range(file.schema, rows), name, options)
    if first_bytes(stream, 4) == b"FEA1":
        from pyarrow.feather import read_table

        reader = read_table(stream).to_reader()
    else:
        reader = pa.ipc.open_stream(stream)
    return _sheets(reader, reader.schema, name, options)


def write_cells(cells: pd.DataFrame, delimiter: str | None, path: Path) -> None:
    """Store unparsed cells, so that they are read as those of a CSV file with `delimiter` are."""
    table = pa.table({str(name): _as_array(column) for name, column in cells.items()})
    pq.write_table(table.replace_schema_metadata({_DELIMITER_KEY: delimiter or ""}), path)


def _register_pandas_types() -> None:
    """Register pandas' extension types, without which Arrow reads periods as plain numbers."""
    pa.array(pd.PeriodIndex([], freq="D").array)


def _rows_per_batch(schema: pa.Schema) -> int:
    return min(_MOST_ROWS_PER_BATCH, rows_per_chunk(len(schema)))


def _without_stale_range(schema: pa.Schema, rows: int) -> pa.Schema:
    """`schema` without pandas' metadata, if its range index does not match these rows."""
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        is_named_range = isinstance(index, dict) and index.get("name")
        if is_named_range and len(range(index["start"], index["stop"], index["step"])) != rows:
            return schema.remove_metadata()
    return schema


def _parquet_files(folder: Path) -> list[Path]:
    for log, kind in _LOGS.items():
        if (folder / log).exists():
            raise PipeloreError(
                f"{folder} is a {kind} table, whose files include deleted rows. Export it as "
                "plain Parquet."
            )
    files = []
    for count, path in enumerate(folder.rglob("*")):
        is_hidden = any(
            part.startswith((".", "_")) and "=" not in part
            for part in path.relative_to(folder).parts
        )
        if not is_hidden and path.is_file() and _is_parquet(path):
            files.append(path)
        if count > _MOST_FILES:
            raise PipeloreError(
                f"{folder} has over {_MOST_FILES:,} files. Name one table's folder."
            )
    if not files:
        raise PipeloreError(
            f"{folder} is a folder without Parquet files. Name the file that holds the table."
        )
    return sorted(files, key=_in_natural_order)


def _is_parquet(path: Path) -> bool:
    if path.suffix:
        return path.suffix.lower() in (".parquet", ".pq", ".parq")
    with path.open("rb") as stream:  # Hive and Athena give their files no ending
        return stream.read(4) == b"PAR1"


def _in_natural_order(path: Path) -> list[int | str]:
    """A key that puts `part-2` before `part-10`."""
    return [int(p) if at % 2 else p for at, p in enumerate(re.split(r"([0-9]+)", str(path)))]


def _sheets(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, name: str, options: ReadOptions
) -> Iterator[Sheet]:
    held: list[pa.RecordBatch] = []
    size = rows = rows_before = 0
    for batch in batches:
        # The sizes in a file's footer count a repeated string only once.
        size, rows = size + batch.get_total_buffer_size(), rows + batch.num_rows
        check_bytes(name, size)
        check_shape(name, rows, len(schema))
        batch.validate(full=True)  # Arrow trusts the offsets in a file, and would crash on bad ones
        held.append(batch)
        if options.in_chunks and rows - rows_before >= rows_per_chunk(len(schema)) / 2:
            yield _sheet(held, schema, rows_before)
            held, rows_before = [], rows
    if rows > rows_before or not rows:
        yield _sheet(held, schema, rows_before)


def _sheet(batches: list[pa.RecordBatch], schema: pa.Schema, rows_before: int) -> Sheet:
    table = with_saved_index(pa.Table.from_batches(batches, schema), rows_before)
    delimiter = (schema.metadata or {}).get(_DELIMITER_KEY, b"").decode(errors="replace")
    return Sheet(from_arrow(table), delimiter=delimiter or None, stored=table)


def _as_array(column: pd.Series) -> pa.Array:
    """Convert to Arrow. Python objects of mixed types become text."""
    if column.dtype != object or set(map(type, column.dropna())) <= {list, dict, np.ndarray}:
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(column)
    return as_text(column)
