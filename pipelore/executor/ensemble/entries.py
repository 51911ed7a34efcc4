"""A leaderboard entry: all the trials of one pipeline in a run, and their fitted models."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pipelore.executor.trials.trial import Trial
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.metrics import Metric

# Beside a fit on all rows, one on fewer than this share of them would only do harm.
_LEAST_SHARE_OF_ROWS = 0.6


@dataclass(eq=False)
class Entry:
    lead: Trial  # under the run's own protocol or, once it has grown, on its largest sample
    trials: list[Trial] = field(init=False)  # all, in the order in which they finished
    repeats: list[Trial] = field(default_factory=list)  # complete, on other folds
    refit: Trial | None = None
    prediction: np.ndarray | None = field(init=False)  # the mean over the lead and the repeats

    def __post_init__(self) -> None:
        self.trials, self.prediction = [self.lead], self.lead.prediction

    @property
    def pipeline(self) -> PipelineSpec:
        return self.lead.pipeline

    @property
    def seconds(self) -> float:
        return sum(trial.seconds for trial in self.trials)

    @property
    def megabytes(self) -> float:
        """Of one of its fitted pipelines."""
        return (self.refit or self.lead).file_megabytes

    @property
    def rows_trained(self) -> int:
        return len(self.lead.splits.folds[-1].train)

    def add(self, trial: Trial, metric: Metric) -> None:
        self.trials.append(trial)
        if trial.outcome.status != "complete":
            return
        if trial.is_refit:
            self.refit = trial
        elif not trial.splits.protocol.trained:
            self.repeats.append(trial)
            self.prediction = np.mean([*map(self._aligned, [self.lead, *self.repeats])], axis=0)
        elif trial.loss(metric) <= self.lead.loss(metric):
            self.lead, self.prediction = trial, trial.prediction

    def files(self) -> tuple[Path, ...]:
        """The pickles of the fitted pipelines that may go into the model, the best first."""
        bag = tuple(file for trial in (self.lead, *self.repeats) for file in trial.files)
        # The earlier folds of a time split saw only the distant past.
        is_ordered = self.lead.splits.protocol.scheme == "time"
        if self.refit is None:
            return bag[-1:] if is_ordered else bag
        share = self.rows_trained / len(self.refit.splits.folds[0].train)
        return self.refit.files + (() if is_ordered or share < _LEAST_SHARE_OF_ROWS else bag)

    def delete_files(self) -> None:
        for trial in self.trials:
            for file in trial.files:
                file.unlink(missing_ok=True)

    def _aligned(self, trial: Trial) -> np.ndarray:
        assert trial.prediction is not None
        places = np.argsort(np.argsort(self.lead.splits.validated))
        return trial.prediction[np.argsort(trial.splits.validated)][places]
