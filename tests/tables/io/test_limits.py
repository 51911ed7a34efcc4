import gzip

import pandas as pd
import pytest

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.tables.io.limits import TableLimits, limited_to
from pipelore.tables.table import read_table
from tests.tables.io.test_files import as_feather, zipped
from tests.tables.samples import save, workbook

FRAME = pd.DataFrame({"a": range(2, 12), "b": range(10), "c": ["x" * 2000] * 10})
ARFF = "@relation r\n@attribute a real\n@attribute b real\n@attribute c string\n@data\n"
FILES = {
    "t.csv": FRAME.to_csv(index=False),
    "t.csv.gz": gzip.compress(FRAME.to_csv(index=False).encode()),
    "t.arff": ARFF + FRAME.to_csv(index=False, header=False),
    "t.parquet": FRAME.to_parquet(),
    "t.zip": zipped({"t.csv": FRAME.to_csv(index=False)}),
    "t.jsonl": FRAME.to_json(orient="records", lines=True),
    "t.feather": as_feather(FRAME),
    "t.xlsx": workbook(Data=[list(FRAME), *FRAME.to_numpy().tolist()]),
}


@pytest.mark.parametrize("name", [*FILES, "frame"])
@pytest.mark.parametrize(("what", "count"), [("rows", 10), ("columns", 3), ("cells", 30)])
def test_a_table_is_read_up_to_each_limit_and_no_further(name, what, count, tmp_path):
    source = save(tmp_path, FILES[name], name) if name in FILES else FRAME
    with limited_to(TableLimits(**{what: count})):
        assert read_table(source).frame.shape == (10, 3)
    refusal = pytest.raises(TooLargeError, match=f"limit of {count - 1} {what}")
    with limited_to(TableLimits(**{what: count - 1})), refusal:
        read_table(source)


@pytest.mark.parametrize("name", FILES)
def test_bytes_are_counted_unpacked(name, tmp_path):
    refusal = pytest.raises(TooLargeError, match="limit of 10,000 bytes")
    with limited_to(TableLimits(bytes=10_000)), refusal:
        read_table(save(tmp_path, FILES[name], name))


def test_a_huge_line_is_refused_before_it_is_cut_into_cells(tmp_path, monkeypatch):
    monkeypatch.delattr("csv.reader")
    with pytest.raises(PipeloreError, match="limit of 20,000 columns"):
        read_table(save(tmp_path, "1," * 250_000))


def test_a_huge_cell_is_refused(tmp_path):
    with pytest.raises(PipeloreError, match=r"Row 2 .* more than 131,072 characters"):
        read_table(save(tmp_path, f"a,b\n{'x' * 140_000},1\n"))
