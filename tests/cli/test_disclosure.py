"""A model folder holds only the cells that prediction needs, and the graph holds none."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.samples import unpacked

LOWEST, HIGHEST = 13_579, 987_653


def patients(rows=300):
    random = np.random.default_rng(0)
    x, who = random.normal(size=rows), random.integers(40, size=rows)
    table = pd.DataFrame(
        {
            "email": [f"person{n}@labelsecret.example" for n in who],
            "record": [f"idsecret-{n:05}" for n in range(rows)],
            "salary": [LOWEST, HIGHEST, *random.integers(30_000, 120_000, rows - 2)],
            "x": x.round(3).astype(str),
            "notes": [
                f"patient textsecret{n} seen on ward number {n % 9} today" for n in range(rows)
            ],
            "address": [f"{n % 30} dropsecret street" for n in range(rows)],
            "dx": np.where(x + 0.5 * random.normal(size=rows) > 0, "classsecretA", "classsecretB"),
        }
    )
    table.loc[7, "x"] = "straysecret"
    return table


def secrets_in(file):
    content = unpacked(file).lower()
    words = {f"{each}secret" for each in ("label", "id", "text", "drop", "class", "stray")}
    return {each for each in (*words, f"{LOWEST}.0", f"{HIGHEST}.0") if each.encode() in content}


@pytest.mark.parametrize("options", ["", "--group email"])
@pytest.mark.slow
def test_what_a_run_leaves_behind(pipelore, options):
    patients().to_csv("patients.csv", index=False)
    run = f"run patients.csv --target dx --drop address --trials 2 --no-starter {options}"
    assert pipelore(f"{run} --only linear,lightgbm --out model").status == 0
    assert pipelore("export all.jsonl.gz --outcomes outcomes.csv --details").status == 0
    Path("profile.json").write_text(pipelore("profile patients.csv --target dx").out)

    own = [file for file in Path(os.environ["PIPELORE_GRAPH"]).parent.rglob("*") if file.is_file()]
    shared = map(Path, ["all.jsonl.gz", "outcomes.csv", "profile.json", "model/run.json"])
    assert own
    for file in (*own, *shared):
        assert secrets_in(file) == set(), file
    for name in ("model.json", "pipeline.py", "report.html"):
        assert secrets_in(Path("model", name)) <= {"classsecret"}, name
    assert secrets_in(Path("model/model.json")) == {"classsecret"}
    needed = {"classsecret", "textsecret"} | (set() if options else {"labelsecret"})
    for file in Path("model").glob("fitted-*/*"):
        assert secrets_in(file) <= needed, file
