"""The screenings of one revision of the graph, arranged for browsing."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from pipelore.features.results import ColumnProfile
from pipelore.kg.records import Help, ScreeningRecord
from pipelore.kg.store import Store
from pipelore.metalearn.data.screening_summary import ScreeningSummary
from pipelore.metalearn.graph.helps import counts_for_lifts
from pipelore.tables.names import folded


class FeatureIndex:
    def __init__(self, store: Store, summaries: Sequence[ScreeningSummary]) -> None:
        self._store, self._summaries = store, summaries

    @cached_property
    def helps(self) -> list[Help]:
        """By the lower end of each interval, so that a large lift on few tasks does not lead."""
        return sorted(self._store.helps(), key=lambda each: (-each.interval[0], -each.lift))

    @cached_property
    def keepers(self) -> dict[str, dict[str, float]]:
        """For each recipe, the tasks that kept one of its features, with the best one's gain."""
        found: dict[str, dict[str, float]] = defaultdict(dict)
        for each in filter(counts_for_lifts, self._summaries):
            for place, gain in zip(each.recipe[each.kept], each.gain[each.kept], strict=True):
                own = found[each.recipes[place]]
                own[each.task] = max(own.get(each.task, -1.0), round(float(gain), 4))
        return dict(found)

    @cached_property
    def tasks_by_concept(self) -> dict[str, list[str]]:
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for each in self._summaries:
            for concept in each.concepts:
                found[concept][each.task] = None
        return {concept: list(tasks) for concept, tasks in found.items()}

    @cached_property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The names of each task's screened columns, in lower case."""
        return {each.task: each.columns for each in self._summaries}

    def screened(self, recipe: str, concept: str) -> dict[str, bool]:
        """The tasks that tried `recipe` on columns of `concept`, and whether each kept any."""
        found: dict[str, bool] = {}
        for each in filter(counts_for_lifts, self._summaries):
            tallies = each.tallies
            if recipe in tallies.recipes and concept in tallies.concepts:
                own = tallies.recipe == tallies.recipes.index(recipe)
                own &= tallies.concept == tallies.concepts.index(concept)
                if own.any():
                    found[each.task] = found.get(each.task, False) or bool(tallies.kept[own].any())
        return found

    def profiles(self, task: str, place: int) -> list[tuple[ScreeningRecord, int, ColumnProfile]]:
        """The column at that place in `columns`, as each of the task's screenings has it."""
        name = self.columns[task][place]
        return [
            (screening, at, column)
            for screening in self._store.screenings([task])
            for at, column in enumerate(screening.columns)
            if folded(column.name) == name
        ]
