"""Stored screenings as examples to train and judge the feature network on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelore.features.candidates import CandidateSet, FeatureCandidate
from pipelore.features.registry import recipes
from pipelore.kg.records import ScreeningRecord
from pipelore.kg.store import Store
from pipelore.metalearn.data.screening_summary import ScreeningSummary, summary_of

_CREDIT_OF_A_SUBSTITUTE = 0.05


@dataclass(frozen=True)
class Example:
    summary: ScreeningSummary
    offered: CandidateSet
    credit: np.ndarray  # how useful each candidate was
    stands_for: np.ndarray

    @property
    def own_columns(self) -> list[str]:
        return [each.name for each in self.offered.columns if each.recipe is None]

    def missed(self, scores: np.ndarray, screened: int) -> float:
        """The share of the credit that is not among the first so many in the order of `scores`."""
        # Stored features begin with the winners, so ties must not keep that order.
        order = np.lexsort((np.random.default_rng(0).random(len(scores)), -scores))
        return float(
            self.credit[order][self.stands_for[order].cumsum() > screened].sum() / self.credit.sum()
        )


def read_examples(store: Store) -> list[Example]:
    """Those screenings, of tasks without a leak, in which some feature clearly helped."""
    screenings = store.screenings()
    tasks = {each.id: each for each in store.tasks({each.task for each in screenings})}
    tables = {each.id: each for each in store.tables({each.table for each in tasks.values()})}
    protocols = {each.id: each for each in store.protocols()}
    examples = []
    for each in screenings:
        task = tasks[each.task]
        summary = summary_of(each, task, tables[task.table], protocols[each.protocol])
        if summary.is_leak_free and (example := _example(each, summary)).credit.any():
            examples.append(example)
    return examples


def recipe_rates(examples: Sequence[Example]) -> dict[str, float]:
    """A fixed order of recipes: each one's credit per candidate, with a family counting once."""
    rows = [
        (each.summary.family, candidate.recipe, credit / each.credit.sum() ** 0.5, count)
        for each in examples
        for candidate, credit, count in zip(
            each.offered.candidates, each.credit, each.stands_for, strict=True
        )
    ]
    frame = pd.DataFrame(rows, columns=["family", "recipe", "credit", "count"])
    sizes = frame["family"].map(
        pd.Series([each.summary.family for each in examples]).value_counts()
    )
    sums = frame[["credit", "count"]].div(sizes, axis=0).groupby(frame["recipe"]).sum()
    return (sums["credit"] / sums["count"]).to_dict()


def _example(screening: ScreeningRecord, summary: ScreeningSummary) -> Example:
    is_known = np.array([each.recipe in recipes() for each in screening.features], bool)
    known = (each for each in screening.features if each.recipe in recipes())
    candidates = [FeatureCandidate(f.recipe, f.inputs, f.setting, f.correlation) for f in known]
    facts = summary.problem != "regression", summary.scheme == "time", summary.has_groups
    offered = CandidateSet(screening.columns, candidates, summary.rows, *facts)
    by_chance = summary.gain_by_chance
    # A feature that was left out for repeating a kept one would have served as well.
    as_substitute = (
        _CREDIT_OF_A_SUBSTITUTE * (summary.gain - by_chance).clip(0) * (summary.stands_for == 1)
    )
    credit = (summary.added_gain - by_chance).clip(0) + as_substitute
    return Example(summary, offered, credit[is_known], summary.stands_for[is_known])
