"""Condense a task's outcomes into its profile, and a loss and a run time per pipeline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, islice

import numpy as np
from msgspec import Struct, structs

from pipelore.kg.records import EncodingRecord, Outcome, TaskRecord
from pipelore.kg.starter import SOURCE as STARTER
from pipelore.metalearn.data.decay import decay_in
from pipelore.metalearn.profiles.patterns import LEAKY
from pipelore.tables.names import folded
from pipelore.tasks.metrics import DEFAULT_METRICS, METRICS
from pipelore.tasks.protocol import Protocol, loss_under

ALL_FOLDS = slice(None)
FAILED = np.inf
_MOST_NAMES = 40


class TaskResults(Struct, frozen=True, kw_only=True):
    """One task's results. Each array has an entry per pipeline, NaN where not measured."""

    task: str
    name: str
    family: str
    target: str
    problem: str
    profile: dict[str, float]
    patterns: tuple[str, ...]
    origin: str | None  # who measured it, unless Pipelore did
    by_algorithm: bool = False  # then `pipelines` names algorithms
    compared_count: int = 0  # for a summary of external results, how many were compared
    pipelines: tuple[str, ...]
    losses: dict[str, np.ndarray]  # by metric, the leading one first
    failed: np.ndarray  # 1 for an error or too little memory, and 0 for a complete trial
    fit_rows: np.ndarray
    fit_seconds: np.ndarray  # of one fold
    timed_out: np.ndarray  # 1 where those seconds are only a lower bound
    blend_weights: np.ndarray
    corrections: tuple[tuple[str, bool], ...] = ()  # each that was tried, and whether it helped
    restricted_to: tuple[str, ...] | None = None  # the algorithms that took part, if not all could
    encodings: tuple[EncodingRecord, ...] = ()
    own_sources: dict[str, str] = {}  # pipeline -> "run" or its batch, unless that is the starter
    columns: tuple[str, ...] = ()  # the folded names of its features, if it has such sources
    column_names: str = ""  # those of its first features, for a description's words to match

    @property
    def is_leak_free(self) -> bool:
        """Whether no target leak was found. Results with a leak do not transfer to other tasks."""
        return LEAKY not in self.patterns

    @property
    def is_evidence(self) -> bool:
        """Whether the results are free of leaks and every algorithm could take part."""
        return self.is_leak_free and self.restricted_to is None

    def compared(self, algorithms: Collection[str] | None) -> bool:
        """Whether these algorithms, or all, could take part."""
        if self.restricted_to is None:
            return True
        return algorithms is not None and set(algorithms) <= set(self.restricted_to)

    def losses_by(self, metric: str | None) -> np.ndarray:
        """The losses by `metric` if it was measured here, or else by the leading one."""
        if metric in self.losses:
            return self.losses[metric]
        return next(iter(self.losses.values()), np.full(len(self.pipelines), np.nan))

    def keeping(self, pipelines: Collection[str]) -> "TaskResults":
        """The results of these pipelines only."""
        kept = [place for place, id in enumerate(self.pipelines) if id in pipelines]
        return structs.replace(
            self,
            pipelines=tuple(self.pipelines[place] for place in kept),
            losses={metric: losses[kept] for metric, losses in self.losses.items()},
            failed=self.failed[kept],
            fit_rows=self.fit_rows[kept],
            fit_seconds=self.fit_seconds[kept],
            timed_out=self.timed_out[kept],
            blend_weights=self.blend_weights[kept],
            own_sources={id: each for id, each in self.own_sources.items() if id in pipelines},
        )


