"""Measure the time and peak memory of `pipelore predict` on ever more rows of 30 columns."""

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.large_table import made_up
from benchmarks.timing import seconds_and_megabytes

_TRAINING_ROWS, _BLOCK = 5_000, 50_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200_000, 1_000_000])
    parser.add_argument("--trials", default="3")
    given = parser.parse_args()
    frame = made_up(_BLOCK)
    header, lines = frame.to_csv(index=False).encode().split(b"\n", 1)
    with tempfile.TemporaryDirectory() as folder:
        model, table = f"{folder}/model", Path(folder, "table.csv")
        frame.head(_TRAINING_ROWS).to_csv(table, index=False)
        options = "--trials", given.trials, "--graph", f"{folder}/graph.db", "--no-starter"
        seconds_and_megabytes("run", str(table), "--target", "y", "--out", model, *options)
        print("| Rows | Format | Time | Peak memory |\n|---|---|---|---|")
        for blocks in (max(1, rows // _BLOCK) for rows in given.rows):
            table.write_bytes(header + b"\n" + lines * blocks)
            parquet = table.with_suffix(".parquet")
            pq.write_table(pa.concat_tables([pa.table(frame)] * blocks), parquet)
            for file in (table, parquet):
                options = "--keep", "x0", "--proba", "--out", f"{folder}/{blocks}{file.suffix}"
                seconds, megabytes = seconds_and_megabytes("predict", model, str(file), *options)
                used = f"{seconds:.0f} s | {megabytes:.0f} MB"
                print(f"| {blocks * _BLOCK:,} | {file.suffix} | {used} |", flush=True)


if __name__ == "__main__":
    main()
