"""The pictures on which a model is most wrong, as thumbnails that a page can embed."""

import base64
import io
from typing import NamedTuple

import numpy as np

from pipelore.executor.ensemble.blend import row_losses
from pipelore.tables.io.pictures import Picture, open_picture
from pipelore.tasks.task import Task

_MOST_ROWS, _MOST_COLUMNS, _SIDE = 12, 3, 160


class Thumbnail(NamedTuple):
    name: str  # of the file, as the table wrote it
    address: str  # a data URL


class WrongRow(NamedTuple):
    row: int
    truth: str
    prediction: str
    thumbnails: list[Thumbnail]


def most_wrong(
    task: Task, rows: np.ndarray, estimates: np.ndarray, decisions: np.ndarray
) -> list[WrongRow]:
    """Those of `rows` that have a picture and the largest loss, by out-of-fold `estimates`.

    Labels are chosen from `decisions`, and a row whose label is right is left out.
    """
    names = [column.name for column in task.columns if column.kind == "image"][:_MOST_COLUMNS]
    if not names:
        return []
    pictures, truth = task.features[names].iloc[rows], task.truth[rows]
    predicted = decisions.argmax(axis=1) if task.classes else estimates
    is_shown = (predicted != truth.y) & pictures.notna().any(axis=1).to_numpy()
    order = np.argsort(-row_losses(estimates, truth, task.metric), kind="stable")

    def described(place: int) -> WrongRow:
        y, guess = truth.y[place], predicted[place]
        if task.classes:
            texts = str(task.classes[y]), f"{task.classes[guess]} ({estimates[place, guess]:.0%})"
        else:
            texts = f"{y:,.7g}", f"{guess:,.5g}"
        thumbnails = filter(None, map(_thumbnail, pictures.iloc[place].dropna()))
        return WrongRow(int(task.row_numbers[rows[place]]), *texts, list(thumbnails))

    return list(map(described, order[is_shown[order]][:_MOST_ROWS]))


def _thumbnail(picture: Picture) -> Thumbnail | None:
    if (image := open_picture(picture, _SIDE)) is None:
        return None
    image.thumbnail((_SIDE, _SIDE))
    image.info.clear()  # Pillow would copy the file's comment
    image.save(encoded := io.BytesIO(), "JPEG", quality=80)
    content = base64.b64encode(encoded.getvalue()).decode()
    return Thumbnail(picture.name, f"data:image/jpeg;base64,{content}")