def results_of(
    task: TaskRecord,
    family: str,
    outcomes: Collection[Outcome],
    protocols: Mapping[str, Protocol],
    folds: slice = ALL_FOLDS,
) -> TaskResults:
    """Condense outcomes of one origin, reading the scores of `folds` alone."""
    by_protocol, decay = defaultdict(list), decay_in(outcomes, protocols)
    for outcome in outcomes:
        if outcome.enriches and outcome.status not in ("complete", "partial"):
            continue  # the features or their screening may be at fault
        # The task's profile describes it on its usual folds alone.
        if protocols[outcome.protocol].case is None:
            by_protocol[bool(outcome.enriches), outcome.protocol].append(_as_plain(outcome))
    # Enriched trials compare among themselves, and come last, to be put on the plain ones' scale.
    ordered = sorted(by_protocol.items(), key=lambda entry: (entry[0][0], -len(entry[1])))
    groups = [(protocols[id], group) for (_, id), group in ordered]
    flat = [(protocol, outcome) for protocol, group in reversed(groups) for outcome in group]
    pipelines = tuple(sorted({outcome.pipeline for _, outcome in flat}))

    losses = {}
    for metric in _metrics(task, groups):
        # Pipelines that trained on one metric are not what a run by another would get.
        own = [each for each in groups if each[0].objective == metric]
        own = own or [each for each in groups if each[0].objective is None]
        merged = _merge([losses_of(group, protocol, metric, folds) for protocol, group in own])
        merged |= {id: merged[id] * by for id, by in decay.beyond_rivals.items() if id in merged}
        if any(loss != FAILED for loss in merged.values()):
            losses[metric] = _above_zero(_array(merged, pipelines))
    ended = {
        o.pipeline: o.status != "complete"
        for _, o in flat
        if o.is_conclusive or o.status == "out_of_memory"
    }
    timed = {
        o.pipeline: (protocol, o)
        for protocol, o in flat
        if _tells_time(o, protocol) and not o.enriches
    }
    weights = {
        (o.pipeline, o.enriches): o.blend_weight for _, o in flat if o.blend_weight is not None
    }
    blended: dict[str, float] = defaultdict(float)
    for (id, _), weight in weights.items():
        blended[id] += weight / decay.overall.get(id, 1.0)
    own_sources = {o.pipeline: o.source for _, o in flat if o.source != STARTER}
    return TaskResults(
        task=task.id,
        name=task.name,
        family=family,
        target=task.target,
        problem=task.problem,
        profile=task.profile,
        patterns=task.patterns,
        origin=groups[0][0].origin if groups else None,
        pipelines=pipelines,
        losses=losses,
        failed=_array(ended, pipelines),
        fit_rows=_array({id: fit_rows(p) for id, (p, _) in timed.items()}, pipelines),
        fit_seconds=_array({id: _fold_seconds(o, p) for id, (p, o) in timed.items()}, pipelines),
        timed_out=_array({id: o.status == "timeout" for id, (_, o) in timed.items()}, pipelines),
        blend_weights=_array(blended, pipelines),
        corrections=tuple((o.correction, bool(o.helped)) for _, o in flat if o.correction),
        encodings=task.encodings,
        own_sources=own_sources,
        columns=tuple(map(folded, task.features)) if own_sources else (),
        column_names=" ".join(islice(task.features, _MOST_NAMES)),
    )


def profiles_of(past_results: Sequence[TaskResults], usual: Mapping[str, float]) -> np.ndarray:
    """[tasks, fields] for the fields in `usual`, whose value stands in where a profile has none."""
    rows = (map(each.profile.get, usual, usual.values()) for each in past_results)
    shape = len(past_results), len(usual)
    return np.fromiter(chain.from_iterable(rows), float, shape[0] * shape[1]).reshape(shape)


def _as_plain(outcome: Outcome) -> Outcome:
    """An enriched trial counts for the pipeline that it enriches, as features do not transfer."""
    return structs.replace(outcome, pipeline=outcome.enriches) if outcome.enriches else outcome


def fit_rows(protocol: Protocol) -> float:
    """About how many rows one fold trains on."""
    return protocol.trained or protocol.rows * (
        0.8 if protocol.folds == 1 else 1 - 1 / protocol.folds
    )


def _metrics(task: TaskRecord, groups: Sequence[tuple[Protocol, list[Outcome]]]) -> list[str]:
    if not groups:
        return []
    # A user's scorer says nothing of other tasks, so only another tool's metric leads.
    leading = (groups[0][0].origin and groups[0][0].metric) or DEFAULT_METRICS[task.problem].name
    measured = {metric for _, group in groups for outcome in group for metric in outcome.scores}
    # `METRICS` holds the pinball loss of every quantile, but lists only one.
    known = dict.fromkeys([*METRICS, *sorted(name for name in measured if name in METRICS)])
    return [leading, *(name for name in known if name in measured and name != leading)]


