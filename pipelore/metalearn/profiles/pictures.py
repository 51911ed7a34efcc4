"""Meta-features of a task's pictures: their size and colour, and a probe that reads pixels."""

from collections.abc import Sequence

import numpy as np

from pipelore.metalearn.profiles.probes import added_gain
from pipelore.metalearn.profiles.sample import SEED, ProbeRows
from pipelore.pipelines.parts.learner import as_columns
from pipelore.pipelines.parts.linear import Ridge
from pipelore.tables.io.pictures import THUMBNAIL_SIDE, Picture
from pipelore.tasks.task import Task

_ROWS_DESCRIBED, _PROBED_SIDE = 500, 8


def describe_pictures(task: Task) -> dict[str, float]:
    """The usual size, shape and colour. Nothing for a table without pictures."""
    if not (names := _picture_columns(task)):
        return {}
    rows = np.random.RandomState(SEED).permutation(task.rows)[:_ROWS_DESCRIBED]
    pictures = [each for name in names for each in task.features[name].iloc[rows].dropna()]
    fields = {"share_image": len(names) / len(task.columns)}
    if not pictures:
        return fields
    sides, pixels = np.log([each.size for each in pictures]), _pixels(pictures)
    return fields | {
        "log_picture_side": sides.mean(),
        "picture_side_spread": sides.std(axis=0).mean(),
        "picture_colour": np.ptp(pixels, axis=3).mean(),
        "picture_contrast": pixels.std(axis=(1, 2)).mean(),
    }


def probe_pictures(task: Task, rows: ProbeRows, others: Sequence[np.ndarray]) -> dict[str, float]:
    """The share of the `others`' squared error that a ridge on a few pixels removes."""
    if not (names := _picture_columns(task)):
        return {}
    seen, unseen = (
        _pixels(task.features[names[0]].iloc[part].tolist()).reshape(len(part), -1)
        for part in (rows.train, rows.validation)
    )
    classify = bool(task.classes)
    own = Ridge(classify=classify).fit(seen, rows.y[rows.train], None).estimate(unseen)
    targets = as_columns(rows.y, classify)[rows.validation]
    return {"probe_pixels_gain": added_gain(targets, others, own)}


def _picture_columns(task: Task) -> list[str]:
    return [column.name for column in task.columns if column.kind == "image"]


def _pixels(cells: Sequence[object]) -> np.ndarray:
    """[cells, rows, columns, colours] levels from 0 to 1. A missing picture is black."""
    black, block = bytes(3 * THUMBNAIL_SIDE**2), THUMBNAIL_SIDE // _PROBED_SIDE
    joined = b"".join(each.thumbnail if isinstance(each, Picture) else black for each in cells)
    blocks = np.frombuffer(joined, np.uint8).reshape(
        -1, _PROBED_SIDE, block, _PROBED_SIDE, block, 3
    )
    return blocks.mean(axis=(2, 4)) / 255
