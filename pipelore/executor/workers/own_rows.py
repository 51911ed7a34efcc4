"""What workers need to fit the user's own estimators."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from pipelore import user_code
from pipelore.executor.own_estimators import OwnEstimator
from pipelore.predictor.own_estimators import OwnModel, OwnRows
from pipelore.tasks.given_rows import take
from pipelore.tasks.task import Task


@dataclass(frozen=True, eq=False)
class OwnData:
    """It stays pickled until a job needs it, so that an error in loading is only that job's."""

    models: dict[str, bytes]  # by pipeline id
    content: bytes
    path: tuple[str, ...]

    @classmethod
    def of(cls, own: Sequence[OwnEstimator], task: Task, units: np.ndarray | None) -> Self:
        given = task.given
        assert given is not None
        X = given.features(np.arange(task.rows))
        rows = OwnRows(X, given.target, given.weights, task.groups, units, task.times)
        path = tuple(str(Path(each).absolute()) for each in sys.path)
        return cls({each.pipeline.id: each.content for each in own}, user_code.dumps(rows), path)

    def model(self, id: str) -> OwnModel:
        """A new, unfitted copy."""
        # Its methods may import a module from the working folder, which workers leave out.
        sys.path += [each for each in self.path if each not in sys.path]
        return user_code.loads(self.models[id])

    def features(self, rows: np.ndarray) -> Any:
        return take(self.rows.X, rows)

    @cached_property
    def rows(self) -> OwnRows:
        return user_code.loads(self.content)
