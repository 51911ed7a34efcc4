"""Find the columns that may name entities, such as patients, by their values alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc
from scipy.stats import rankdata

from pipelore.checks.sample import Sample
from pipelore.tables.cases import entity_numbers, values_of
from pipelore.tables.task import Task

_MOST_ROWS, _MOST_COLUMNS = 30_000, 60
_LEAST_REPEATED = 0.2  # the share of the rows whose key an earlier row has
_LARGEST_ENTITY = 0.3  # as a share of the rows
# The fewer values a column has, the likelier it is a category whose values are all known. So
# from each of these numbers of values on, it needs this many signs of being a key.
_SIGNS_NEEDED = {8: 2, 20: 1, 60: 0}
_LEAST_EXPLAINED, _CHANCE_OF_AN_ALARM = 0.015, 0.001
_LEAST_ROUGHNESS = 0.4
_TELLING_FEATURE = 0.4  # the share of a feature's variance that lies between the entities
_COMPOUND_STARTS, _LEAST_LIFT, _LEAST_KEPT, _NEARLY_ALL = 3, 1.8, 0.1, 0.97


class Key(NamedTuple):
    columns: tuple[str, ...]
    explained: float  # the share of the target's variance that lies between its entities
    is_label: bool


def candidate_keys(sample: Sample) -> list[Key]:
    """Those whose rows resemble each other in the target, the most telling first."""
    task = sample.task
    rows = _screened_rows(task)
    screen, frame = Sample(task, rows), _offered_columns(task).iloc[rows]
    targets = screen.targets
    keys = []
    codes = {name: entity_numbers(frame[[name]]) for name in frame if _may_repeat(frame[name])}
    for columns in [*((name,) for name in codes), *_compounds(codes, task)]:
        entities = codes[columns[0]] if len(columns) == 1 else entity_numbers(frame[list(columns)])
        if (needed := _signs_needed(entities)) is None:
            continue
        explained, chance = explained_by(entities, targets)
        if explained < _LEAST_EXPLAINED or chance > _CHANCE_OF_AN_ALARM:
            continue
        is_label = len(columns) == 1 and frame[columns[0]].dtype.kind != "f"
        if not is_label and len(columns) == 1 and _is_smooth(frame[columns[0]], targets):
            continue
        if not needed or _signs(entities, columns, screen) >= needed:
            keys.append(Key(columns, explained, is_label))
    return sorted(keys, key=lambda key: (-round(key.explained, 2), not key.is_label))


def explained_by(entities: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The intraclass correlation of [rows, targets], and its p-value by a one-way ANOVA."""
    sizes, rows = np.bincount(entities), len(entities)
    centred = targets - targets.mean(axis=0)
    total = (centred**2).sum()
    between = sum((np.bincount(entities, each) ** 2 / sizes).sum() for each in centred.T)
    if not total or rows == len(sizes) or len(sizes) < 2:
        return 0.0, 1.0
    within = max(total - between, 1e-12 * total) / (rows - len(sizes))
    chance = fdtrc(len(sizes) - 1, rows - len(sizes), between / (len(sizes) - 1) / within)
    return float(1 - within / (total / (rows - 1))), float(chance)


