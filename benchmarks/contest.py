"""What the benchmarks of whole runs share: tasks, test rows and a graph that is blind to them."""

import copy
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.entrants import TARGET
from pipelore.encoders.registry import ENCODERS
from pipelore.identity import content_id
from pipelore.kg.starter import exclude_from_starter, starter_files
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.features import ranker
from pipelore.metalearn.gnn.inference import current_version
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.metalearn.graph.opening import open_graph
from pipelore.tasks.metrics import DEFAULT_METRICS, METRICS
from pipelore.tasks.truth import Truth

# Eight of each problem across the sizes, listed before any was run. No setting is chosen on them.
REPORTED = (
    *("cylinder_bands:band_type", "credit_approval:class", "juice:Purchase"),
    *("ozone_eighthr:Class", "stroke:stroke", "coil2000:target", "eeg_eye_state:Class"),
    *("credit_default_taiwan:default", "soybean:class", "vowel:Class"),
    *("yeast:class_protein_localization", "mfeat_factors:class", "splice:Class"),
    *("marketing_income:INCOME", "letter:class", "fars:INJURY_SEVERITY", "boston:class"),
    *("socmob:counts_for_sons_current_occupation", "communities_crime:v127"),
    *("abalone:Class_number_of_rings", "cpu_act:usr", "ailerons:goal"),
    *("cal_housing:medianHouseValue", "protein_casp:RMSD"),
)
# From the families that are set aside for tuning.
TUNING = (
    *("titanic:Survived", "spambase:class", "jm1:defects", "electricity:class"),
    *("eucalyptus:Utility", "one_hundred_plants_shape:Class", "first_order_theorem_proving:Class"),
    *("pendigits:class", "qsar_fish_toxicity:v6", "ames_house_prices:SalePrice", "pol:foo"),
    "house8l:price",
)


@dataclass(frozen=True)
class Exam:
    """One task's rows. Classes are numbered, so that every system's columns come in one order."""

    name: str
    problem: str
    train: pd.DataFrame
    test: pd.DataFrame
    related: tuple[Path, ...] = ()
    other_metrics: tuple[str, ...] = ()  # recorded beside the loss

    def loss(self, prediction: np.ndarray) -> float:
        metric = DEFAULT_METRICS[self.problem]
        score = metric.score(Truth(self.test[TARGET].to_numpy()), prediction)
        assert score is not None
        return float(f"{metric.loss(score):.6g}")

    def scores(self, prediction: np.ndarray) -> dict[str, float | None]:
        truth = Truth(self.test[TARGET].to_numpy())
        others = {name: METRICS[name].score(truth, prediction) for name in self.other_metrics}
        return {"loss": self.loss(prediction), **others}


def corpus_entries(corpus: Path, names: Sequence[str]) -> pd.DataFrame:
    """The smallest first."""
    return pd.read_csv(corpus / "tasks.csv").set_index("task").loc[list(names)].sort_values("rows")


def exams(corpus: Path, names: Sequence[str]) -> Iterator[Exam]:
    for name, entry in corpus_entries(corpus, names).iterrows():
        frame = pd.read_parquet(corpus / entry.table).dropna(subset=[entry.target])
        y, is_classes = frame.pop(entry.target), entry.problem != "regression"
        frame[TARGET] = pd.factorize(y, sort=True)[0] if is_classes else y.astype(float)
        parts = train_test_split(
            frame, test_size=0.25, random_state=0, stratify=y if is_classes else None
        )
        yield Exam(str(name), entry.problem, *(part.reset_index(drop=True) for part in parts))


def make_encoders_ready(*kinds: str) -> None:
    """Fetch the weights for these kinds of column, as an earlier run would have, or fail."""
    for encoder in ENCODERS.values():
        if encoder.kind in kinds:
            encoder.weights.make_ready()


class BlindGraph:
    """The starter without some families, and networks that were trained without them.

    It is kept in `folder`, with the cache that any earlier command would have left.
    """

    def __init__(self, folder: Path, families: Collection[str]) -> None:
        # Another set of families, or another starter, needs another graph.
        digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in starter_files()]
        folder = folder / content_id(sorted(families), digests)
        self._in_use, self._pristine = folder / "in use", folder / "pristine"
        self._file = self._in_use / "graph.db"
        os.environ["PIPELORE_CACHE"] = str(self._in_use / "cache")
        self._families = families

    def fresh(self) -> Path:
        """Its file, with nothing of an earlier run in it, and no encoded value in the cache."""
        if not self._pristine.exists():
            self._make(self._families)
        shutil.rmtree(self._in_use, ignore_errors=True)
        shutil.copytree(self._pristine, self._in_use)
        return self._file

    def with_history(self, name: str, add: Callable[[Path], object]) -> Self:
        """A copy to whose file `add` has added some past work. It is kept under `name`."""
        later = copy.copy(self)
        later._pristine = self._pristine.with_name(name)
        if not later._pristine.exists():
            add(self.fresh())
            with open_graph(self._file) as store:
                cached_results(store)
            shutil.copytree(self._in_use, later._pristine)
        return later

    def _make(self, families: Collection[str]) -> None:
        shutil.rmtree(self._in_use, ignore_errors=True)
        with open_graph(self._file) as store:
            tables = {table.id for table in store.tables() if table.family in families}
            hidden = {task.id for task in store.tasks() if task.table in tables}
            for task in hidden:
                exclude_from_starter(store, task)
                store.forget(task)
            derive(store)
            learn = [sys.executable, "-m", "pipelore", "learn", "--graph", str(self._file)]
            subprocess.run(learn, check=True, stdout=sys.stderr)
            for version in (current_version(store), ranker.current_version(store)):
                assert hidden.isdisjoint(version.tasks)
            cached_results(store)
        shutil.copytree(self._in_use, self._pristine)
