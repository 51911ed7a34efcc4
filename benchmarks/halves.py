"""Real tasks, each cut into an old and a new half, with test rows that are in neither."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.contest import REPORTED, TUNING, Exam, corpus_entries, exams
from benchmarks.entrants import TARGET
from benchmarks.rich_sets import new_rows_of, rich_sets, split_flags
from pipelore.metalearn.data.meta_dataset import stable_uniform

_FEWEST_ROWS = 5_000  # a half of a smaller table leaves too few test rows to tell runs apart
_OF_EACH_KIND = {False: 9, True: 4}  # by whether they are for tuning


@dataclass(frozen=True)
class HalvedTask:
    name: str
    kind: str
    family: str
    whole: Callable[[], Exam]
    time: str | None = None
    group: str | None = None

    @property
    def flags(self) -> list[str]:
        return split_flags(self.time, self.group)

    def halves(self) -> tuple[pd.DataFrame, Exam]:
        """The old rows, and an exam on the new ones. They are cut as the test rows were."""
        exam = self.whole()
        is_new = new_rows_of(exam.train, self.time, self.group, np.random.default_rng(1), 0.5)
        old, new, test = exam.train[~is_new], exam.train[is_new], exam.test
        if exam.problem != "regression":
            classes = pd.Index(sorted(set(new[TARGET])))
            old, new, test = (_numbered(each, classes) for each in (old, new, test))
        old, new, test = (each.reset_index(drop=True) for each in (old, new, test))
        return old, replace(exam, train=new, test=test)


def halved_tasks(corpus: Path, rich: Path, *, for_tuning: bool) -> list[HalvedTask]:
    """As many side-by-side tasks as raw sets, drawn by a hash of their names."""
    kinds = _plain(corpus, for_tuning), _raw(rich, for_tuning)
    drawn = (sorted(kind, key=lambda each: stable_uniform(each.name, "halves")) for kind in kinds)
    pairs = zip(*(kind[: _OF_EACH_KIND[for_tuning]] for kind in drawn), strict=True)
    return [each for pair in pairs for each in pair]


def _plain(corpus: Path, for_tuning: bool) -> Iterator[HalvedTask]:
    for name, entry in corpus_entries(corpus, TUNING if for_tuning else REPORTED).iterrows():
        if entry.rows >= _FEWEST_ROWS:
            yield HalvedTask(str(name), "plain", entry.family, partial(_exam, corpus, str(name)))


def _raw(rich: Path, for_tuning: bool) -> Iterator[HalvedTask]:
    rows = pd.read_csv(rich / "index.csv").set_index("name")["rows"]
    for each in rich_sets(rich):
        is_wanted = each.kind == "raw" and each.is_for_tuning == for_tuning
        if is_wanted and rows[each.name] >= _FEWEST_ROWS:
            yield HalvedTask(each.name, "raw", each.family, each.exam, each.time, each.group)


def _exam(corpus: Path, name: str) -> Exam:
    return next(exams(corpus, [name]))


def _numbered(frame: pd.DataFrame, classes: pd.Index) -> pd.DataFrame:
    """The rows of these classes, with each class's place as its number."""
    kept = frame[frame[TARGET].isin(classes)]
    return kept.assign(**{TARGET: classes.get_indexer(kept[TARGET])})
