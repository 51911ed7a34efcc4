"""Whether a table of numbers and categories starts slower, or loads more, than in another checkout.

Each checkout has a graph and a cache of its own, and they take turns. Run it with nothing else.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.checkouts import THIS
from benchmarks.recommend_speed import table
from benchmarks.timing import seconds_and_megabytes
from pipelore.pipelines.catalog import REFERENCE

_ROWS = 1_000
# As `sitecustomize`, this logs the modules of every process. Workers are killed, so it cannot wait
# for their exit.
_LOG_IMPORTS = """
import importlib._bootstrap as imports, os
def logged(spec, load=imports._load_unlocked):
    module = load(spec)
    with open(os.path.join(os.path.dirname(__file__), "modules"), "a") as log:
        log.write(spec.name + "\\n")
    return module
imports._load_unlocked = logged
"""


@dataclass(frozen=True)
class Installation:
    checkout: Path
    folder: Path

    def commands(self) -> dict[str, list[str]]:
        """In an order in which each leaves what the next needs."""
        file, model = str(self.folder.parent / "table.csv"), str(self.folder / "model")
        task = [file, "--target", "y", "--no-write"]
        # Left to choose, two networks may pick pipelines of very different cost.
        run = ["run", *task, "--pipeline", REFERENCE.id, "--out", model, "--graph"]
        return {
            "`--help`": ["--help"],
            "`recommend`": ["recommend", *task[:3], "--graph", str(self.graph)],
            "`run`": [*run, str(self.graph)],
            "`predict`": ["predict", model, file, "--out", str(self.folder / "predicted.csv")],
        }

    @property
    def graph(self) -> Path:
        return self.folder / "graph.db"

    def measure(self, arguments: list[str], *paths: str) -> tuple[float, float]:
        variables = {
            "PYTHONPATH": os.pathsep.join([*paths, str(self.checkout)]),
            "PYTHONSAFEPATH": "1",
            "PYTHONDONTWRITEBYTECODE": "",
            "PIPELORE_CACHE": str(self.folder / "cache"),
        }
        return seconds_and_megabytes(*arguments, variables=variables)

    def modules(self, arguments: list[str]) -> set[str]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sitecustomize.py").write_text(_LOG_IMPORTS)
            self.measure(arguments, folder)
            return set(Path(folder, "modules").read_text().split())


def report(earlier: Installation, now: Installation, repeats: int) -> Iterator[str]:
    headings = "Time before | Now | Ratio (95%) | Memory before | Now | Modules before | Now"
    yield f"| Command | {headings} |\n" + "|---" * 8 + "|"
    sides, added = (earlier, now), {}
    for side in sides:
        side.folder.mkdir()
        side.measure(["stats", "--graph", str(side.graph)])
    for name in now.commands():
        for side in sides:  # this fills its caches
            side.measure(side.commands()[name])
        before, after = (side.modules(side.commands()[name]) for side in sides)
        added[name] = after - before
        used = np.empty((2, 2, repeats))
        for turn in range(repeats):
            for place in (0, 1) if turn % 2 else (1, 0):
                used[:, place, turn] = sides[place].measure(sides[place].commands()[name])
        logs = np.log(used[0, 1] / used[0, 0])
        low, high = np.exp(stats.t.interval(0.95, repeats - 1, logs.mean(), stats.sem(logs)))
        seconds, megabytes = np.median(used, axis=2)
        yield (
            f"| {name} | {seconds[0]:.2f} s | {seconds[1]:.2f} s "
            f"| {np.exp(logs.mean()):.3f} ({low:.3f}-{high:.3f}) "
            f"| {megabytes[0]:.0f} MB | {megabytes[1]:.0f} MB | {len(before)} | {len(after)} |"
        )
    yield ""
    for name, modules in added.items():
        own = {each for each in modules if each.startswith("pipelore.")}
        others = sorted({".".join(each.split(".")[:2]) for each in modules - own})
        yield f"{name} newly loads, of other packages: {others}; of its own: {len(own)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="a checkout of the commit to compare with")
    parser.add_argument("--repeats", type=int, default=12)
    given = parser.parse_args()
    # Otherwise the installed package would stand in for it, and be compared with itself.
    if not (given.earlier / "pipelore" / "__init__.py").exists():
        parser.error(f"{given.earlier} is no checkout of Pipelore.")
    with tempfile.TemporaryDirectory() as name:
        table("binary").head(_ROWS).to_csv(Path(name, "table.csv"), index=False)
        earlier = Installation(given.earlier.resolve(), Path(name, "earlier"))
        for line in report(earlier, Installation(THIS, Path(name, "now")), given.repeats):
            print(line, flush=True)


if __name__ == "__main__":
    main()
