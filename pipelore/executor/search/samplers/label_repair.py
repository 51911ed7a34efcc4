"""If many labels look wrong, try the best pipeline with less weight on those rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipelore.checks.findings import Finding
from pipelore.checks.labels import label_errors
from pipelore.executor.search.candidate import LABEL_REPAIR, Candidate
from pipelore.executor.search.state import SearchState
from pipelore.pipelines.mutations import doubting_labels, doubts_labels


class LabelRepairSampler:
    """Looks once, when the blend has seen enough trials for its errors to point at the labels."""

    def __init__(self) -> None:
        self._has_looked = False

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        config, leaderboard = state.config, state.leaderboard
        is_early = len(leaderboard.entries) < config.trials_before_label_repair
        if self._has_looked or is_early or state.options.restrictions.catalog_only:
            return []
        if (ensemble := leaderboard.ensemble()) is None:
            return []
        self._has_looked = True
        found = _label_errors(state, ensemble.estimates)
        leader = next((each.pipeline for each in ensemble.entries if not each.lead.own), None)
        if (
            not (found and leader)
            or (share := found.evidence["share"]) < config.least_suspect_share
        ):
            return []
        reason = f"It repairs {leader.id}, as {share:.0%} of the labels are suspect."
        repair = Candidate(doubting_labels(leader), 1, reason, leader.id, LABEL_REPAIR)
        is_new = state.is_new(repair.pipeline)
        return state.affordable([repair] if is_new else [], config.repair_share * seconds)


def label_findings(state: SearchState, estimates: np.ndarray) -> list[Finding]:
    """Report suspect labels and what came of the repair, from the model's out-of-fold estimates."""
    if (found := _label_errors(state, estimates)) is None:
        return []
    trials = [entry.trials[0] for entry in state.leaderboard.entries.values()]
    repair = next((each for each in trials if each.outcome.correction == LABEL_REPAIR), None)
    if repair is None and found.evidence["share"] < state.config.least_suspect_share:
        return [found]
    if repair is None and any(doubts_labels(each.pipeline) for each in trials):
        result = "is part of a pipeline that was named, or that won in an earlier run"
    elif repair is None or repair.outcome.status not in ("complete", "partial"):
        result = "was not tested in this run"
    elif repair.outcome.helped:
        result = f"validated better, as the pipeline {repair.pipeline.id}"
    else:
        result = "did not validate better, so it is not used"
    return [replace(found, action=f"{found.action} Less weight on them in training {result}.")]


def _label_errors(state: SearchState, estimates: np.ndarray) -> Finding | None:
    if not state.config.checks_data:
        return None
    splits = state.leaderboard.splits
    found = label_errors(state.leaderboard.task, splits.validated, estimates)
    if found and splits.protocol.scheme == "given":
        return replace(found, message=f"--validation: {found.message}")
    return found
