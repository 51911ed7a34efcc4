"""Parquet files."""

import pyarrow as pa
import pyarrow.parquet as pq

from pipelore.tables.limits import check_bytes, check_shape
from pipelore.tables.sheet import Sheet

_ROWS_PER_BATCH = 16_384


def read_parquet(data: bytes, name: str) -> Sheet:
    """Cells typed as the file stores them. An index saved by pandas is a column if named."""
    file = pq.ParquetFile(pa.BufferReader(data))
    schema = file.schema_arrow
    check_shape(name, file.metadata.num_rows, len(schema))
    batches, size = [], 0
    for batch in file.iter_batches(_ROWS_PER_BATCH):
        # The sizes in the file's footer count a repeated string only once.
        size += batch.nbytes
        check_bytes(name, size)
        batches.append(batch)
    table = pa.Table.from_batches(batches, schema)
    cells = table.to_pandas(ignore_metadata=True, date_as_object=False)
    metadata = schema.pandas_metadata or {}
    for index in metadata.get("index_columns", ()):
        # Evenly spaced whole numbers are stored only as a range.
        if isinstance(index, dict) and (label := index.get("name")) and label not in cells:
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == len(cells):
                cells[label] = values
    for saved in metadata.get("columns", ()):
        field = saved.get("field_name")
        if field in cells and field.startswith("__index_level_"):
            del cells[field]
        elif field in cells and saved["pandas_type"] == "categorical":
            # Arrow itself restores only the categories that are strings.
            cells[field] = cells[field].astype("category")
    return Sheet(cells)
