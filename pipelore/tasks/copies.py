"""Find rows that are copies of each other, and the units that folds must keep together."""

import numpy as np
import pandas as pd

from pipelore.tables.io.pictures import holds_pictures

_NATURAL_REPEAT_SHARE = 0.01
_TIMES_MORE_THAN_CHANCE = 10
_NEARLY_DISTINCT, _SCREENED_ROWS = 0.95, 200
_MOST_COPIES_OF_A_ROW = 20  # on average; beyond it they are the levels of a design
_MOST_DISAGREEMENT = 0.1  # on the target, as a share of what chance would give
_FEW_COPIES, _SHARE_OF_A_COMMON_PICTURE = 5, 0.1


def units_of(features: pd.DataFrame, groups: np.ndarray | None, y: np.ndarray) -> np.ndarray | None:
    """A number for each set of rows that stay together, or None if every row stands alone."""
    return joined_units(groups, copies_in(features, y))


def joined_units(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """Number the units, merging groups that share a copied row."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = len(groups)
    links = (np.ones(rows), (groups, rows + copies))
    _, components = connected_components(coo_array(links, shape=(2 * rows,) * 2))
    joined = pd.factorize(components[groups])[0]
    # A row that most groups share, such as an empty one, would leave nothing to split.
    return joined if np.bincount(joined).max() < rows / 2 else groups


def copies_in(features: pd.DataFrame, y: np.ndarray) -> np.ndarray | None:
    """A number per distinct row, or None if none repeats or repeats are natural."""
    renumbered = renumbered_copies(features, y)
    rows = exact_copies(features) if renumbered is None else renumbered
    return joined_units(picture_copies(features), rows)


def picture_copies(features: pd.DataFrame) -> np.ndarray | None:
    """As `copies_in`, for rows that share a picture, whatever its file is called."""
    rows, units = np.arange(len(features)), None
    for values in filter(holds_pictures, dict(features.items()).values()):
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        # An icon, or a stand-in for "no photo", is a category that new rows will have too.
        is_common = counts > max(_FEW_COPIES, _SHARE_OF_A_COMMON_PICTURE * len(rows))
        is_copy = ((counts > 1) & ~is_common)[codes] & values.notna().to_numpy()
        if is_copy.any() and counts.mean() <= _MOST_COPIES_OF_A_ROW:
            units = joined_units(units, pd.factorize(np.where(is_copy, -1 - codes, rows))[0])
    return units


def renumbered_copies(features: pd.DataFrame, y: np.ndarray) -> np.ndarray | None:
    """As `copies_in`, for rows that differ only in a serial number, a code or a time stamp."""
    serials = [name for name, values in features.items() if _is_serial(values)]
    if not serials or len(serials) == features.shape[1]:
        return None
    copies = exact_copies(features.drop(columns=serials))
    if copies is None or len(copies) > _MOST_COPIES_OF_A_ROW * (copies.max() + 1):
        return None
    originals = np.unique(copies, return_index=True)[1][copies]
    is_copy = originals != np.arange(len(copies))
    if (is_copy & ~features.duplicated().to_numpy()).mean() < _NATURAL_REPEAT_SHARE:
        return None
    # Rows whose targets differ too are separate observations of one thing.
    by_chance = 1 - ((np.unique(y, return_counts=True)[1] / len(y)) ** 2).sum()
    return copies if (y != y[originals])[is_copy].mean() <= _MOST_DISAGREEMENT * by_chance else None


def exact_copies(features: pd.DataFrame) -> np.ndarray | None:
    rows = len(features)
    # The chance that two rows agree by coincidence, were the columns independent.
    coincidence = 1.0
    units = np.zeros(rows, dtype=np.int64)
    for _, values in features.items():
        codes, levels = pd.factorize(values, use_na_sentinel=False)
        coincidence *= float(((np.bincount(codes) / rows) ** 2).sum())
        units, distinct = pd.factorize(units * len(levels) + codes)
        if len(distinct) == rows:
            return None
    # How many other rows equal a row: as found, and as chance alone would have it.
    found = float((np.bincount(units) ** 2).sum()) / rows - 1
    by_chance = coincidence * rows
    is_natural = by_chance > np.clip(found / _TIMES_MORE_THAN_CHANCE, _NATURAL_REPEAT_SHARE, 1)
    return None if is_natural else units


def _is_serial(values: pd.Series) -> bool:
    """Whether whole numbers, dates or labels are different in nearly every row."""
    if holds_pictures(values):
        return False
    first = values.to_numpy()[:_SCREENED_ROWS] if values.dtype.kind == "f" else None
    if first is not None and (
        (first % 1 != 0).any() or len(np.unique(first)) < _NEARLY_DISTINCT * len(first)
    ):
        return False
    return values.nunique() >= _NEARLY_DISTINCT * len(values)
