"""Rank the candidate features of one task, and cite the past tasks that speak for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pipelore.features.candidates import CandidateSet, FeatureCandidate, candidates_of
from pipelore.features.feature import Feature
from pipelore.features.registry import name_of
from pipelore.features.results import ColumnProfile
from pipelore.features.screening import FEWEST_ROWS, Ranking, Screening
from pipelore.features.training_rows import TrainingRows
from pipelore.kg.records import ModelVersion
from pipelore.kg.starter import SOURCE as STARTER
from pipelore.metalearn.data.screening_summary import feature_key
from pipelore.metalearn.features.memory import FeatureMemory
from pipelore.metalearn.features.ranker import FeatureRanker, varied_order
from pipelore.tables.names import folded
from pipelore.tasks.task import Task

_MOST_EVIDENCE = 3
_ROWS_DESCRIBED, _CELLS_DESCRIBED = 2_000, 100_000
_CONSIDERED = 60


@dataclass(frozen=True)
class FeatureEvidence:
    """A past task on which the same recipe helped."""

    task: str
    name: str
    weight: float  # its share of the support
    gain: float  # of that recipe's best feature there
    same_columns: bool  # whether it was this very feature, on columns of the same names
    own: bool = False  # whether it is the team's work, and not starter knowledge
    source: str | None = None  # "starter", "run", or the name of the batch that brought it


@dataclass(frozen=True)
class FeatureInput:
    """A column that a feature reads, with what it seems to be: the likeliest concept first."""

    column: str
    concepts: list[str]


@dataclass(frozen=True, kw_only=True)
class DerivedFeature:
    """A feature as users see it."""

    name: str
    recipe: str
    columns: list[str]
    # The share of a plain model's loss that it removes alone: measured in a run, and in a
    # recommendation the mean over its evidence.
    gain: float
    evidence: list[FeatureEvidence]
    case: str | None = None  # the kind of new rows whose blend has it, if not the usual
    inputs: list[FeatureInput] = field(default_factory=list)


class FeatureRecommender:
    def __init__(self, memory: FeatureMemory, version: ModelVersion, task: Task) -> None:
        self._memory, self._version, self._task = memory, version, task

    def ranking(self) -> Ranking:
        """The order for a run's screenings.

        An earlier screening of the same rows and target has seen the rows that will give the
        score, so it has no say.
        """
        subject = self._task.table.id, folded(self._task.target)
        is_other = np.array(
            [(e.table, folded(e.target)) != subject for e in self._memory.summaries]
        )
        return self._ranker(is_other) if is_other.any() else CandidateSet.in_turns

    def written(self) -> tuple[Feature, ...]:
        """The features of the team's code that helped on these columns, for a run to start from.

        On the same rows it is all of them, as the rows that give the score must not choose.
        """
        task, target = self._task, folded(self._task.target)
        found = (
            each.on((*task.columns, *task.spare))
            for summary in self._memory.summaries
            for each in summary.written
            if folded(summary.target) == target and (each.helped or summary.table == task.table.id)
        )
        return tuple(dict.fromkeys(filter(None, found)))

    def recommend(self, top: int) -> list[DerivedFeature]:
        """The most promising features, of which none has been measured on this table."""
        task = self._task
        if task.rows < FEWEST_ROWS or not self._memory.summaries:
            return []
        size = max(FEWEST_ROWS, min(_ROWS_DESCRIBED, _CELLS_DESCRIBED // task.inputs.shape[1]))
        rows = TrainingRows.of(task, task.units).sample(size, 0)
        written = self.written()
        features, offered = candidates_of(rows, rows.evaluator({}, learns=True), also=written)
        if not features:
            return []
        scores, attention = self._with_everything.scores(offered)
        listed: dict[tuple[str, ...], DerivedFeature] = {}
        first = [features.index(e) for e in written if e in features and self._keepers(e)]
        for place in (*first, *varied_order(offered, scores)[: max(_CONSIDERED, 3 * top)]):
            if len(listed) >= top:
                break
            feature, inputs = features[place], offered.candidates[place].inputs
            profiles = [offered.columns[each] for each in inputs]
            evidence = self._evidence(feature, profiles, attention)
            # Variants of one recipe on the same columns would fill the list.
            if evidence:
                gain = np.average([e.gain for e in evidence], weights=[e.weight for e in evidence])
                described = self._described(feature, float(gain), evidence, profiles)
                listed.setdefault((feature.recipe, *sorted(feature.columns)), described)
        return list(listed.values())

    def explain(
        self, gains: Mapping[Feature, float], screening: Screening | None
    ) -> list[DerivedFeature]:
        """A run's features, with their evidence if there was a `screening` of one of its folds."""
        task = self._task
        profiles = {each.name: each for each in screening.columns} if screening else {}
        attention = np.zeros(0)
        if gains and self._memory.summaries and screening and screening.results:
            first = screening.results[0]
            facts = task.rows, bool(task.classes), task.times is not None, task.groups is not None
            any_candidate = FeatureCandidate(first.recipe, first.inputs, first.setting, 0)
            offered = CandidateSet(screening.columns, [any_candidate], *facts)
            attention = self._with_everything.scores(offered)[1]
        described = []
        for feature, gain in gains.items():
            inputs = [profiles[name] for name in map(name_of, feature.inputs) if name in profiles]
            evidence = self._evidence(feature, inputs, attention) if attention.size else []
            described.append(self._described(feature, gain, evidence, inputs))
        return described

    @cached_property
    def _with_everything(self) -> FeatureRanker:
        return self._ranker(np.ones(len(self._memory.summaries), bool))

    def _ranker(self, is_used: np.ndarray) -> FeatureRanker:
        recall = self._memory.recall(self._task.inputs.columns, self._task.target, is_used)
        return FeatureRanker.of(self._version, recall)

    def _keepers(self, feature: Feature) -> dict[int, float]:
        names = [folded(name_of(each)) for each in feature.inputs]
        return self._memory.keepers(feature_key(feature.recipe, feature.setting, names))

    def _evidence(
        self, feature: Feature, inputs: Sequence[ColumnProfile], attention: np.ndarray
    ) -> list[FeatureEvidence]:
        """Tasks that kept this very feature or its recipe on like columns, the team's first."""
        exact = self._keepers(feature)
        support = attention * self._memory.times_kept(feature.recipe, [e.concepts for e in inputs])
        support[list(exact)] += support.sum() + 1e-6
        cited: dict[str, FeatureEvidence] = {}
        strongest = np.argsort(-support, kind="stable")
        stronger_half = strongest[: (np.count_nonzero(support) + 1) // 2]
        own = [row for row in stronger_half if self._memory.summaries[row].source != STARTER]
        for row in [*own[: _MOST_EVIDENCE - 1], *strongest[: 4 * _MOST_EVIDENCE]]:
            past = self._memory.summaries[row]
            if support[row] > 0 and len(cited) < _MOST_EVIDENCE and past.table not in cited:
                alike = past.kept & (past.recipe == past.recipes.index(feature.recipe))
                gain = round(float(exact.get(row, past.gain[alike].max())), 4)
                weight = float(f"{support[row] / support.sum():.3g}")
                cited[past.table] = FeatureEvidence(
                    past.task,
                    past.name,
                    weight,
                    gain,
                    row in exact,
                    past.source != STARTER,
                    past.source,
                )
        return sorted(cited.values(), key=lambda each: not each.own)

    def _described(
        self,
        feature: Feature,
        gain: float,
        evidence: list[FeatureEvidence],
        inputs: Sequence[ColumnProfile],
    ) -> DerivedFeature:
        task = self._task
        return DerivedFeature(
            name=name_of(feature, task.target, task.classes),
            recipe=feature.recipe,
            columns=list(dict.fromkeys(task.join_sources.get(n, n) for n in feature.columns)),
            gain=round(gain, 4),
            evidence=evidence,
            inputs=[
                FeatureInput(each.name, sorted(each.concepts, key=lambda e: -each.concepts[e]))
                for each in inputs
            ],
        )
