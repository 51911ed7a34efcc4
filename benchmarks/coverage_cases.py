"""Tables on which an interval's coverage can be measured: rows to train on, and the truth."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from pipelore.metalearn.data.meta_dataset import is_for_tuning

Random = np.random.Generator
VALUES = ("rmse", "mae", "r2")
CLASSES = ("roc_auc", "average_precision", "f1", "accuracy", "log_loss")
SIZES = (30, 60, 100, 250, 1_000)
TRUE_ROWS, MOST_ROWS = 20_000, 4_000
TIMES = ("year", "yr", "date", "week", "period", "season")
GROUPS = ("state", "firm", "country", "school", "schoolid", "subject", "id", "county")


class Case(NamedTuple):
    """Features are numbers. The target is `y`; `time` and `group` are there if they apply."""

    kind: str
    train: pd.DataFrame
    test: pd.DataFrame
    metrics: tuple[str, ...]
    folds: int = 5
    only_trees: bool = False  # which cannot follow a trend
    is_dated: bool = False  # then its rows are in time order, which the folds ignore


def noise(signal: np.ndarray, random: Random) -> np.ndarray:
    return random.normal(size=len(signal))


def coin(logit: np.ndarray, random: Random) -> np.ndarray:
    return random.random(len(logit)) < expit(logit)


# Each makes a target from a signal with a standard deviation of 1.
TARGETS: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "normal errors": lambda s, r: s + noise(s, r),
    "log-normal, sigma 0.5": lambda s, r: np.exp(0.5 * s + 0.5 * noise(s, r)),
    "log-normal, sigma 1": lambda s, r: np.exp(0.6 * s + noise(s, r)),
    "log-normal, sigma 1.5": lambda s, r: np.exp(0.6 * s + 1.5 * noise(s, r)),
    "Student's t, 3 degrees": lambda s, r: 2 * s + r.standard_t(3, len(s)),
    "mostly zero": lambda s, r: coin(s - 1.5, r) * r.gamma(2, size=len(s)),
    "balanced classes": lambda s, r: coin(1.5 * s, r),
    "few positives": lambda s, r: coin(1.5 * s - 3.4, r),
    "nearly separable classes": lambda s, r: coin(25 * s, r),
}


def _frame(rows: int, random: Random) -> tuple[pd.DataFrame, np.ndarray]:
    x = random.normal(size=(rows, 4))
    return pd.DataFrame(x, columns=list("abcd")), 0.8 * x[:, 0] + 0.6 * x[:, 1]


def _metrics(y: np.ndarray | pd.Series) -> tuple[str, ...]:
    return CLASSES if y.dtype == bool else VALUES


def small_samples(random: Random) -> Iterator[Case]:
    for kind, target in TARGETS.items():
        frame, signal = _frame(sum(SIZES) + TRUE_ROWS, random)
        frame["y"] = target(signal, random)
        for size, end in zip(SIZES, np.cumsum(SIZES), strict=True):
            yield Case(kind, frame[end - size : end], frame[-TRUE_ROWS:], _metrics(frame.y))


def series(random: Random) -> Iterator[Case]:
    """The truth is the score on the next rows, from a fifth to a third as many."""
    rows = int(random.choice([200, 550, 1_500]))
    frame, signal = _frame(round(rows * random.uniform(1.2, 1.33)), random)
    steps, time = noise(signal, random), np.arange(len(signal))
    streaks, errors = lfilter([0.2], [1, -0.98], steps), noise(signal, random)
    regimes = random.normal(0, 1.5, len(time))[np.cumsum(random.random(len(time)) < 3 / rows)]
    targets = {
        "steady": signal + steps,
        "streaks": signal + streaks + 0.5 * errors,
        "random walk": signal + 0.15 * steps.cumsum() + 0.3 * errors,
        "trend": signal + 6 * time / rows + 0.5 * steps,
        "growth": np.exp(1.5 * time / rows + 0.2 * signal + 0.1 * errors),
        "regime shifts": signal + regimes + errors,
        "changing noise": signal + np.exp(0.5 * streaks) * errors,
        "changing classes": coin((1.5 + 0.7 * streaks) * signal + 0.5 * streaks, random),
    }
    for kind, y in targets.items():
        table, how = frame.assign(time=time, y=y), (_folds(random), random.random() < 0.5)
        yield Case(f"time: {kind}", table[:rows], table[rows:], _metrics(y), *how)


def panels(random: Random) -> Iterator[Case]:
    """Entities with levels of their own, over a few periods that each bring a common shock."""
    periods, entities = int(random.choice([4, 8, 20])), int(random.choice([30, 120]))
    entity, time = np.indices((entities, periods + periods // 4)).reshape(2, -1)
    frame, signal = _frame(len(time), random)
    levels, shocks = random.normal(size=entities), random.normal(0, 0.4, time.max() + 1).cumsum()
    frame["c"], signal = levels[entity], signal + levels[entity] + shocks[time]
    for y in (signal + 0.5 * noise(signal, random), coin(signal, random)):
        table, is_past = frame.assign(time=time, y=y), time < periods
        yield Case("time: panel", table[is_past], table[~is_past], _metrics(y), _folds(random))


def dated(random: Random) -> Iterator[Case]:
    """Rows whose order matters too little for validation by time. The truth is the next third."""
    rows = int(random.choice([200, 600, 2_000]))
    frame, signal = _frame(rows + rows // 3, random)
    changes = np.cumsum(random.random(len(signal)) < 4 / rows)
    regimes, errors = random.normal(0, 0.15, len(signal))[changes], noise(signal, random)
    targets = {
        "independent values": signal + errors,
        "independent classes": coin(1.5 * signal, random),
        "mild regimes, values": signal + regimes + np.exp(regimes / 2) * errors,
        "mild regimes, classes": coin(1.5 * np.exp(regimes) * signal + regimes, random),
    }
    for kind, y in targets.items():
        table, folds = frame.assign(y=y), _folds(random)
        yield Case(f"dates: {kind}", table[:rows], table[rows:], _metrics(y), folds, is_dated=True)


def _folds(random: Random) -> int:
    return int(random.choice([5, 5, 3, 1]))


def grouped(random: Random) -> Iterator[Case]:
    """The truth is the score on a quarter as many new groups."""
    for kind, count, spread in (("few", 12, 0.2), ("many", 80, 0.2), ("very unequal", 40, 1.3)):
        for is_binary in (False, True):
            sizes = np.ceil(12 * random.lognormal(0, spread, count + count // 4)).astype(int)
            group = np.repeat(np.arange(len(sizes)), sizes)
            frame, signal = _frame(len(group), random)
            frame["c"], level = random.normal(size=(2, len(sizes)))[:, group]
            y = coin(signal + level, random) if is_binary else signal + level + frame.pop("d") / 2
            frame = frame.assign(group=group, y=y)
            train, test = frame[group < count], frame[group >= count]
            yield Case(f"groups: {kind}", train, test, _metrics(frame.y), _folds(random))


def corpus_cases(corpus: Path, tuning: bool, random: Random) -> Iterator[Case]:
    """One task of each family: small samples of the large ones, and those with times or groups."""
    entries = pd.read_csv(corpus / "tasks.csv").sample(frac=1, random_state=0)
    entries = entries[(entries.family.map(is_for_tuning) == tuning) & (entries["columns"] <= 60)]
    for _, entry in entries[entries.problem != "multiclass"].drop_duplicates("family").iterrows():
        table = pd.read_parquet(corpus / entry.table).dropna(subset=[entry.target])
        table = table.iloc[random.permutation(len(table))].reset_index(drop=True)
        target = table.pop(entry.target)
        frame = pd.DataFrame({f"x{n}": _numbers(table[name]) for n, name in enumerate(table)})
        is_binary = entry.problem == "binary"
        frame["y"] = target == target.value_counts().idxmin() if is_binary else target.astype(float)
        metrics = _metrics(frame.y)
        if len(frame) >= 5_000:
            kind = "corpus: classes" if is_binary else "corpus: values"
            for size in random.choice(SIZES, 2, replace=False):
                sample = frame.sample(size, random_state=random)
                yield Case(kind, sample, frame.drop(sample.index)[:TRUE_ROWS], metrics)
        frame, folds = frame[:MOST_ROWS], _folds(random)
        for place, name in enumerate(table):
            values = frame[f"x{place}"]
            if values.nunique() < 5 or values.isna().any():
                continue
            if name.lower() in TIMES and table[name].dtype.kind in "iufM":
                is_past = values < values.quantile(0.8)
                timed = frame.assign(time=values.rank(method="dense")).drop(columns=f"x{place}")
                yield Case("corpus: time", timed[is_past], timed[~is_past], metrics, folds)
            elif name.lower() in GROUPS and values.nunique() <= len(values) / 3:
                is_known = random.permutation(values.nunique())[pd.factorize(values)[0]] % 5 > 0
                keyed = frame.rename(columns={f"x{place}": "group"})
                yield Case("corpus: groups", keyed[is_known], keyed[~is_known], metrics, folds)


def _numbers(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "iufb":
        return values.astype(float).replace([np.inf, -np.inf], np.nan)
    return pd.Series(pd.factorize(values, sort=values.dtype.kind == "M")[0], dtype=float)
