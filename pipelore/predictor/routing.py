"""Route each row to the blend for its case: a new entity, a later time, or neither."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
import pandas as pd
from msgspec import Struct

from pipelore.predictor.compiled.arrays import RowArrays
from pipelore.tables.columns import Column
from pipelore.tables.inference.variants import label_key
from pipelore.tasks.adjustments import Adjustment
from pipelore.tasks.case_tasks import entity_numbers, moments
from pipelore.tasks.cases import Case
from pipelore.tasks.task import Task

_MOST_SPANS_AHEAD, _MOST_STRAY_ROWS = 2, 0.1


class Route(Struct, frozen=True, kw_only=True):
    """How to recognise the rows of a case, and how their blend picks a label."""

    case: Case
    known: bytes | None = None  # eight bytes of a hash for each training entity
    salt: str = ""
    latest: float | None = None  # the last moment of training
    class_factors: tuple[float, ...] | None = None
    inverse_temperature: float = 1.0
    adjustment: Adjustment | None = None
    widening: float = 1.0  # of the usual prediction intervals, if the case has no blend of its own

    @property
    def can_tell(self) -> bool:
        return self.known is not None or self.latest is not None

    def matches(self, features: pd.DataFrame) -> np.ndarray:
        """A mask of the rows of its case. All false if the columns cannot show that."""
        if not self.can_tell:
            return np.zeros(len(features), dtype=bool)
        values = features[list(self.case.columns)]
        if self.known is None:
            return moments(values) > self.latest
        is_known = np.isin(_hashes(values, self.salt), np.frombuffer(self.known, dtype="<u8"))
        return ~is_known | values.isna().all(axis=1).to_numpy()

    def reads_arrays(self, columns: Sequence[Column]) -> bool:
        """Whether `matches_arrays` can tell: a time is a number or a date, and a key no date."""
        kinds = {each.kind for each in columns if each.name in self.case.columns}
        return kinds <= {"numeric", "date"} if self.known is None else "date" not in kinds

    def matches_arrays(self, rows: RowArrays, columns: Sequence[Column]) -> np.ndarray:
        """`matches`, for a few rows that are not in a frame."""
        names = [column.name for column in columns]
        places = list(map(names.index, self.case.columns))
        if self.latest is not None:
            total = np.zeros(len(rows.numbers))
            for place in places:
                total = 100 * total + rows.numbers[:, place] / (
                    1e6 if columns[place].kind == "date" else 1
                )
            return total > self.latest
        keys, known = (
            list(zip(*map(rows.cells, places), strict=True)),
            np.frombuffer(self.known or b"", "<u8"),
        )
        hashes = _digests(keys, self.salt)
        is_known = known[np.searchsorted(known, hashes) % len(known)] == hashes
        return ~is_known | np.array([all(cell != cell for cell in key) for key in keys])


def can_tell(task: Task, case: Case) -> bool:
    """Whether the model's own columns show which rows are of `case`."""
    has_columns = bool(case.columns) and set(case.columns) <= set(task.features.columns)
    return has_columns and case.kind != "without_leak"


def route_for(task: Task, case: Case) -> Route:
    if not can_tell(task, case):
        return Route(case=case)
    values = task.features[list(case.columns)]
    if case.kind == "later_rows":
        return Route(case=case, latest=_latest(moments(values)))
    return Route(case=case, known=np.unique(_hashes(values, task.id)).tobytes(), salt=task.id)


def _latest(times: np.ndarray) -> float:
    """The last training time, ignoring a stray or placeholder date such as 9999-12-31."""
    distinct = np.unique(times[np.isfinite(times)])
    first, last = np.quantile(distinct, [0.05, 0.95], method="lower")
    is_far = distinct > last + _MOST_SPANS_AHEAD * (last - first)
    # Many rows at one far time are a period of their own.
    if (times > distinct[~is_far][-1]).mean() > _MOST_STRAY_ROWS:
        return float(distinct[-1])
    return float(distinct[~is_far][-1])


def _hashes(keys: pd.DataFrame, salt: str) -> np.ndarray:
    """Salted hashes of the keys. They are stored, so they must be the same everywhere."""
    numbers = entity_numbers(keys)
    distinct = keys.iloc[np.unique(numbers, return_index=True)[1]]
    cells = zip(*(values.tolist() for _, values in distinct.items()), strict=True)
    return _digests(cells, salt)[numbers]


def _digests(keys: Iterable[Sequence[object]], salt: str) -> np.ndarray:
    texts = ("\0".join([salt, *map(_spelt, key)]) for key in keys)
    digests = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def _spelt(cell: object) -> str:
    """A key's cell as text. Numbers are rounded, as a file and a frame may differ slightly.

    Letter case is dropped, as it is among labels.
    """
    return f"{cell:.7g}" if isinstance(cell, float) and cell % 1 else label_key(str(cell))