def losses_of(
    outcomes: Iterable[Outcome], protocol: Protocol, metric: str, folds: slice = ALL_FOLDS
) -> dict[str, float]:
    """Each pipeline's mean loss. An error gives `FAILED`; a time-out or crash gives no loss."""
    losses, complete, dropped = {}, [], {}
    for outcome in outcomes:
        by_fold = outcome.scores.get(metric, ())
        # A hold-out is one fold, and shares no row with the probes.
        chosen = by_fold[folds] if len(by_fold) > 1 else by_fold
        scores = [score for score in chosen if score is not None]
        if outcome.status == "failed" and outcome.is_conclusive:
            losses[outcome.pipeline] = FAILED
        elif outcome.status == "complete" and scores:
            losses[outcome.pipeline] = loss_under(protocol, metric, sum(scores) / len(scores))
            complete.append((losses[outcome.pipeline], chosen[0]))
        elif (
            outcome.status == "partial"
            and not protocol.origin
            and scores
            and scores[0] == chosen[0]
        ):
            dropped[outcome.pipeline] = loss_under(protocol, metric, scores[0])
    if dropped:
        pairs = [(loss, loss_under(protocol, metric, s)) for loss, s in complete if s is not None]
        losses |= _as_on_all_folds(dropped, pairs) if pairs else {}
    return losses


def _as_on_all_folds(
    dropped: Mapping[str, float], complete: Sequence[tuple[float, float]]
) -> dict[str, float]:
    """Extrapolate pruned trials' first-fold losses to all folds, by the `complete` trials' ratio.

    Leaving pruned trials out would bias the results towards the tasks on which a pipeline did well.
    """
    overall, on_first = np.median(complete, axis=0)
    cushion = 0.05 * overall or 1.0  # a fold may have no loss at all
    factor = (overall + cushion) / (on_first + cushion)
    return {
        id: max(0.0, float((loss + cushion) * factor - cushion)) for id, loss in dropped.items()
    }


def _above_zero(losses: np.ndarray) -> np.ndarray:
    """Shift negative losses above zero, because tasks are compared by ratios of losses."""
    finite = losses[np.isfinite(losses)]
    if not (finite < 0).any():
        return losses
    return losses - finite.min() + (np.median(finite) - finite.min())


def _merge(by_protocol: Sequence[dict[str, float]]) -> dict[str, float]:
    """Put the losses of several protocols on the first one's scale.

    Losses compare only within a protocol, so what carries over is their ratio to those pipelines.
    """
    merged = dict(by_protocol[0]) if by_protocol else {}
    for losses in by_protocol[1:]:
        shared = [
            merged[id] / loss
            for id, loss in losses.items()
            if 0 < loss < FAILED and 0 < merged.get(id, 0) < FAILED
        ]
        if shared:
            factor = float(np.median(shared))
            merged = {id: loss * factor for id, loss in losses.items()} | merged
    return merged


def _tells_time(outcome: Outcome, protocol: Protocol) -> bool:
    """Whether the outcome's time is usable. External times come from unknown machines."""
    is_timed = outcome.status in ("complete", "partial", "timeout") and outcome.seconds > 0
    return is_timed and protocol.origin is None


def _fold_seconds(outcome: Outcome, protocol: Protocol) -> float:
    if outcome.status == "complete":
        return outcome.seconds / protocol.folds
    if outcome.status == "partial":
        return outcome.seconds / max(1, outcome.folds_finished)
    # Two folds are often under way when a trial is killed.
    return outcome.seconds / min(protocol.folds, outcome.folds_finished + 2)


def _array(values: Mapping[str, float], pipelines: Sequence[str]) -> np.ndarray:
    with np.errstate(over="ignore"):  # the loss of a fit that diverged becomes a failure's
        return np.array([values.get(id, np.nan) for id in pipelines], dtype=np.float32)
