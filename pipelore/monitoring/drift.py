"""Say what has drifted in new labelled rows, and whether it matters to the model."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pipelore.errors import listed
from pipelore.monitoring.documents import ColumnDrift, Standing
from pipelore.monitoring.labelled_rows import LabelledRows
from pipelore.predictor.model import Model
from pipelore.tasks.importance import reliance_on
from pipelore.tasks.operating_point import OperatingPoint

_STANDARD_ERRORS, _LEAST_CHANGE = 3.0, 0.2


def drift_of(model: Model, shifts: Mapping[str, float]) -> list[ColumnDrift]:
    """The columns that moved, those that the model relies on most first."""
    rises = {each.column: each.rise for each in model.record.importance}
    reliance = reliance_on(model.record.importance)
    found = [
        ColumnDrift(
            column=name,
            shift=shift,
            importance=rises.get(name),
            # Of a wide table, those that a quick model uses least were not measured.
            matters=reliance.get(name, False) if reliance else None,
        )
        for name, shift in shifts.items()
    ]
    return sorted(found, key=lambda each: -(each.importance or 0.0))


def on_the_columns(drift: Sequence[ColumnDrift], standing: Standing) -> Iterator[str]:
    def named(matters: bool | None) -> str:
        names = [each.column for each in drift if each.matters is matters]
        return f"{listed(names)} {'have' if len(names) > 1 else 'has'} drifted" if names else ""

    if used := named(True):
        effect = {
            "worse": "That is a likely cause of the worse score.",
            "unknown": "That may well change the score.",
        }.get(standing, "So far that has not cost it its score.")
        yield f"Of the columns that the model relies on, {used}. {effect}"
    if idle := named(False):
        yield f"Of the columns that the model hardly uses, {idle}. That should not matter."
    if others := named(None):
        yield f"Since training, {others}."
    if standing == "worse" and not (used or others):
        yield (
            "No column that the model relies on has drifted. So the way in which the target "
            "follows from them has probably changed, or how it is recorded."
        )
    elif not drift:
        yield "No column has clearly drifted."


def on_the_flags(model: Model, point: OperatingPoint | None) -> Iterator[str]:
    """A verdict if the share of flagged rows has clearly moved, which a rank metric cannot show."""
    if point is None or model.record.operating_point is None:
        return
    now, earlier = point.flagged, model.record.operating_point.flagged
    if not (now.interval and earlier.interval):
        return
    are_apart = now.interval[0] > earlier.interval[1] or now.interval[1] < earlier.interval[0]
    if are_apart and abs(now.value - earlier.value) > _LEAST_CHANGE * earlier.value:
        yield (
            f"The model flags {now.value:.1%} of these rows, where its run expected "
            f"{earlier.value:.1%}. Check that the threshold still suits you."
        )


def on_the_target(model: Model, rows: LabelledRows) -> Iterator[str]:
    """A verdict if the target's mean, or the share of some class, has clearly moved."""
    if model.training_summary is None:
        return
    truth, earlier = rows.truth, np.array(model.training_summary.mean_target)
    if rows.classes:
        now = np.array([truth.mean(truth.y == number) for number in range(len(earlier))])
        spreads = np.sqrt(np.maximum(earlier * (1 - earlier), now * (1 - now)))
        scales = np.minimum(earlier, 1 - earlier)
    else:
        now, spreads = np.array([truth.mean(truth.y)]), np.array([truth.y.std()])
        scales = spreads
    gaps = np.abs(now - earlier)
    is_clear = gaps > np.maximum(
        _STANDARD_ERRORS * spreads / math.sqrt(rows.rows), _LEAST_CHANGE * scales
    )
    if not is_clear.any():
        return
    if not rows.classes:
        mean = f"{now[0]:,.4g}"
        yield f"The mean of {rows.target!r} was {earlier[0]:,.4g} in training, and is {mean}."
        return
    place = truth.positive if len(earlier) == 2 else int((gaps * is_clear).argmax())
    yield (
        f"The class {rows.classes[place]!r} had {earlier[place]:.1%} of the rows in training, and "
        f"has {now[place]:.1%}."
    )
