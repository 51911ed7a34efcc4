"""Build the network's input graph: new tasks, past tasks, pipelines and the edges among them.

Training and recommending both build it here, so they cannot drift apart. A twin of a task is a past
task that predicts the same target in the same family.
"""

import numpy as np

from pipelore.metalearn.data.performance_matrix import WELL_COVERED, PerformanceMatrix

_SCALES = np.array([3.0, 12.0, 48.0], dtype=np.float32)
_SMALLEST_LOSS = 1e-4
_LARGEST_GAP = 4.0
_HIDDEN = -1e4
_HALVING_CHOICES = 2

# Another tool's results come from other pipelines, measured in other ways, so they count for less.
EXTERNAL_VOTE = 0.1

# Beside the profile's fields: disagreement at each scale, family and coverage.
OTHER_LINK_FEATURES = len(_SCALES) + 2


def profile_gaps(
    past: PerformanceMatrix, new: PerformanceMatrix, spreads: np.ndarray
) -> np.ndarray:
    """[past, new, fields] differences, in standard deviations. A field that one lacks counts 1."""
    gaps = np.minimum(np.abs(past.profiles[:, None] - new.profiles) / spreads, _LARGEST_GAP)
    one_lacks = np.isnan(past.profiles)[:, None] != np.isnan(new.profiles)
    return np.where(np.isnan(gaps), one_lacks, gaps)


def neighbourhood(
    past: PerformanceMatrix,
    new: PerformanceMatrix,
    chosen: np.ndarray,
    spreads: np.ndarray,
    hidden: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """The network's inputs, under the names that the ONNX file has for them.

    `chosen` [new, pipelines] marks what each new task has tried or is going to, and `new.losses`
    holds what it has measured. `hidden` [past, new] marks past tasks that it must not see.
    """
    coverage = (~np.isnan(past.regrets)).sum(axis=1, keepdims=True) / WELL_COVERED
    others = np.broadcast_arrays(
        past.families[:, None] != new.families, np.maximum(0, 1 - coverage)
    )
    links = [profile_gaps(past, new, spreads), _disagreement(past, new), np.stack(others, axis=-1)]

    # The tasks of a family share one vote.
    votes = np.where(past.is_external, EXTERNAL_VOTE, 1) / past.family_sizes
    offsets = np.tile(np.log(votes)[:, None], (1, len(new)))
    is_twin = past.subjects[:, None] == new.subjects
    if hidden is not None:
        offsets[hidden] = _HIDDEN
        is_twin &= ~hidden
    outcomes = np.stack([finished_regrets(past), past.failures, past.delays])
    is_known = ~np.isnan(outcomes)
    # Every task shows one more pattern, so that no two are without a path between them.
    past_shows, new_shows = (np.c_[each.patterns, np.ones(len(each))] for each in (past, new))
    floats = {
        "links": np.concatenate(links, axis=-1),
        "offsets": offsets,
        "is_twin": is_twin,
        "new_shows": new_shows.T,
        "floors": incumbent_regret(past, chosen),
        "outcomes": np.where(is_known, outcomes, 0),
        "is_known": is_known,
    }
    arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in floats.items()}
    return arrays | {"pattern_edges": np.array(np.nonzero(past_shows), dtype=np.int64)}


def finished_regrets(tasks: PerformanceMatrix) -> np.ndarray:
    """The regrets of finished trials, with NaN for failures, which are predicted separately."""
    return np.where(np.isfinite(tasks.losses), tasks.regrets, np.nan)


def incumbent_regret(past: PerformanceMatrix, chosen: np.ndarray) -> np.ndarray:
    """[past, new] the regret of each past task's best pipeline among those `chosen`.

    It is capped by a prior that falls with the number of chosen pipelines that the past task has
    not measured, since those would probably have helped it too.
    """
    columns = []
    for row in chosen:
        regrets = past.regrets[:, row]
        likely = _HALVING_CHOICES / (_HALVING_CHOICES + np.isnan(regrets).sum(axis=1))
        columns.append(np.minimum(np.fmin.reduce(regrets, axis=1, initial=1.0), likely))
    return np.column_stack(columns)


def _log_losses(tasks: PerformanceMatrix) -> np.ndarray:
    """[tasks, pipelines] log losses. Regression losses are first divided by their mean."""
    finite = np.where(np.isfinite(tasks.losses), tasks.losses, 0)
    typical = finite.sum(axis=1) / np.maximum(np.isfinite(tasks.losses).sum(axis=1), 1)
    has_unit = np.strings.endswith(tasks.subjects, "regression") & (typical > 0)
    return np.log(tasks.losses / np.where(has_unit, typical, 1)[:, None] + _SMALLEST_LOSS)


def _disagreement(past: PerformanceMatrix, new: PerformanceMatrix) -> np.ndarray:
    """[past, new, scales] how differently two tasks order the pipelines that both have measured."""
    result = np.zeros((len(past), len(new), len(_SCALES)), dtype=np.float32)
    all_past_logs = _log_losses(past)
    for column, losses in enumerate(_log_losses(new)):
        tried = np.flatnonzero(np.isfinite(losses))
        past_logs = all_past_logs[:, tried]
        is_shared = np.isfinite(past_logs)
        counts = is_shared.sum(axis=1, keepdims=True)
        comparisons = np.maximum(counts - 1, 0)
        if not comparisons.any():
            continue
        sides = []
        for logs in (past_logs, losses[tried]):
            logs = np.where(is_shared, logs, 0)
            centred = (logs - logs.sum(axis=1, keepdims=True) / np.maximum(counts, 1)) * is_shared
            sides.append(np.tanh(centred[..., None] * _SCALES))
        totals = ((sides[0] - sides[1]) ** 2).sum(axis=1)
        # Shrink towards the mean, so that sharing few pipelines does not look like agreement.
        usual = totals.sum(axis=0) / comparisons.sum()
        result[:, column] = (totals + usual) / (comparisons + 1) * np.sqrt(len(tried) - 1)
    return result
