"""Time the refusal of tables past each limit, and `recommend` on ever more rows below them.

Every command runs under a cap on its memory.
"""

import gzip
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.large_table import made_up
from benchmarks.timing import usage_of

MEGABYTES = 3_000
_REFUSING = (
    "import subprocess, sys; done = subprocess.run(sys.argv[1:], stderr=subprocess.STDOUT); "
    "sys.exit(done.returncode != 2)"
)


def too_large(folder: Path) -> Iterator[tuple[str, Path]]:
    file = folder / "table.csv"
    with file.open("wb") as sparse:
        sparse.truncate(20 * 10**9)
    yield "20 GB", file
    block = gzip.compress(b"1.5,2.5\n" * 2**22)
    (packed := folder / "table.csv.gz").write_bytes(gzip.compress(b"x,y\n") + block * 600)
    yield "20 GB once unpacked", packed
    pd.DataFrame({"x": [1], "y": [2]}).to_excel(workbook := folder / "table.xlsx")
    with (
        zipfile.ZipFile(workbook, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as sheet,
    ):
        sheet.writelines([b" " * 10**7] * 150)
    yield "A workbook of 1.5 GB once unpacked", workbook
    for rows, columns in ((50_000_000, 2), (100, 100_000), (4_000_000, 100)):
        header = ",".join([*(f"x{number}" for number in range(1, columns)), "y"])
        file.write_bytes(f"{header}\n".encode() + (b"1," * (columns - 1) + b"1\n") * rows)
        yield f"{rows:,} x {columns:,}", file
    pd.DataFrame(np.zeros((50_000_000, 2), "int8"), columns=["x", "y"]).to_parquet(
        parquet := folder / "table.parquet"
    )
    yield "50,000,000 x 2 as Parquet", parquet
    labels = [f"class {number % 1_000}" for number in range(100_000)]
    pd.DataFrame({"x": np.sin(range(100_000)), "y": labels}).to_csv(file, index=False)
    yield "1,000 classes", file


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        graph = "--graph", f"{folder}/graph.db"
        command = ["prlimit", f"--data={MEGABYTES * 10**6}", sys.executable, "-m", "pipelore"]
        usage_of([*command, "stats", *graph])
        command += ["recommend", "--target", "y", *graph]
        print("| Table | Time | Peak memory | Answer |\n|---|---|---|---|")
        for name, file in too_large(Path(folder)):
            used = usage_of([sys.executable, "-c", _REFUSING, *command, file])
            answer = used.printed.strip().replace(f"{folder}/", "")
            print(f"| {name} | {used.seconds} s | {used.megabytes:.0f} MB | {answer} |", flush=True)
        for rows in (10_000, 100_000, 1_000_000):
            made_up(rows).to_csv(file, index=False)
            used = usage_of([*command, file])
            print(
                f"| {rows:,} x 30 | {used.seconds} s | {used.megabytes:.0f} MB | Recommendations |"
            )


if __name__ == "__main__":
    main()
