"""Measure whether repeated entities or time order make the score of random folds optimistic."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from pipelore.checks.findings import Finding
from pipelore.checks.keys import Key, candidate_keys, explained_by
from pipelore.checks.probe import Gap, Probe, errors_of
from pipelore.checks.sample import Sample
from pipelore.checks.timelines import Timeline, timeline_of
from pipelore.errors import PipeloreError, listed
from pipelore.tasks.case_tasks import entity_numbers, task_for, time_ranks, values_of
from pipelore.tasks.cases import Case
from pipelore.tasks.sampling import has_a_rare_class
from pipelore.tasks.splits import split
from pipelore.tasks.task import Task

_FEWEST_ROWS = 60
_MOST_KEYS_PROBED = 3
_ROWS_PER_RUN = 15  # of neighbours in time, which a sample keeps together
_LATER_PERIODS = (0.6, 0.8), (0.8, 1.0)
# A gap counts from this share of the error on, and this many standard errors.
_FOR_ENTITIES, _FOR_A_CALENDAR, _FOR_ANOTHER_ORDER = (0.05, 2.5), (0.02, 2.3), (0.15, 3.5)
# Where a model knows little, a smaller gap counts if it is this much of what it seems to know.
_LEAST_GAP, _MUCH_OF_THE_SKILL = 0.015, 0.2
# A rare class lies in few entities, so even a gap of most of the skill has few standard errors.
_MOST_OF_THE_SKILL, _FOR_A_RARE_CLASS = 0.7, 1.5
_SOME_TURNOVER, _FULL_TURNOVER = 0.2, 0.9
_PERIODS, _CHANCE_OF_AN_ALARM = 8, 0.005
_HELD_OUT_PERIODS = 4
_CLOCKLIKE = 0.95  # a column's rank correlation with time


class Dependence(NamedTuple):
    case: Case
    gap: float  # the share of the error on its new rows that random folds hide
    finding: Finding


class Dependences(NamedTuple):
    found: list[Dependence]  # where a row is of both cases, the first is the one that applies
    calendar: np.ndarray | None = None  # the rows' times, if they have some that flatter nothing


def dependences(sample: Sample) -> Dependences:
    """Find the entities and time order that bias random folds, unless the user chose a split."""
    task = sample.task
    if task.groups is not None or task.times is not None or task.rows < _FEWEST_ROWS:
        return Dependences([])
    timeline = timeline_of(sample) if task.options.time is None else None
    order = _by_time(sample, timeline) if timeline else None
    is_calendar = bool(timeline and timeline.is_calendar)
    keys = candidate_keys(sample) if task.options.group is None else iter(())
    if order and is_calendar:  # what never comes back, such as a day's weather, is just the time
        keys = (key for key in keys if _turnover(task, key.columns, order.case) < _FULL_TURNOVER)
    entities = _by_entities(sample, islice(keys, _MOST_KEYS_PROBED))
    if not (entities and order):
        is_idle = is_calendar and not order
        calendar = time_ranks(values_of(task, timeline.columns)) if timeline and is_idle else None
        return Dependences([each for each in (entities, order) if each], calendar)
    turnover = _turnover(task, entities.case.columns, order.case)
    if turnover >= _FULL_TURNOVER:  # the order is just that of the entities
        return Dependences([entities])
    is_time_first = turnover >= _SOME_TURNOVER or order.gap >= entities.gap
    return Dependences([order, entities] if is_time_first else [entities, order])


def with_dependences(
    sample: Sample, findings: Sequence[Finding], found: Sequence[Dependence]
) -> tuple[Finding, ...]:
    """Merge `findings` with those of `found`, the most serious first.

    A time, or a column that tells entities apart, may give the target away. That is no leak.
    """
    task, cases = sample.task, [each.case for each in found]
    leaks = [each for each in findings if each.kind == "leak"]
    others = [each for each in findings if each.kind != "leak"]
    if leaks and task.groups is None and task.options.group is not None:
        unasked = _by_entities(sample, islice(candidate_keys(sample), _MOST_KEYS_PROBED))
        cases += [unasked.case] if unasked else []
    for case in cases:
        leaks = [leak for leak in leaks if not _marks(task, case, leak.columns)]
    return *leaks, *(each.finding for each in found), *others


def _marks(task: Task, case: Case, columns: tuple[str, ...]) -> bool:
    """Whether `columns` are the case's own, or have one value for each of its entities."""
    if case.kind != "new_entities":
        return set(columns) <= set(case.columns)
    both = tuple(dict.fromkeys([*case.columns, *columns]))
    entities, parts = (entity_numbers(values_of(task, each)).max() for each in (case.columns, both))
    return bool(parts <= 1.05 * entities)


