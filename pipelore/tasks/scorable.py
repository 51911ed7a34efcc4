"""What is needed of labelled rows to score predictions for them, with an interval."""

from typing import Protocol

import numpy as np

from pipelore.tasks.metrics import Metric
from pipelore.tasks.target import Label
from pipelore.tasks.truth import Truth


class Scorable(Protocol):
    """A `Task` is one, and so are the new rows on which a saved model is scored."""

    @property
    def target(self) -> str: ...
    @property
    def problem(self) -> str: ...
    @property
    def classes(self) -> tuple[Label, ...]: ...
    @property
    def metric(self) -> Metric: ...
    @property
    def truth(self) -> Truth: ...
    @property
    def rows(self) -> int: ...
    @property
    def group(self) -> str | None: ...
    @property
    def groups(self) -> np.ndarray | None: ...
    @property
    def times(self) -> np.ndarray | None: ...
