"""A folder and a graph, and commands that run on them as processes of their own."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from pipelore.kg.location import open_store

_PROGRESS = re.compile(r"^ *[\d.]+ s  ", re.MULTILINE)


@dataclass(frozen=True)
class Site:
    folder: Path
    graph: str
    has_starter: bool = False

    def start(self, line: str, log: str = "log") -> psutil.Popen:
        """Its standard error goes to the file `log`, and its standard output beside that."""
        options = ["--graph", self.graph, *([] if self.has_starter else ["--no-starter"])]
        private = dict.fromkeys(("TMPDIR", "PIPELORE_CACHE", "XDG_DATA_HOME"), str(self.folder))
        with (self.folder / log).open("w") as errors, (self.folder / f"{log}.out").open("w") as out:
            return psutil.Popen(
                [sys.executable, "-m", "pipelore", *line.split(), *options],
                cwd=self.folder,
                env=os.environ | private,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
            )

    def finish(self, line: str) -> None:
        if self.start(line).wait():
            raise RuntimeError(self.said())

    def said(self, log: str = "log") -> str:
        return (self.folder / log).read_text()

    def trials_told(self, log: str = "log") -> int:
        """A run acknowledges an outcome by its line of progress."""
        return len(_PROGRESS.findall(self.said(log)))

    def outcomes(self) -> int:
        with open_store(self.graph) as store:
            return store.stats().outcomes

    def table(self, seed: int) -> str:
        """A small task of its own for each seed. Its target is `y`."""
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(300, 5)), columns=list("abcde"))
        frame["y"] = frame["a"] * frame["b"] + frame["c"] + random.normal(size=300)
        frame.to_csv(self.folder / f"table-{seed}.csv", index=False)
        return f"table-{seed}.csv"

    def results(self, seed: int, tasks: int) -> str:
        """Made-up results of 100 pipelines on each of so many tasks."""
        names = [f"task {seed} {n}" for n in range(tasks)], [f"model {n}" for n in range(100)]
        index = pd.MultiIndex.from_product(names, names=["task", "pipeline"])
        scores = np.random.default_rng(seed).uniform(0.5, 1, len(index))
        pd.DataFrame({"auc": scores}, index).to_csv(self.folder / f"results-{seed}.csv")
        return f"results-{seed}.csv"
