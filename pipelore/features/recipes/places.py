"""Recipes for coordinates: distances, bearings, rotations and nearest neighbours."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pipelore.features.expressions import TrainingTarget
from pipelore.features.recipes.recipe import Inputs, Offer, Recipe, calling

_EARTH_KILOMETRES = 6_371.0
_MOST_COMPARED = 4
_FARTHEST = 1e150  # a coordinate whose square is still finite


def kilometres_between(*degrees: np.ndarray) -> np.ndarray:
    """The haversine distance, from the latitude and longitude of each of two points."""
    lat, lon, other_lat, other_lon = map(np.radians, degrees)
    across = np.cos(lat) * np.cos(other_lat) * np.sin((other_lon - lon) / 2) ** 2
    return 2 * _EARTH_KILOMETRES * np.arcsin(np.sqrt(np.sin((other_lat - lat) / 2) ** 2 + across))


def bearing_between(*degrees: np.ndarray) -> np.ndarray:
    lat, lon, other_lat, other_lon = map(np.radians, degrees)
    east = np.sin(other_lon - lon) * np.cos(other_lat)
    south = np.sin(lat) * np.cos(other_lat) * np.cos(other_lon - lon)
    return np.degrees(np.arctan2(east, np.cos(lat) * np.sin(other_lat) - south))


def rotated(lat: np.ndarray, lon: np.ndarray, degrees: int) -> np.ndarray:
    return np.cos(np.radians(degrees)) * lon + np.sin(np.radians(degrees)) * lat


class DistanceFromCentre:
    def fit_transform(self, target: Any, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        self.centre_ = [float(pd.Series(each).quantile(0.5)) for each in (lat, lon)]
        return self.transform(lat, lon)

    def transform(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        return np.hypot(lat - self.centre_[0], lon - self.centre_[1])


class _Neighbours:
    """The nearest of some points that have values."""

    def __init__(self, points: np.ndarray, values: np.ndarray, count: int) -> None:
        is_usable = _is_placed(points) & np.isfinite(values)
        self._tree, self._values = KDTree(points[is_usable]), values[is_usable]
        self._count = min(count, len(self._values))

    def summary(self, points: np.ndarray, of_distances: bool) -> np.ndarray:
        means, is_placed = np.full(len(points), np.nan), _is_placed(points)
        if self._count:
            distances, rows = self._tree.query(points[is_placed], [*range(1, self._count + 1)])
            means[is_placed] = (distances if of_distances else self._values[rows]).mean(axis=1)
        return means


def _is_placed(points: np.ndarray) -> np.ndarray:
    return (np.abs(points) < _FARTHEST).all(axis=1)


@dataclass
class NeighbourMean:
    """The mean of a value, the target or the distance over the nearest rows of other folds."""

    of: str
    count: int
    label: int | None = None

    def fit_transform(self, target: TrainingTarget, *columns: np.ndarray) -> np.ndarray:
        points = np.column_stack(columns[:2])
        values = target.values(self.label) if self.of == "target" else columns[-1]
        means = np.full(len(points), np.nan)
        for train, held_out in target.folds:
            neighbours = _Neighbours(points[train], values[train], self.count)
            means[held_out] = neighbours.summary(points[held_out], self.of == "distance")
        self.neighbours_ = _Neighbours(points, values, self.count)
        return means

    def transform(self, *columns: np.ndarray) -> np.ndarray:
        return self.neighbours_.summary(np.column_stack(columns[:2]), self.of == "distance")


def _points(offer: Offer) -> Inputs:
    return offer.points


def _journeys(offer: Offer) -> Inputs:
    return ((*start, *end) for start, end in combinations(offer.points, 2))


def _valued_points(offer: Offer) -> Inputs:
    return ((*point, value) for point in offer.points for value in offer.numbers[:_MOST_COMPARED])


_POINT = ("latitude", "longitude")
_FROM_TO = "from ({0}, {1}) to ({2}, {3})"

RECIPES = (
    Recipe(
        "distance",
        f"km {_FROM_TO}",
        _POINT * 2,
        _journeys,
        calling(kilometres_between),
        is_part=True,
    ),
    Recipe("bearing", f"bearing {_FROM_TO}", _POINT * 2, _journeys, calling(bearing_between)),
    Recipe(
        "rotation",
        "({0}, {1}) turned by {n} degrees",
        _POINT,
        _points,
        calling(rotated),
        (30, 60, 120, 150),
    ),
    Recipe(
        "from_centre",
        "distance of ({0}, {1}) from the centre",
        _POINT,
        _points,
        calling(DistanceFromCentre),
    ),
    Recipe(
        "sparseness",
        "distance of ({0}, {1}) from the nearest {n} rows",
        _POINT,
        _points,
        calling(NeighbourMean, "distance"),
        (10,),
        keeps_rows=True,
    ),
    Recipe(
        "neighbours_value",
        "mean {2} of the {n} rows nearest to ({0}, {1})",
        (*_POINT, "value"),
        _valued_points,
        calling(NeighbourMean, "value"),
        (10,),
        keeps_rows=True,
    ),
    Recipe(
        "neighbours_target",
        "mean {target} of the {n} rows nearest to ({0}, {1})",
        _POINT,
        _points,
        calling(NeighbourMean, "target"),
        (3, 10, 30),
        is_supervised=True,
        keeps_rows=True,
    ),
)