def _by_entities(sample: Sample, keys: Iterable[Key]) -> Dependence | None:
    found = [_of_a_key(sample, key) for key in keys]
    # Among keys that mean the same, the first is the plainest.
    clear = [each for each in found if each]
    return next((e for e in clear if e.gap >= 0.8 * max(other.gap for other in clear)), None)


def _of_a_key(sample: Sample, key: Key) -> Dependence | None:
    task, values = sample.task, values_of(sample.task, key.columns)
    is_feature = key.columns[0] in task.features
    is_an_id = len(key.columns) == 1 and (key.is_label or not (values.iloc[:, 0] % 1 > 0).any())
    # The words of a new entity's text may still tell something.
    is_an_id = is_an_id and task.table.column(key.columns[0]).kind != "text"
    dropped = key.columns if is_an_id and is_feature and len(task.columns) > 1 else ()
    case = Case(kind="new_entities", columns=key.columns, dropped=dropped)
    entities = entity_numbers(values)
    probe = Probe(sample, entities, key.columns)
    own = np.unique(entities[probe.rows], return_inverse=True)[1]
    # A number stays in, lest a measurement's plain effect be taken for its entities'.
    new = probe.residuals_by_folds(entities, key.columns if key.is_label else ())
    if key.is_label and is_feature:
        copies = probe.rows if task.copies is None else task.copies[probe.rows]
        claimed = _with_entity_means(new, own, copies)
    else:
        claimed = probe.residuals_by_folds(task.copies)
    gap = probe.gap(claimed, new, own)
    is_much = gap.share >= _LEAST_GAP and gap.share_of_skill >= _MUCH_OF_THE_SKILL
    least_share, least_z = _FOR_ENTITIES
    if task.classes and has_a_rare_class(task.truth.y) and gap.share_of_skill >= _MOST_OF_THE_SKILL:
        least_z = _FOR_A_RARE_CLASS
    if gap.z < least_z or not (is_much or gap.share >= least_share) or not _splits(task, case):
        return None
    count = int(entities.max()) + 1
    finding = Finding(
        kind="entities",
        columns=key.columns,
        evidence={"entities": count, "gap": round(gap.share, 3)},
        message=f"The rows are about {count:,} entities, told apart by {listed(key.columns)}. "
        "An entity's rows resemble each other, so random folds flatter the score for a new one.",
        action="Known and new entities each get a score. If none will be new, pass --group none.",
    )
    return Dependence(case, gap.share, finding)


def _with_entity_means(
    residuals: np.ndarray, entities: np.ndarray, copies: np.ndarray
) -> np.ndarray:
    """The residuals after subtracting the shrunken mean of the entity's other rows."""
    twins = np.unique(entities * (copies.max() + 1) + copies, return_inverse=True)[1]
    counts = (np.bincount(entities)[entities] - np.bincount(twins)[twins])[:, None]
    sums = np.column_stack(
        [np.bincount(entities, r)[entities] - np.bincount(twins, r)[twins] for r in residuals.T]
    )
    options = (residuals - sums / (counts + prior) for prior in (0.3, 2, 10, 50))
    return min(options, key=lambda each: errors_of(each).sum())


