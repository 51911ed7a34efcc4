"""Find the columns that may name entities, such as patients, by their values alone."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc
from scipy.stats import rankdata

from pipelore.checks.sample import Sample
from pipelore.tasks.case_tasks import entity_numbers, values_of
from pipelore.tasks.task import Task

_MOST_ROWS, _MOST_COLUMNS = 30_000, 60
# The share of the rows whose key an earlier row has.
_LEAST_REPEATED, _LEAST_REPEATED_BY_A_COMPOUND = 0.2, 0.5
_LARGEST_ENTITY = 0.3  # as a share of the rows
# The fewer values a column has, the likelier it is a category whose values are all known. So
# from each of these numbers of values on, it needs this many signs of being a key.
_SIGNS_NEEDED = {8: 2, 20: 1, 60: 0}
_LEAST_EXPLAINED, _CHANCE_OF_AN_ALARM = 0.015, 0.001
_LEAST_ROUGHNESS = 0.4
_TELLING_FEATURE = 0.4  # the share of a feature's variance that lies between the entities
_ROWS_FOR_COMPOUNDS, _LONGEST_COMPOUND = 6_000, 5
_COMPOUND_STARTS, _LEAST_LIFT, _LEAST_KEPT, _NEARLY_ALL = 3, 1.8, 0.1, 0.97
# An e-mail address, or a UUID or another long hash.
_ID = re.compile(r"[^@\s]+@[^@\s]+|[0-9a-f-]{24,}", re.IGNORECASE)


class Key(NamedTuple):
    columns: tuple[str, ...]
    explained: float  # the share of the target's variance that lies between its entities
    is_label: bool


def candidate_keys(sample: Sample) -> Iterator[Key]:
    """The candidate keys whose rows have similar targets, the strongest first."""
    task = sample.task
    rows = _screened_rows(task)
    screen, frame = Sample(task, rows), offered_columns(task).iloc[rows]
    codes = {name: entity_numbers(frame[[name]]) for name in frame if _may_repeat(frame[name])}
    numbered: dict[tuple[str, ...], np.ndarray] = {(name,): each for name, each in codes.items()}
    numbered |= {names: entity_numbers(frame[list(names)]) for names in _compounds(codes, task)}
    distinct = len(rows) if task.copies is None else len(np.unique(task.copies[rows]))
    keys = []
    for columns, entities in numbered.items():
        least = _LEAST_REPEATED if len(columns) == 1 else _LEAST_REPEATED_BY_A_COMPOUND
        # A sample of a large table parts an entity's rows, unless they stand together.
        if 1 - (entities.max() + 1) / distinct >= least * (len(rows) / task.rows):
            explained, chance = explained_by(entities, screen.targets)
            if explained >= _LEAST_EXPLAINED and chance <= _CHANCE_OF_AN_ALARM:
                is_label = len(columns) == 1 and frame[columns[0]].dtype.kind != "f"
                keys.append(Key(columns, explained, is_label))
    signs = _Signs(screen)
    for key in sorted(keys, key=lambda key: (-round(key.explained, 2), not key.is_label)):
        entities, values = numbered[key.columns], frame[key.columns[0]]
        if (needed := _signs_needed(entities)) is None:
            continue
        if len(key.columns) == 1 and not key.is_label:
            if is_smooth(values, screen.targets):
                continue
            # Prices and the like repeat by chance, so fractions need more than an id does.
            is_fraction = (values % 1 > 0).any()
            if is_fraction and not (
                _signs_in_the_layout(entities) or signs.has_a_twin(key, entities)
            ):
                continue
        found = _signs_in_the_layout(entities) + (key.is_label and _is_spelt_as_an_id(values))
        if found >= needed or found + signs.is_marked(key, entities) >= needed:
            yield key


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
    """Sample runs of neighbouring rows, since an entity's rows are often adjacent."""
    rows = np.arange(task.rows)
    return rows[rows // 100 % (1 + (task.rows - 1) // _MOST_ROWS) == 0]


def offered_columns(task: Task) -> pd.DataFrame:
    """The columns that may be keys, even dropped ones: features may still reveal the entity."""
    names = [
        column.name
        for column in task.table.columns
        if column.kind in ("numeric", "categorical", "identifier", "text")
        and column.name not in (task.target, *task.targets, task.weight)
    ]
    if len(names) > _MOST_COLUMNS:
        labels = [name for name in names if task.table.column(name).kind != "numeric"]
        # In a wide table of numbers, a key stands at one of the ends.
        names = list(dict.fromkeys([*names[:10], *names[-10:], *labels]))[:_MOST_COLUMNS]
    return values_of(task, tuple(names))


def _may_repeat(values: pd.Series) -> bool:
    return 2 <= values.nunique() < 0.99 * values.count()


def _signs_needed(entities: np.ndarray) -> int | None:
    """How many signs of being a key the column needs, or None if it cannot be one."""
    sizes = np.bincount(entities)
    if sizes.max() > _LARGEST_ENTITY * len(entities):
        return None
    shares = sizes[sizes > 1] / sizes[sizes > 1].sum()
    count = round(np.exp(-shares @ np.log(shares)))  # a tail of rare values adds little
    return min((signs for least, signs in _SIGNS_NEEDED.items() if count >= least), default=None)


def is_smooth(values: pd.Series, targets: np.ndarray) -> bool:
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


def has_the_layout_of_a_key(entities: np.ndarray) -> bool:
    return _signs_in_the_layout(entities) > 0


def _signs_in_the_layout(entities: np.ndarray) -> int:
    """Two signs of a key: its rows stand together, and there are equally many of each."""
    sizes = np.bincount(entities)
    runs, by_chance = 1 + np.count_nonzero(np.diff(entities)), len(entities)
    stands_together = runs - len(sizes) < min(len(sizes), 0.25 * (by_chance - len(sizes)))
    return int(stands_together) + int(sizes.var() < 0.3 * sizes.mean())


def _is_spelt_as_an_id(labels: pd.Series) -> bool:
    distinct = labels.dropna().unique()
    return bool(np.mean([bool(_ID.fullmatch(str(each))) for each in distinct]) >= _NEARLY_ALL)


class _Signs:
    """Signs of a key in the other features, such as a height that each patient keeps."""

    def __init__(self, screen: Sample) -> None:
        self._screen = screen

    def is_marked(self, key: Key, entities: np.ndarray) -> bool:
        return any(share > _TELLING_FEATURE for share, _ in self._explained(key, entities))

    def has_a_twin(self, key: Key, entities: np.ndarray) -> bool:
        """Whether the key determines a many-valued feature that is not correlated with it."""
        own = self._ranks.get(key.columns[0])
        return own is not None and any(
            share > _NEARLY_ALL
            and len(np.unique(ranks)) > entities.max() / 5
            and abs(np.corrcoef(own, ranks)[0, 1]) < 0.8
            for share, ranks in self._explained(key, entities)
        )

    def _explained(self, key: Key, entities: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        for name, ranks in self._ranks.items():
            if name not in key.columns:
                yield explained_by(entities, ranks[:, None])[0], ranks

    @cached_property
    def _ranks(self) -> dict[str, np.ndarray]:
        screen = self._screen
        places = np.flatnonzero(~screen.is_label)[:_MOST_COLUMNS]
        ranks = rankdata(np.nan_to_num(screen.matrix[:, places]), axis=0)
        return dict(zip(screen.features.columns[places], ranks.T.copy(), strict=True))


def _compounds(codes: dict[str, np.ndarray], task: Task) -> Iterator[tuple[str, ...]]:
    """Features that repeat together far more than by chance, such as age, height and town."""
    codes = {n: each[:_ROWS_FOR_COMPOUNDS] for n, each in codes.items() if n in task.features}
    chances = {name: _pairs(each) / len(each) ** 2 for name, each in codes.items()}
    used: set[str] = set()
    for start in sorted(codes, key=chances.__getitem__)[:_COMPOUND_STARTS]:
        if start not in used and (columns := _grown(start, codes, chances)):
            used.update(columns)
            yield columns


def _grown(start: str, codes: dict[str, np.ndarray], chances: dict[str, float]) -> tuple[str, ...]:
    """Greedily add columns to the key, until it determines some further column."""
    columns, entities, others = [start], codes[start], set(codes) - {start}
    while others and len(columns) < _LONGEST_COMPOUND and (pairs := _pairs(entities)):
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
