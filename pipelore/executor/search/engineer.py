"""The data engineer: it reports what is wrong with the data, and proposes the repair to try."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipelore.checks.findings import Finding
from pipelore.checks.labels import label_errors
from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.trials.trial import Trial
from pipelore.pipelines.mutations import doubting_labels

_REPAIR = "label_errors: less weight"
_FEWEST_TRIALS = 4  # before a blend's surprise says more of the labels than of the blend
_SHARE_WORTH_A_TRIAL = 0.02


class Engineer:
    def __init__(self, leaderboard: Leaderboard, inspected: Sequence[Finding]) -> None:
        """`inspected` is what was found before any model was fitted."""
        self._leaderboard, self._inspected = leaderboard, inspected
        self._has_looked = False
        self._repair: Trial | None = None

    def repair(self) -> Candidate | None:
        """Once, if many labels are suspect: the leading pipeline with less weight on such rows."""
        ensemble = None if self._has_looked else self._leaderboard.ensemble()
        if ensemble is None or len(self._leaderboard.entries) < _FEWEST_TRIALS:
            return None
        self._has_looked = True
        found, leader = self._label_errors(ensemble.estimates), ensemble.entries[0].pipeline
        if found is None or (share := found.evidence["share"]) < _SHARE_WORTH_A_TRIAL:
            return None
        reason = f"It repairs {leader.id}, as {share:.0%} of the labels are suspect."
        return Candidate(doubting_labels(leader), 1, reason, leader.id, _REPAIR)

    def review(self, trial: Trial) -> None:
        """A repair has a part in the model only if it validates better than its original."""
        if trial.outcome.correction == _REPAIR:
            self._repair = trial
            if not trial.outcome.helped:
                self._leaderboard.bar(trial.pipeline.id)

    def findings(self, estimates: np.ndarray) -> list[Finding]:
        """`estimates` are the model's, for the validated rows."""
        if (found := self._label_errors(estimates)) is None:
            return list(self._inspected)
        if found.evidence["share"] >= _SHARE_WORTH_A_TRIAL or self._repair:
            result = f"Less weight on them in training {self._fate_of_the_repair()}."
            found = replace(found, action=f"{found.action} {result}")
        return [*self._inspected, found]

    def _fate_of_the_repair(self) -> str:
        pipelines = (entry.pipeline for entry in self._leaderboard.entries.values())
        if self._repair is None and any(doubting_labels(each) == each for each in pipelines):
            return "is part of a pipeline that was named, or that won in an earlier run"
        if self._repair is None or self._repair.outcome.status not in ("complete", "partial"):
            return "was not tested in this run"
        if self._repair.outcome.helped:
            return f"validated better, as the pipeline {self._repair.pipeline.id}"
        return "did not validate better, so it is not used"

    def _label_errors(self, estimates: np.ndarray) -> Finding | None:
        splits = self._leaderboard.splits
        found = label_errors(self._leaderboard.task, splits.validated, estimates)
        if found and splits.protocol.scheme == "given":
            return replace(found, message=f"--validation: {found.message}")
        return found
