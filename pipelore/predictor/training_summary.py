"""What a model keeps of its training rows beside the fitted pipelines. It holds none of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import Struct

from pipelore.predictor.conformal import Conformal
from pipelore.tables.io.pictures import holds_pictures

BACKGROUND_ROWS = 12
_FEWEST_ROWS_OF_A_LABEL = 5
_LEAST_EXCESS, _STANDARD_ERRORS = 0.03, 4

Cell = float | str | None


class RowHashes(Struct, frozen=True):
    """Four bytes for each training row, by which a later table shows that it repeats them."""

    columns: tuple[str, ...]
    hashes: bytes
    repeated: float  # the share of the training rows that equal another

    @classmethod
    def of(cls, features: pd.DataFrame) -> "RowHashes":
        distinct, counts = np.unique(_hashes(features), return_counts=True)
        repeated = float(counts[counts > 1].sum() / len(features))
        return cls(tuple(features.columns), distinct.tobytes(), repeated)

    def equal_rows(self, features: pd.DataFrame) -> np.ndarray:
        return np.isin(_hashes(features[list(self.columns)]), np.frombuffer(self.hashes, "<u4"))

    def share_seen(self, is_equal: np.ndarray) -> float:
        """The share of some rows that are training rows, or 0 unless that is clear.

        Where few rows are possible, new ones equal a training row as often as those do.
        """
        noise = np.sqrt(self.repeated * (1 - self.repeated) / len(is_equal))
        excess = is_equal.mean() - self.repeated
        is_clear = excess > _LEAST_EXCESS + _STANDARD_ERRORS * noise
        return float(excess / (1 - self.repeated)) if is_clear else 0.0


class TrainingSummary(Struct, frozen=True, kw_only=True):
    row_hashes: RowHashes | None  # None if all columns are joined ones
    # Made-up typical rows, by column, against which a prediction is explained.
    background: dict[str, tuple[Cell, ...]]
    conformal: dict[str, Conformal]  # for a regression, by the case of each blend
    mean_target: tuple[float, ...]  # or the share of each class


def background_of(features: pd.DataFrame) -> dict[str, tuple[Cell, ...]]:
    """Evenly spaced quantiles of each column, so that no real row is kept.

    They are put in the order of some real rows' ranks, which keeps the columns' correlations (the
    method of Iman and Conover). A text, a picture or a rare label is left empty.
    """
    random = np.random.RandomState(0)
    some = random.choice(len(features), BACKGROUND_ROWS, replace=len(features) < BACKGROUND_ROWS)
    background = {}
    for name, values in features.items():
        numbers = _ordered(values)
        ranks = np.lexsort((random.random_sample(BACKGROUND_ROWS), numbers[some])).argsort()
        places = ((ranks + 0.5) / BACKGROUND_ROWS * len(numbers)).astype(int)
        background[str(name)] = _as_cells(np.sort(numbers)[places], values)
    return background


def with_background(values: pd.Series, background: Sequence[Cell]) -> pd.Series:
    """A parsed column, followed by its background cells in the same dtype."""
    if values.dtype == "category":
        labels = sorted({*values.cat.categories, *filter(None, background)}, key=str)
        values = values.cat.set_categories(pd.Index(labels, dtype=values.cat.categories.dtype))
    added = pd.Series(background, dtype=float if values.dtype.kind == "M" else values.dtype)
    if values.dtype.kind == "M":
        added = pd.to_datetime(added, unit="s").astype(values.dtype)
    return pd.concat([values, added], ignore_index=True)


def _ordered(values: pd.Series) -> np.ndarray:
    """Numbers by which to sort the cells. NaN stands for an empty one."""
    if values.dtype == "category":
        codes = values.cat.codes.to_numpy()
        is_common = np.bincount(codes + 1)[codes + 1] >= _FEWEST_ROWS_OF_A_LABEL
        return np.where(is_common & (codes >= 0), codes, np.nan)
    if values.dtype.kind == "M":
        return (values.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return values.to_numpy() if values.dtype.kind == "f" else np.full(len(values), np.nan)


def _as_cells(numbers: np.ndarray, values: pd.Series) -> tuple[Cell, ...]:
    if values.dtype == "category":
        return tuple(None if np.isnan(n) else values.cat.categories[int(n)] for n in numbers)
    return tuple(None if np.isnan(each) else each for each in numbers.tolist())


def _hashes(features: pd.DataFrame) -> np.ndarray:
    comparable = pd.DataFrame({name: _comparable(each) for name, each in features.items()})
    return pd.util.hash_pandas_object(comparable, index=False).to_numpy().astype("<u4")


def _comparable(values: pd.Series) -> pd.Series | np.ndarray:
    """A number that went through a text file may differ in its last digits."""
    if holds_pictures(values):
        return values.map(str)
    if values.dtype.kind != "f":
        return values
    fractions, exponents = np.frexp(np.nan_to_num(values.to_numpy(), nan=np.pi))
    return np.ldexp(np.round(fractions * 2.0**36), exponents - 36) + 0.0
