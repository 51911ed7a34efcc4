"""Predict how long an encoder takes: its own guess, times how far off that was on past tasks."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipelore.encoders.encoder import Encoder
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.tables.io.pictures import Picture
from pipelore.tasks.task import Task

_VALUES_LOOKED_UP = 2_000
_LONGEST_TEXT = 100_000


def distinct_values(task: Task, encoder: Encoder) -> list[Any]:
    """What `encoder` reads in the task's columns."""
    columns = [task.features[each.name] for each in task.columns if each.kind == encoder.kind]
    return pd.concat(columns).dropna().unique().tolist() if columns else []


def guessed_encoding_seconds(task: Task, encoder: Encoder) -> float:
    """The encoder's guess for the values that are not cached, from a sample of them."""
    values = distinct_values(task, encoder)
    some = values[:: 1 + len(values) // _VALUES_LOOKED_UP]
    lacking = encoder.uncached(some)
    return encoder.seconds(lacking) * len(values) / len(some) if lacking else 0.0


def guessed_from_profile(profile: Mapping[str, float], rows: int, encoder: Encoder) -> float:
    """The same for a table that is not at hand, none of whose values is cached."""
    columns = np.exp(profile.get("log_columns", 0.0)) * profile.get(f"share_{encoder.kind}", 1.0)
    return float(rows * columns * seconds_per_value(profile, encoder))


class EncodingCosts:
    """The factor on each encoder's guess. The guess itself counts as one past task."""

    def __init__(self, past_results: Sequence[TaskResults]) -> None:
        self._timed = defaultdict(list)
        for task in past_results:
            for each in task.encodings:
                if each.seconds > 0 and each.values > 0:
                    self._timed[each.encoder].append((task.profile, each.seconds / each.values))

    def factor(self, encoder: Encoder) -> float:
        ratios = [
            seconds / seconds_per_value(profile, encoder)
            for profile, seconds in self._timed.get(encoder.name, ())
        ]
        return math.exp(np.median(np.log([1.0, *ratios])))


def seconds_per_value(profile: Mapping[str, float], encoder: Encoder) -> float:
    """The encoder's guess for a value of the usual size."""

    def size(field: str, usual: float) -> float:
        return math.exp(min(profile.get(field, math.log(usual)), math.log(_LONGEST_TEXT)))

    if encoder.kind == "text":
        length = size("log_text_length", 100) / max(1.0, size("log_text_columns", 1))
        return encoder.seconds(["x" * round(length)])
    side = round(size("log_picture_side", 500))
    return encoder.seconds([Picture("", "", "", (side, side), b"")])
