"""Recipes that estimate the effects of many labels at once, by cross-fitted ridge regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.linalg import lsqr

from pipelore.features.expressions import Call, Strings, TrainingTarget
from pipelore.features.recipes.codes import SEPARATOR
from pipelore.features.recipes.groups import Levels
from pipelore.features.recipes.recipe import Inputs, Offer, Recipe, singly, symmetric

_SOLVER_ROUNDS, _LONGEST_LIST = 15, 300
_SIZES_OF_A_JOINT_FIT = (3, 6, 12)


class ItemMatrix:
    """A row's words or list items, as indicators that are scaled to a length of one."""

    def fit_transform(self, target: Any, strings: Strings) -> sparse.csr_array:
        self.items_ = self._split(strings).flatten().unique()
        return self.transform(strings)

    def transform(self, strings: Strings) -> sparse.csr_array:
        lists = self._split(strings)
        rows = pc.list_parent_indices(lists).to_numpy()
        places = pc.index_in(lists.flatten(), self.items_).fill_null(-1).to_numpy()
        weights, is_known = np.bincount(rows)[rows] ** -0.5, places >= 0
        shape = len(lists) + 1, len(self.items_)
        entries = weights[is_known], (rows[is_known], places[is_known])
        return sparse.csr_array(entries, shape)[strings.codes]

    def _split(self, strings: Strings) -> pa.Array:
        text = pc.utf8_lower(pc.utf8_slice_codeunits(strings.distinct, 0, _LONGEST_LIST))
        spaced = pc.replace_substring_regex(text, SEPARATOR, " ")
        return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))


class SideMatrix:
    """1 for the first key's label and -1 for the second's, as in a Bradley-Terry model."""

    def fit_transform(self, target: Any, first: Strings, second: Strings) -> sparse.csr_array:
        self.labels_ = pa.concat_arrays([first.distinct, second.distinct]).unique()
        return self.transform(first, second)

    def transform(self, *sides: Strings) -> sparse.csr_array:
        first, second = (
            side.per_row(pc.index_in(side.distinct, self.labels_).fill_null(-1).to_numpy(), -1)
            for side in sides
        )
        return _indicators(first, len(self.labels_)) - _indicators(second, len(self.labels_))


class LevelMatrix:
    """One-hot encoding of several keys."""

    def fit_transform(self, target: Any, *levels: np.ndarray) -> sparse.csr_array:
        self.counts_ = [each.max() + 1 for each in levels]
        return self.transform(*levels)

    def transform(self, *levels: np.ndarray) -> sparse.csr_array:
        return sparse.hstack(list(map(_indicators, levels, self.counts_)), format="csr")


def _indicators(codes: np.ndarray, count: int) -> sparse.csr_array:
    rows = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), count))


@dataclass
class RidgeOffset:
    penalty: float
    label: int | None

    def fit_transform(self, target: TrainingTarget, matrix: sparse.csr_array) -> np.ndarray:
        y = target.values(self.label)
        offsets = np.zeros(len(y))
        for train, held_out in target.folds:
            if len(train):
                offsets[held_out] = matrix[held_out] @ self._solve(matrix[train], y[train])
        self.effects_ = self._solve(matrix, y)
        return offsets

    def transform(self, matrix: sparse.csr_array) -> np.ndarray:
        return matrix @ self.effects_

    def _solve(self, matrix: sparse.csr_array, y: np.ndarray) -> np.ndarray:
        return lsqr(matrix, y - y.mean(), self.penalty**0.5, iter_lim=_SOLVER_ROUNDS)[0]


def _several_keys(offer: Offer) -> Inputs:
    chosen = [offer.entities, *(offer.keys[:size] for size in _SIZES_OF_A_JOINT_FIT)]
    return (keys for keys in chosen if len(keys) > 1)


def _of_levels(*keys: Call | str, label: int | None) -> Call:
    levels = tuple(Call(Levels, (key,)) for key in keys)
    return Call(RidgeOffset, (Call(LevelMatrix, levels),), (8.0, label))


RECIPES = (
    Recipe(
        "item_effects",
        "effect on {target} of the words in {0}",
        ("text",),
        lambda offer: singly(offer.lists),
        lambda text, label: Call(RidgeOffset, (Call(ItemMatrix, (text,)),), (2.0, label)),
        is_supervised=True,
    ),
    symmetric(
        "strength",
        "effect on {target} of {0} against {1}",
        ("first", "second"),
        lambda offer: offer.sides,
        lambda *sides, label: Call(RidgeOffset, (Call(SideMatrix, sides),), (2.0, label)),
        is_supervised=True,
    ),
    symmetric(
        "joint_effects",
        "joint effect on {target} of {all}",
        ("key",),
        _several_keys,
        _of_levels,
        is_supervised=True,
    ),
)
