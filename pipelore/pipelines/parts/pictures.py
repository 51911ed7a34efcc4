"""Read the pictures that a user's frame names, and describe them without a pretrained model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from pipelore.tables.columns import Column
from pipelore.tables.io.folders import DiskFolder
from pipelore.tables.io.pictures import THUMBNAIL_SIDE, Picture
from pipelore.tables.picture_columns import NewPictures

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_BRIGHTNESS_GRID, _COLOUR_GRID, _EDGE_GRID = 4, 2, 4
_EDGE_DIRECTIONS = 6
_PICTURES_AT_ONCE = 1_000


@dataclass(repr=False, eq=False)
class ReadPictures(TransformerMixin, BaseEstimator):
    """Replace paths, relative to the working folder, by their pictures. A run's rows have those."""

    columns: tuple[Column, ...]

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        return NewPictures(self.columns).read(pd.DataFrame(X), DiskFolder())


def picture_statistics(frame: pd.DataFrame) -> np.ndarray:
    """For each column of pictures: their size, colour moments, coarse layout and edges.

    All come from the thumbnails, so no file is opened. A missing picture's are NaN.
    """
    return np.hstack([_column_statistics(values) for _, values in frame.items()])


def _column_statistics(values: pd.Series) -> np.ndarray:
    is_present = values.notna().to_numpy()
    pictures = values[is_present].tolist()
    starts = range(0, len(pictures) or 1, _PICTURES_AT_ONCE)
    known = np.vstack([_picture_features(pictures[at : at + _PICTURES_AT_ONCE]) for at in starts])
    statistics = np.full((len(values), known.shape[1]), np.nan)
    statistics[is_present] = known
    return statistics


def _picture_features(pictures: list[Picture]) -> np.ndarray:
    levels = np.frombuffer(b"".join(each.thumbnail for each in pictures), np.uint8)
    rgb = levels.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3).astype(np.float32) / 255
    red, green, blue = np.moveaxis(rgb, -1, 0)
    grey = _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue
    # Opponent colours are zero throughout a grey picture, and so cost a model nothing there.
    colours = red - green, (red + green) / 2 - blue
    width, height = np.log([each.size for each in pictures]).reshape(-1, 2).T
    return np.column_stack(
        [
            width + height,
            width - height,
            *(_moments(plane) for plane in (grey, *colours)),
            _block_means(grey, _BRIGHTNESS_GRID),
            *(_block_means(plane, _COLOUR_GRID) for plane in colours),
            _edges(grey),
        ]
    )


def _moments(planes: np.ndarray) -> np.ndarray:
    """The mean, the spread, the skew and both extremes of each plane."""
    flat = planes.reshape(-1, THUMBNAIL_SIDE**2)
    centred = flat - flat.mean(axis=1, keepdims=True)
    skew = np.cbrt((centred * centred * centred).mean(axis=1))
    return np.c_[flat.mean(axis=1), flat.std(axis=1), skew, flat.min(axis=1), flat.max(axis=1)]


def _block_means(planes: np.ndarray, grid: int) -> np.ndarray:
    side = THUMBNAIL_SIDE // grid
    return planes.reshape(-1, grid, side, grid, side).mean(axis=(2, 4)).reshape(-1, grid**2)


def _edges(grey: np.ndarray) -> np.ndarray:
    """A histogram of oriented gradients for each block and for the whole, and their moments."""
    down, across = np.gradient(grey, axis=(1, 2))
    strength = np.hypot(down, across)
    direction = np.rint(np.arctan2(down, across) / np.pi * _EDGE_DIRECTIONS).astype(np.int8)
    direction %= _EDGE_DIRECTIONS
    blocks = [
        _block_means(strength * (direction == d), _EDGE_GRID) for d in range(_EDGE_DIRECTIONS)
    ]
    whole = [each.mean(axis=1) for each in blocks]
    return np.c_[np.sqrt(np.column_stack([*blocks, *whole])), _moments(strength)]
