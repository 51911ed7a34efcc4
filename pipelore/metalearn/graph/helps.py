"""Estimate which recipes make useful features from columns of each concept (the HELPS edges)."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from pipelore.kg.records import Help
from pipelore.metalearn.data.screening_summary import ScreeningSummary, places_of, tally_places

_FEWEST_FAMILIES = 5
_MOST_UNSEEN = 3.69  # the upper end of the 95% interval of a Poisson mean, after a count of zero


def counts_for_lifts(summary: ScreeningSummary) -> bool:
    """Whether a screening says which recipes are kept more often: one that kept none cannot."""
    return summary.is_leak_free and bool(summary.stands_for[summary.kept].any())


def helps_in(summaries: Sequence[ScreeningSummary]) -> Iterator[Help]:
    """For each recipe and concept, divide its share of the kept features by that of the screened.

    That is how many times as often as a task's average its features are kept. Shares are summed
    before they are divided, as a task's sample of losers is too small for a ratio of its own.
    Each family is one observation, and the interval is Student's t for a ratio of means.
    """
    usable = [each for each in summaries if counts_for_lifts(each)]
    usable.sort(key=lambda each: (each.family, each.task))
    sizes = Counter(each.family for each in usable)
    if len(sizes) < _FEWEST_FAMILIES:
        return
    recipes = sorted(set().union(*(each.tallies.recipes for each in usable)))
    concepts = sorted(set().union(*(each.tallies.concepts for each in usable)))
    places = tally_places([e.tallies for e in usable], places_of(recipes), places_of(concepts))
    sided, concept = np.divmod(places, len(concepts) or 1)
    pair = sided // 2 * len(concepts) + concept

    def by_entry(values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.repeat(values, [len(each.tallies.kept) for each in usable])

    weight = by_entry([1 / sizes[each.family] for each in usable])
    all_kept = by_entry([each.stands_for[each.kept].sum() for each in usable])
    all_screened = by_entry([each.stands_for.sum() for each in usable])
    kept = weight * np.concatenate([each.tallies.kept for each in usable]) / all_kept
    screened = weight * np.concatenate([each.tallies.screened for each in usable]) / all_screened
    family, task = (
        by_entry(np.unique([getattr(each, name) for each in usable], return_inverse=True)[1])
        for name in ("family", "task")
    )

    # A stable sort keeps each family's entries together, and is much quicker on small integers.
    order = np.argsort(pair.astype(np.min_scalar_type(pair.max(initial=0))), kind="stable")
    is_new_pair, is_new_family, is_new_task = (
        np.diff(each[order], prepend=-1) != 0 for each in (pair, family, task)
    )
    pairs, pair_of = pair[order][is_new_pair], np.cumsum(is_new_pair) - 1
    is_new_observation = is_new_pair | is_new_family
    observations = (
        np.bincount(np.cumsum(is_new_observation) - 1, each[order])
        for each in (kept, screened, screened * all_kept)
    )
    families, lift, low, high = _ratios(pair_of[is_new_observation], *observations)
    tasks = np.bincount(pair_of[is_new_pair | is_new_task])
    for place in np.flatnonzero((families >= _FEWEST_FAMILIES) & np.isfinite(high)).tolist():
        row, column = divmod(int(pairs[place]), len(concepts))
        yield Help(
            recipe=recipes[row],
            concept=concepts[column],
            lift=float(lift[place]),
            interval=(float(low[place]), float(high[place])),
            tasks=int(tasks[place]),
            families=int(families[place]),
        )


def _ratios(
    group: np.ndarray, kept: np.ndarray, screened: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For each group of observations: their number, `kept` over `screened`, and its interval.

    `expected` is how many features would be kept at the task's average rate.
    """
    from scipy.special import stdtrit

    count, total = np.bincount(group), np.bincount(group, screened)
    with np.errstate(all="ignore"):
        ratio = np.bincount(group, kept) / total
        squares = np.bincount(group, (kept - ratio[group] * screened) ** 2)
        margin = stdtrit(count - 1, 0.975) * np.sqrt(squares * count / (count - 1)) / total
        # Where few or none were kept the families agree, which says little if few were expected.
        high = np.maximum(ratio + margin, _MOST_UNSEEN / np.bincount(group, expected))
        return count, *np.round([ratio, np.maximum(0, ratio - margin), high], 2)
