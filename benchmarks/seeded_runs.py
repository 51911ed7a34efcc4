"""Show that a refactoring changes nothing: python -m benchmarks.seeded_runs CORPUS FILE

The first call records in FILE what seeded runs with a fixed number of trials give: trials, scores,
weights, predictions and recommendations. Later calls compare with that. It uses the command line
alone, so any checkout can make the record.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd

from pipelore.cli.main import pipelore

_ROWS = 400
# Each task with its options. A task that comes twice goes on from its first run.
_RUNS = (
    ("titanic:Survived", "--trials 4 --metric f1"),
    ("titanic:Survived", "--trials 4 --metric f1 --seed 1"),
    ("iris:class", "--trials 9 --only linear,neighbours,lightgbm"),
    ("eucalyptus:Utility", "--trials 2 --single --only linear,lightgbm"),
    ("insurance:charges", "--trials 2 --metric mae"),
    ("autompg:class", "--trials 2 --metric rmsle"),
    ("machine_cpu:class", "--trials 16 --only linear"),
    ("nc_crime:crmrte", "--trials 2"),
    ("nlschools:lang", "--trials 2 --group class"),
    ("air_quality_uci:RH", "--trials 2 --time Date"),
    ("sonar:Class", "--trials 2 --metric log_loss --exclude catboost"),
    ("flags:religion", "--trials 2 --metric balanced_accuracy --only linear"),
    ("breast_cancer:Class", "--trials 3 --metric accuracy"),
)
_OF_A_TRIAL = "pipeline", "status", "score", "weight", "reason", "diagnosis"


def _json_of(*arguments: object) -> dict[str, Any]:
    with redirect_stdout(printed := StringIO()):
        pipelore([*map(str, arguments), "--json"], standalone_mode=False)
    return json.loads(printed.getvalue())


def results(corpus: Path, folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    entries = pd.read_csv(corpus / "tasks.csv").set_index("task")
    for number, (name, options) in enumerate(_RUNS):
        entry, table, model = entries.loc[name], folder / "table.parquet", folder / str(number)
        pd.read_parquet(corpus / entry.table).head(_ROWS).to_parquet(table)
        task = [table, "--target", entry.target, "--problem", entry.problem]
        task += ["--graph", folder / "graph.db"]
        recommended = _json_of("recommend", *task)["recommendations"]
        run = _json_of("run", *task, *options.split(), "--out", model)
        proba = ["--proba"] * (entry.problem != "regression")
        trials = run["trials"] + run["case_trials"]
        yield (
            f"{name} {options}",
            {
                "recommendations": [(each["pipeline"], each["evidence"]) for each in recommended],
                "trials": [[trial[field] for field in _OF_A_TRIAL] for trial in trials],
                **{field: run[field] for field in ("score", "interval", "scores")},
                "labels": _json_of("predict", model, table)["columns"],
                "estimates": _json_of("predict", model, table, *proba)["columns"],
            },
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("file", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        found = json.loads(json.dumps(dict(results(given.corpus, Path(folder)))))
    if not given.file.exists():
        given.file.write_text(json.dumps(found))
        return
    recorded = json.loads(given.file.read_text())
    differences = [
        f"{run}: {part} differ"
        for run, parts in recorded.items()
        for part, value in parts.items()
        if found[run][part] != value
    ]
    print("\n".join(differences) or f"All {len(recorded)} runs are the same.")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
