"""Rank pipelines for a task by expected improvement, given its trials so far."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from pipelore.encoders.encoder import Encoder
from pipelore.kg.records import TaskRecord
from pipelore.metalearn.data.performance_matrix import PerformanceMatrix
from pipelore.metalearn.data.task_results import results_of
from pipelore.metalearn.gnn.inference import Scores
from pipelore.metalearn.gnn.neighbourhood import finished_regrets, neighbourhood, profile_gaps
from pipelore.metalearn.gnn.traits import trait_graph
from pipelore.metalearn.recommend.earlier_versions import EarlierVersions
from pipelore.metalearn.recommend.past_tasks import PastTasks
from pipelore.metalearn.recommend.recommender_data import RecommenderData
from pipelore.metalearn.recommend.specialisation import (
    GENERAL,
    Specialisation,
    Weights,
)
from pipelore.pipelines.registry import SPECIAL_KINDS
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.protocol import Protocol

MOST_NEIGHBOURS = 500
_MOST_EXTERNAL = 100  # even when the other tasks fill the neighbourhood
# Breaks ties: once no pipeline has a predicted gain, those with the least regret come first.
REGRET_WEIGHT = 0.002
_ATTENTION_OF_NO_WEIGHT = 0.02
PICKS_BEFORE_CLAIMS = 5

RegretPredictor = Callable[[Sequence[PipelineSpec]], np.ndarray]


@dataclass(frozen=True)
class PipelineScores:
    """Predictions by pipeline id. Expected improvement is the regret that a trial should remove."""

    expected_improvement: dict[str, float]
    regret: dict[str, float]  # expected of the pipeline on its own
    failure: dict[str, float]  # the chance of an error or of too little memory
    incumbent_regret: np.ndarray  # [past tasks, sets of them]
    scores: Scores | None
    weights: Weights
    specialised_chance: float  # that the best pipeline is one for text or pictures


class Recommender:
    """Scores pipelines for one task by running the network on its nearest past tasks.

    For a task with text or pictures it runs on two sets of them, as `specialisation` explains.
    """

    def __init__(
        self,
        data: RecommenderData,
        task: TaskRecord,
        family: str,
        allowed: Collection[str] | None = None,
        description: str | None = None,
    ) -> None:
        """`allowed` are the algorithms to choose from, if not all.

        Past tasks whose names have the words of the `description` count for more.
        """
        self._pipelines, self._costs = data.pipelines, data.costs
        self._scorer, self._traits = data.scorer, data.traits
        self._task, self._data = task, data
        fields = self._scorer.version.profile_fields
        self._new = PerformanceMatrix.of([results_of(task, family, (), {})], fields, {})
        is_evidence, special = data.evidence_for(allowed), data.required_kinds
        has_kind = [kind in task.features.values() for kind in sorted(SPECIAL_KINDS)]
        is_specialised = (special.sum(axis=1) > 0) & (special <= has_kind).all(axis=1)
        gaps = profile_gaps(data.performance, self._new, self._scorer.spreads)[:, 0]
        usable = compress(zip(data.past_results, gaps.mean(axis=1), strict=True), is_evidence)
        self.earlier_versions = EarlierVersions.among(usable, task, family, data.metric)
        is_version = np.array([*map(self.earlier_versions.has, data.past_results)], bool)
        past = data.performance.as_twins(is_version, self._new)
        matches = data.word_index.match(description) if description else None
        word_votes = matches.votes if matches else np.ones(len(past))
        distances = gaps @ self._scorer.field_weights() - np.log(word_votes, dtype=np.float32)
        order = np.lexsort((distances, past.families != family))
        sets = [_nearest(past, order, is_evidence & data.is_general)]
        if is_specialised.any():
            sets.append(_nearest(past, order, is_evidence & data.tried_some_of(is_specialised)))
        rows = np.unique(np.concatenate(sets))
        self._hidden = np.column_stack([~np.isin(rows, each) for each in sets])
        self._past = past[rows].shrink_external()
        self._past_results = [data.past_results[row] for row in rows]
        self._word_votes = word_votes[rows]
        self.shared_words = [matches.words[row] if matches else () for row in rows]
        self._specialisation = None
        if is_specialised.any():
            alike = data.performance[sets[-1]]
            votes = np.isfinite(alike.losses) / alike.family_sizes[:, None]
            self._specialisation = Specialisation(
                task.profile, data.specs, votes, has_general_tasks=len(sets[GENERAL]) > 0
            )

    def expected_seconds(self, protocol: Protocol) -> dict[str, float]:
        """The CPU time of a whole trial, as on earlier versions or else as on similar tasks."""
        predicted = self._before_any_trial
        scores, weights = predicted.scores, predicted.weights
        factors = np.exp(weights.mean(scores.delay, 0.0)) if scores else 1.0
        fitted = self._named(self._costs.seconds(self._task.profile, protocol) * factors)
        timed = self.earlier_versions.seconds(protocol)
        return {id: timed.get(id, seconds) for id, seconds in fitted.items()}

    def guessed_seconds(self, novel: Sequence[PipelineSpec], protocol: Protocol) -> np.ndarray:
        """The CPU time of a whole trial of pipelines that no task has timed."""
        return self._costs.seconds(self._task.profile, protocol, novel)

    def encoding_factor(self, encoder: Encoder) -> float:
        """How many times as long as its own guess an encoder took on past tasks."""
        return self._data.encoding_costs.factor(encoder)

    def corrections(self) -> Counter[tuple[str, bool]]:
        """How often each correction has helped on any task, and how often not."""
        usable = (each for each in self._data.past_results if each.is_evidence)
        return Counter(tried for each in usable for tried in each.corrections)

    def blend_shares(self, predicted: PipelineScores) -> dict[str, float]:
        """Each pipeline's mean ensemble weight on past tasks, weighted by their attention."""
        if predicted.scores is None:
            return dict.fromkeys(self._pipelines, 0.0)
        weights, by_set = self._blend_weights, []
        for attention in predicted.scores.attention.mean(axis=2).T:
            support = attention @ np.isfinite(weights) + _ATTENTION_OF_NO_WEIGHT
            by_set.append(attention @ np.nan_to_num(weights) / support)
        return self._named(predicted.weights.total(np.column_stack(by_set), 0.0))

    def regret_predictor(self, losses: Mapping[str, float]) -> RegretPredictor:
        """A function that predicts untried pipelines' regrets from their operators and settings."""
        if not self._past_results:
            return lambda novel: np.ones(len(novel))
        inputs = self._inputs(losses, ())

        def predict_regret(novel: Sequence[PipelineSpec]) -> np.ndarray:
            no_edges = (0, 0), (0, 0), (0, len(novel))
            widened = {name: np.pad(inputs[name], no_edges) for name in ("outcomes", "is_known")}
            scores = self._scorer(inputs | widened | trait_graph(self._data.specs, novel))
            regret, gain = (each[-len(novel) :, GENERAL] for each in (scores.regret, scores.gain))
            return np.where(regret + gain == 0, 1.0, regret)

        return predict_regret

    def times_tried(self) -> dict[str, float]:
        """How many of the nearby tasks have measured each pipeline."""
        return self._named(np.isfinite(self._past.regrets).sum(axis=0))

    @property
    def neighbours(self) -> int:
        """The number of past tasks that the scores are based on."""
        return len({task_results.task for task_results in self._past_results})

    def score(self, losses: Mapping[str, float], planned: Collection[str] = ()) -> PipelineScores:
        """Score every pipeline, given the `losses` measured so far and the `planned` trials."""
        return self._score(losses, planned) if losses or planned else self._before_any_trial

    def support(self, predicted: PipelineScores, pipeline: str) -> np.ndarray:
        """Each past task's contribution to the pipeline's expected improvement."""
        if predicted.scores is None:
            return np.zeros(0)
        column = self._pipelines.index(pipeline)
        regrets = finished_regrets(self._past)[:, [column]]
        gains = np.maximum(predicted.incumbent_regret - regrets, 0) + REGRET_WEIGHT * (1 - regrets)
        by_set = np.nan_to_num(gains) * self.attention(predicted, pipeline)
        return by_set.sum(axis=1) * (1 - predicted.failure[pipeline])

    def attention(self, predicted: PipelineScores, pipeline: str) -> np.ndarray:
        """[past tasks, sets of them] each one's weight in what is predicted of the pipeline."""
        if predicted.scores is None:
            return np.zeros((0, 1))
        column = self._pipelines.index(pipeline)
        by_set = (predicted.scores.attention * predicted.scores.scale[column]).sum(axis=2)
        return by_set * ~self._hidden * predicted.weights.of_tasks[column]

    @cached_property
    def past_tasks(self) -> PastTasks:
        """The past tasks in the order of `support` and `attention`."""
        is_twin = self._past.subjects == self._new.subjects[0]
        data = self._data
        return PastTasks(
            self._task, data.metric, data.pipelines, self._past_results, self._past, is_twin
        )

    @cached_property
    def _before_any_trial(self) -> PipelineScores:
        return self._score({}, ())

    def _score(self, losses: Mapping[str, float], planned: Collection[str]) -> PipelineScores:
        measured, chosen = self._tried(losses, planned)
        if self._specialisation:
            chance, weights = self._specialisation.weigh(measured)
            by_order = self._specialisation.improvement_by_order(chosen)
        else:
            chance, weights = 0.0, Weights.of_one_source(len(chosen), bool(self._past_results))
            by_order = 1 / (1 + np.arange(len(chosen)))

        scores, floors = None, np.zeros((0, 1))
        regret = gain = failure = np.zeros_like(weights.of_tasks)
        if self._past_results:
            inputs = self._inputs(losses, planned)
            scores, floors = self._scorer(inputs | self._traits), inputs["floors"]
            regret, gain, failure = scores.regret, scores.gain, scores.failure
        # A pipeline unlike any that was measured has no score, and is ranked last.
        improvement = (gain + REGRET_WEIGHT * (1 - regret)) * (1 - failure) * (regret + gain != 0)
        expected = weights.total(improvement, by_order)
        if self._past_results:
            expected = expected * np.where(self._data.is_shipped, 1.0, self.past_tasks.trust)
            expected = np.maximum(expected, self.past_tasks.least_improvement(floors[:, GENERAL]))
        if self._ignores_claims(chosen):
            expected[self._data.is_only_claimed] = 0.0
        return PipelineScores(
            self._named(expected),
            self._named(weights.mean(regret, 1.0)),
            self._named(weights.mean(failure, 0.0)),
            floors,
            scores,
            weights,
            chance,
        )

    def _tried(
        self, losses: Mapping[str, float], planned: Collection[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pipeline's loss or NaN, and whether it is measured or planned."""
        measured = np.array([losses.get(id, np.nan) for id in self._pipelines], np.float32)
        return measured, np.isfinite(measured) | [id in planned for id in self._pipelines]

    def _inputs(
        self, losses: Mapping[str, float], planned: Collection[str]
    ) -> dict[str, np.ndarray]:
        """The network's inputs, with one copy of the new task for each set of past tasks."""
        measured, chosen = self._tried(losses, planned)
        copies = np.zeros(self._hidden.shape[1], int)
        new = replace(self._new, losses=measured[None])[copies]
        hidden = self._hidden | (self._past.is_external & self._ignores_claims(chosen))[:, None]
        inputs = neighbourhood(self._past, new, chosen[None][copies], self._scorer.spreads, hidden)
        inputs["offsets"] += np.log(self._word_votes, dtype=np.float32)[:, None]
        return inputs

    def _ignores_claims(self, chosen: np.ndarray) -> bool:
        """Other tools' scores must not outrank measured ones, so the first picks ignore them."""
        return bool(chosen.sum() < PICKS_BEFORE_CLAIMS and not self._past.is_external.all())

    @cached_property
    def _blend_weights(self) -> np.ndarray:
        column_of = {id: column for column, id in enumerate(self._pipelines)}
        # A spare last column takes the pipelines that were not asked for.
        weights = np.full((len(self._past_results), len(column_of) + 1), np.nan)
        for row, each in enumerate(self._past_results):
            weights[row, [column_of.get(id, -1) for id in each.pipelines]] = each.blend_weights
        return weights[:, :-1]

    def _named(self, values: np.ndarray) -> dict[str, float]:
        return dict(zip(self._pipelines, values.tolist(), strict=True))


def _nearest(past: PerformanceMatrix, order: np.ndarray, is_evidence: np.ndarray) -> np.ndarray:
    """The rows of the usable past tasks that come first in `order`, up to a limit."""
    order = order[is_evidence[order]]
    direct = order[~past.is_external[order]][:MOST_NEIGHBOURS]
    most_external = max(_MOST_EXTERNAL, MOST_NEIGHBOURS - len(direct))
    return np.sort(np.r_[direct, order[past.is_external[order]][:most_external]])


def improvement_per_second(
    expected_improvement: float, seconds: float, seconds_left: float
) -> float:
    """The acquisition value of a trial. Its cost counts for little while much time is left."""
    return expected_improvement / (seconds + 0.2 * seconds_left)