def _screened_rows(task: Task) -> np.ndarray:
    """Runs of neighbouring rows, as an entity's often stand together."""
    rows = np.arange(task.rows)
    return rows[rows // 100 % (1 + (task.rows - 1) // _MOST_ROWS) == 0]


def _offered_columns(task: Task) -> pd.DataFrame:
    """Dropped columns too: the features may still tell the entities apart."""
    names = [
        column.name
        for column in task.table.columns
        if column.kind in ("numeric", "categorical", "identifier")
        and column.name not in (task.target, task.weight)
    ]
    if len(names) > _MOST_COLUMNS:
        labels = [name for name in names if task.table.column(name).kind != "numeric"]
        # In a wide table of numbers, a key stands at one of the ends.
        names = list(dict.fromkeys([*names[:10], *names[-10:], *labels]))[:_MOST_COLUMNS]
    return values_of(task, tuple(names))


def _may_repeat(values: pd.Series) -> bool:
    return 2 <= values.nunique() < 0.99 * values.count()


def _signs_needed(entities: np.ndarray) -> int | None:
    """None for what cannot be a key."""
    sizes = np.bincount(entities)
    # A sample of a large table parts an entity's rows, unless they stand together.
    least = _LEAST_REPEATED if len(entities) < _MOST_ROWS / 2 else _LEAST_REPEATED / 10
    if 1 - len(sizes) / len(entities) < least or sizes.max() > _LARGEST_ENTITY * len(entities):
        return None
    shares = sizes[sizes > 1] / sizes[sizes > 1].sum()
    count = round(np.exp(-shares @ np.log(shares)))  # a tail of rare values adds little
    return min((signs for least, signs in _SIGNS_NEEDED.items() if count >= least), default=None)


def _is_smooth(values: pd.Series, targets: np.ndarray) -> bool:
    """Whether close numbers have close targets, as with a measurement and not with an id."""
    is_known = values.notna().to_numpy()
    order = np.argsort(values.to_numpy()[is_known], kind="stable")
    levels = np.unique(values.to_numpy()[is_known][order], return_inverse=True)[1]
    sizes, centred = np.bincount(levels), targets[is_known][order] - targets[is_known].mean(axis=0)
    means = np.array([np.bincount(levels, each) / sizes for each in centred.T]).T
    noise = ((centred - means[levels]) ** 2).sum() / max(1, len(levels) - len(sizes))
    precision = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    steps = precision @ (np.diff(means, axis=0) ** 2).sum(axis=1) - noise * len(precision)
    spread = sizes @ (means**2).sum(axis=1) - noise * len(precision)
    is_clear = steps > 3 * noise * np.sqrt(3 * len(precision))
    return not is_clear or steps / (2 * precision.sum()) < _LEAST_ROUGHNESS * spread / len(levels)


def _signs(entities: np.ndarray, columns: tuple[str, ...], screen: Sample) -> int:
    """Of three: its rows stand together, it has equally many of each, and features mark it."""
    sizes = np.bincount(entities)
    stands_together = np.count_nonzero(np.diff(entities)) < 2 * len(sizes)
    is_even = sizes.var() < 0.3 * sizes.mean()
    is_other = ~screen.features.columns.isin(columns) & ~screen.is_label
    others = np.nan_to_num(screen.matrix[:, np.flatnonzero(is_other)[:_MOST_COLUMNS]])
    is_marked = any(
        explained_by(entities, rankdata(values)[:, None])[0] > _TELLING_FEATURE
        for values in others.T
    )
    return int(stands_together) + int(is_even) + int(is_marked)


def _compounds(codes: dict[str, np.ndarray], task: Task) -> Iterator[tuple[str, ...]]:
    """Features that repeat together far more than by chance, such as age, height and town."""
    codes = {name: each for name, each in codes.items() if name in task.features}
    chances = {name: _pairs(each) / len(each) ** 2 for name, each in codes.items()}
    used: set[str] = set()
    for start in sorted(codes, key=chances.__getitem__)[:_COMPOUND_STARTS]:
        if start not in used and (columns := _grown(start, codes, chances)):
            used.update(columns)
            yield columns


def _grown(start: str, codes: dict[str, np.ndarray], chances: dict[str, float]) -> tuple[str, ...]:
    """Add what best agrees where the key does, until some further column always agrees."""
    columns, entities, others = [start], codes[start], set(codes) - {start}
    while others and (pairs := _pairs(entities)):
        joined = {
            name: pd.factorize(entities * (codes[name].max() + 1) + codes[name])[0]
            for name in sorted(others)
        }
        kept = {name: _pairs(each) / pairs for name, each in joined.items()}
        lifts = {name: kept[name] / chances[name] for name in kept if kept[name] >= _LEAST_KEPT}
        fixed = {name for name in lifts if kept[name] >= _NEARLY_ALL and lifts[name] >= _LEAST_LIFT}
        if fixed and len(columns) > 1:
            return tuple(columns)
        # What the first column alone fixes is only another spelling of it.
        others = {name for name in lifts if lifts[name] >= _LEAST_LIFT} - fixed
        if others:
            columns.append(best := max(sorted(others), key=lifts.__getitem__))
            entities, others = joined[best], set(joined) - fixed - {best}
    return ()


def _pairs(numbers: np.ndarray) -> float:
    sizes = np.bincount(numbers).astype(float)
    return float(sizes @ (sizes - 1))
