"""Find a key whose values repeat in the training rows, and are new in the rows to be predicted."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from pipelore.checks.calendar import Calendar
from pipelore.checks.keys import candidate_keys, has_the_layout_of_a_key, offered_columns
from pipelore.checks.sample import Sample
from pipelore.tables.inference.roles import is_named_like_key
from pipelore.tasks.case_tasks import entity_numbers, values_of
from pipelore.tasks.task import Task

_CHANCE_OF_AN_ALARM = 1e-4
NEARLY_ALL, _SOME = 0.9, 0.15  # of the rows whose entity a random split would leave known
_LEAST_DIFFERENCE, _AS_GOOD = 0.08, 0.05  # as shares of all the rows
# A few labels that are all new may be another spelling, and some new ones a growing category.
_FEWEST_ENTITIES, _MOST_RESPELT, _MOST_OF_A_CATEGORY = 3, 8, 20
_LARGEST_ENTITY = 0.7
_NEW_ROWS_SCREENED, _ROWS_SCREENED, _LEAST_REPEATED = 2_000, 30_000, 0.02
_MOST_UNNAMED_KEYS, _FEWEST_ROWS_FOR_THOSE = 5, 60


class NewEntities(NamedTuple):
    columns: tuple[str, ...]
    distinct: int  # how many entities the training rows have
    share: float  # of the new rows, whose entity training never saw
    by_chance: float  # that share in a random split
    excess: float  # of the rows that a random split would leave known, the share that is not
    is_an_id: bool  # so that a new value tells a model nothing

    @property
    def are_all_new(self) -> bool:
        return self.excess >= NEARLY_ALL


def new_entities(task: Task, values: pd.DataFrame) -> list[NewEntities]:
    """The keys that are new in these parsed `values` more than by chance, the likeliest first."""
    offered = [name for name in offered_columns(task) if name in values]
    offered = [name for name in offered if _may_be_new(task, values[name], name)]
    found = list(filter(None, (_compared(task, values, (name,)) for name in offered)))
    keys = [each for each in found if _looks_like_a_key(task, each)]
    if task.rows >= _FEWEST_ROWS_FOR_THOSE and not any(each.are_all_new for each in keys):
        # Other numbers may be measurements that have drifted. The target tells the two apart.
        named = {each.columns for each in keys}
        for key in islice(candidate_keys(Sample.of(task)), _MOST_UNNAMED_KEYS):
            if key.columns not in named and set(key.columns) <= set(values):
                keys += filter(None, [_compared(task, values, key.columns)])
    return list(_ranked(keys))


def are_new_beyond_time(
    task: Task, values: pd.DataFrame, entities: NewEntities, times: np.ndarray
) -> bool:
    """Whether the entities are new, though most of the latest training rows have known ones."""
    name = entities.columns[0]
    if not entities.are_all_new or (name in task.features and Calendar.of(task).is_part(name)):
        return False
    trained = key_numbers(task, values, entities.columns)[0][np.argsort(times, kind="stable")]
    # As long a time as the new rows cover, in which entities may come and go.
    late = int(np.clip(len(values), 0.2 * task.rows, 0.5 * task.rows))
    return entities.is_an_id and np.isin(trained[-late:], trained[:-late]).mean() > 0.5


def key_numbers(
    task: Task, values: pd.DataFrame, names: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """A number for the entity of each training row, and of each new row."""
    both = pd.concat([values_of(task, names), values[list(names)]], ignore_index=True)
    for name, own in both.select_dtypes("float").items():
        # A file and a frame may differ in the last digits of a fraction.
        both[name] = own.where(own % 1 == 0, own.clip(-1e30, 1e30).astype(np.float32))
    numbers = entity_numbers(both)
    return numbers[: task.rows], numbers[task.rows :]


def excess_of(is_so: np.ndarray, by_chance: float, alarm: float = _CHANCE_OF_AN_ALARM) -> float:
    """How far a share exceeds that by chance, from 0 to 1. It is 0 unless that is significant."""
    if by_chance >= 1 or not is_so.any() or bdtrc(is_so.sum() - 1, len(is_so), by_chance) > alarm:
        return 0.0
    return float((is_so.mean() - by_chance) / (1 - by_chance))


def _may_be_new(task: Task, given: pd.Series, name: str) -> bool:
    """A quick look at some of the rows, which rules out most columns of a large table."""
    trained, given = task.table.frame[name], given.dropna()
    given = given.iloc[:: 1 + len(given) // _NEW_ROWS_SCREENED]
    share = 1 - given.isin(trained[trained.isin(given)].unique()).mean()
    if trained.dtype.kind != "f" or is_named_like_key(name):
        return bool(share >= _LEAST_DIFFERENCE / 2)
    first = trained.iloc[:_ROWS_SCREENED].dropna()
    return bool(share >= 0.8 * NEARLY_ALL and first.duplicated().mean() >= _LEAST_REPEATED)


def _compared(task: Task, values: pd.DataFrame, names: tuple[str, ...]) -> NewEntities | None:
    trained, given = key_numbers(task, values, names)
    has_a_key = values_of(task, names).notna().any(axis=1).to_numpy()
    is_filled = values[list(names)].notna().any(axis=1).to_numpy()
    if task.copies is not None:  # every fold keeps copies together, so they count once
        has_a_key = has_a_key & ~pd.DataFrame({0: trained, 1: task.copies}).duplicated().to_numpy()
    trained, given = trained[has_a_key], given[is_filled]
    sizes = np.unique(trained, return_counts=True)[1]
    if len(sizes) < _FEWEST_ENTITIES or sizes.max() > _LARGEST_ENTITY * len(trained):
        return None
    # Good and Turing's estimate: a further row is new as often as a training row is alone.
    by_chance, is_new = (1 + (sizes == 1).sum()) / (1 + len(trained)), ~np.isin(given, trained)
    excess = excess_of(is_new, by_chance)
    # Rows with no key are alike, whatever the others are.
    if excess < _SOME or (is_new.mean() - by_chance) * is_filled.mean() < _LEAST_DIFFERENCE:
        return None
    if excess >= NEARLY_ALL:
        if len(sizes) < _MOST_RESPELT and len(np.unique(given)) == len(sizes):
            return None
    elif len(sizes) < _MOST_OF_A_CATEGORY and not (
        is_named_like_key(names[0]) or has_the_layout_of_a_key(pd.factorize(trained)[0])
    ):
        return None
    kind = task.table.column(names[0]).kind
    is_an_id = kind in ("categorical", "identifier") or is_named_like_key(names[0])
    is_an_id = is_an_id and len(names) == 1 and kind != "text"
    return NewEntities(names, len(sizes), float(is_new.mean()), by_chance, excess, is_an_id)


def _looks_like_a_key(task: Task, found: NewEntities) -> bool:
    values = values_of(task, found.columns)
    if found.is_an_id or values.dtypes.iloc[0].kind != "f":
        return True
    return found.are_all_new and has_the_layout_of_a_key(entity_numbers(values))


def _ranked(keys: list[NewEntities]) -> Iterator[NewEntities]:
    """First the key that changes most rows. Of a patient's and a visit's, that is the patient's."""
    while keys:
        rivals = [each for each in keys if each.are_all_new] or keys
        most = max(each.share - each.by_chance for each in rivals)
        close = [each for each in rivals if each.share - each.by_chance >= most - _AS_GOOD]
        yield (best := min(close, key=lambda each: (not each.is_an_id, each.distinct)))
        keys = [each for each in keys if each is not best]
