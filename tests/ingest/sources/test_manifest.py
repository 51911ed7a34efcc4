import pytest

from pipelore.errors import PipeloreError
from pipelore.ingest.sources.manifest import read_manifest
from tests.samples import customers


def test_a_row_says_how_to_read_its_table(tmp_path):
    frame = customers()[["spend", "y"]].replace({"yes": "流失", "no": "留存"})
    frame.to_csv(tmp_path / "客户.csv", index=False, encoding="gbk")
    frame.to_csv(tmp_path / "bare.csv", index=False, header=False, encoding="utf-8")
    (manifest := tmp_path / "tasks.csv").write_text(
        "table,target,encoding,header_rows\n客户.csv,y,,\nbare.csv,column_2,utf-8,0\n"
        "bare.csv,column_2,utf-8,two\n",
        encoding="gbk",
    )
    *readable, wrong = read_manifest(manifest, encoding="gbk")
    for entry in readable:
        task = entry.task()
        assert (set(task.classes), task.rows) == ({"流失", "留存"}, len(frame))
    with pytest.raises(PipeloreError, match="whole number"):
        wrong.task()


def test_whitespace_does_not_split_a_family(tmp_path):
    (manifest := tmp_path / "tasks.csv").write_bytes(
        "table,target,family\na.csv,y,our\u00a0shop\nb.csv,y,our  shop\n".encode()
    )
    assert {entry.cells["family"] for entry in read_manifest(manifest)} == {"our shop"}