def _by_time(sample: Sample, timeline: Timeline) -> Dependence | None:
    task = sample.task
    case = Case(kind="later_rows", columns=timeline.columns)
    times = time_ranks(values_of(task, case.columns))
    places = np.argsort(np.argsort(times, kind="stable"))
    probe = Probe(sample, places // _ROWS_PER_RUN, case.columns)
    own = times[probe.rows]
    if not _changes_over_time(probe, own, task.copies):
        return None
    quantiles = np.quantile(own, _LATER_PERIODS, method="lower")
    edges = [(min(start, own[own < own.max()].max(initial=0)), end) for start, end in quantiles]
    if edges[0][0] == edges[1][0]:
        edges = edges[1:]
    new = probe.residuals([(own <= start, (own > start) & (own <= end)) for start, end in edges])
    if np.isnan(new).all():
        return None
    claimed = probe.residuals_by_folds(task.copies)
    least_share, least_z = _FOR_A_CALENDAR if timeline.is_calendar else _FOR_ANOTHER_ORDER
    units = probe.rows if task.copies is None else task.copies[probe.rows]
    gaps = [probe.gap(claimed, new, units), *[_of_harder_rows(claimed, new)] * timeline.is_calendar]
    share = max((gap.share for gap in gaps if gap.z >= least_z), default=0.0)
    if share < least_share and timeline.is_calendar:
        share = _gap_in_all_periods(probe, own, claimed, units)
    if share < least_share or not _splits(task, case):
        return None
    by = f"by {listed(case.columns)}" if case.columns else "as they stand"
    finding = Finding(
        kind="time_order",
        columns=case.columns,
        evidence={"gap": round(share, 3)},
        message=f"The rows are in time order {by}. Random folds learn from the future, and so "
        "flatter the score for later rows.",
        action="Later rows get a score of their own. If none will be later, pass --time none.",
    )
    return Dependence(case, share, finding)


def _changes_over_time(probe: Probe, times: np.ndarray, copies: np.ndarray | None) -> bool:
    """Whether the features, their effects or the errors differ between periods beyond chance.

    One model's luck is shared by all later rows, so a gap alone would often be a false alarm.
    """
    order, ranks = rankdata(times, method="min"), probe.ranks
    centred = order - order.mean()
    spreads = np.sqrt((centred @ centred) * (ranks**2).sum())
    clocks = ranks.columns[np.abs(centred @ ranks) >= _CLOCKLIKE * spreads]
    residuals = probe.residuals_by_folds(copies, clocks)
    features = ranks.drop(columns=clocks).to_numpy().T

    def chance(values: np.ndarray, count: int = _PERIODS) -> float:
        periods = np.unique((order - 1) * count // len(order), return_inverse=True)[1]
        # Ranks keep a few large errors from passing for a change.
        return explained_by(periods, rankdata(values)[:, None])[1]

    families = [
        [chance(r, count) for r in residuals.T for count in (3, _PERIODS, 40, len(order) // 4)],
        [chance(errors_of(residuals))],
        [chance(values * residuals[:, 0]) for values in features],
        [chance(values) for values in features],
    ]
    return any(min(each) * len(each) < _CHANCE_OF_AN_ALARM for each in families if each)


def _gap_in_all_periods(
    probe: Probe, times: np.ndarray, claimed: np.ndarray, units: np.ndarray
) -> float:
    """The gap when each period is held out in turn, or 0 unless it is large and clear.

    A series that wanders may happen to stay level in its last periods, and will not go on so.
    """
    periods = (rankdata(times, method="min") - 1) * _HELD_OUT_PERIODS // len(times)
    if not periods.any():
        return 0.0
    new = probe.residuals((periods != each, periods == each) for each in np.unique(periods))
    gap, (least_share, least_z) = probe.gap(claimed, new, units), _FOR_ANOTHER_ORDER
    return gap.share if gap.share >= least_share and gap.z >= least_z else 0.0


def _of_harder_rows(claimed: np.ndarray, new: np.ndarray) -> Gap:
    """The gap where the latest rows are simply harder to predict, as when sales grow."""
    is_late = np.isfinite(new[:, 0])
    early, late = errors_of(claimed[~is_late]), errors_of(claimed[is_late])
    error = np.sqrt(early.var() / len(early) + late.var() / len(late))
    more = late.mean() - errors_of(claimed).mean()
    # Stricter by one standard error, as this is the second look at the same rows.
    z = (late.mean() - early.mean()) / (error or np.inf) - 1
    return Gap(float(more / (late.mean() or np.inf)), float(z), 0.0)


def _turnover(task: Task, key: tuple[str, ...], order: Case) -> float:
    """The share of the latest rows whose entity is new by then."""
    by_time = np.argsort(time_ranks(values_of(task, order.columns)), kind="stable")
    numbers = entity_numbers(values_of(task, key))[by_time]
    early, late = np.split(numbers, [int(_LATER_PERIODS[-1][0] * task.rows)])
    # The entity that the cut goes through does not count as an old one.
    return float((~np.isin(late, early) | (late == early[-1])).mean())


def _splits(task: Task, case: Case) -> bool:
    """Whether there are folds for `case` on which the metric is defined."""
    try:
        folds = split(task_for(task, case), folds=1, seed=0).folds
    except PipeloreError:
        return False
    return bool(np.ptp(task.truth.y[folds[0].validation]) > 0)
