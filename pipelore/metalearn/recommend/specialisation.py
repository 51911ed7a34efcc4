"""Weigh specialised pipelines, which are made for text or pictures, against the general ones.

Past tasks without such columns cannot compare the two, and they outnumber the others fifty to one.
So a task with text or pictures has three sources of evidence, each kept apart from the others:

- the past tasks that general pipelines suit, which rank those alone
- the past tasks that tried specialised pipelines for its kinds of columns, which rank all
- the catalog's order, which counts as much as one such task.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from pipelore.metalearn.recommend.encoding_costs import seconds_per_value
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.registry import SPECIAL_KINDS, algorithm_of, required_kinds
from pipelore.pipelines.spec import PipelineSpec

GENERAL = 0  # the place of the first of those sets of past tasks

CLEAR_CHANCE = 0.9  # from which general pipelines are not worth their time
_CERTAIN, _LIKELY, _UNKNOWN = 0.97, 0.85, 0.3
# By the share of the other columns' loss that the text's words remove in a probe.
_CHANCE_BY_PROBE = (0.0, 0.02, 0.08, 0.2), (0.15, 0.5, 0.9, _CERTAIN)
# By the log of the best general loss over the best specialised one.
_CHANCE_BY_LEAD = (-0.05, 0.0, 0.03, 0.1), (0.1, 0.45, _LIKELY, _CERTAIN)
_WEIGHT_OF_TRIALS = 2 / 3
_TELLING_PROBE = math.log(0.95)
_WEIGHT_OF_A_RELATIVE = 0.1  # a past task that tried only other specialised pipelines
_FIRST_IMPROVEMENT, _HALVING_PLACES, _HALVING_CHOICES = 0.5, 4, 2
_BOOSTERS = ("lightgbm", "catboost", "xgboost")
_WORTH_IF_ILL_SUITED, _WORTH_OF_SENTENCE_ENCODERS, _LIKENESS_OF_OTHER_INPUTS = 0.4, 0.8, 0.5
_WORTH_BY_TIME = (math.log(0.01), math.log(0.4)), (0.6, 1.0)  # by a backbone's seconds a picture


def has_other_columns(profile: Mapping[str, float]) -> bool:
    """Whether the table has columns beside its text and pictures."""
    return profile.get("share_text", 0) + profile.get("share_image", 0) < 0.999


def other_columns_matter(profile: Mapping[str, float]) -> bool:
    """Whether the probes, which read neither text nor pictures, clearly beat a constant guess."""
    best = min(profile.get("probe_trees", 0.0), profile.get("probe_linear", 0.0))
    return best < _TELLING_PROBE


def specialised_chance(profile: Mapping[str, float], lead: float | None = None) -> float:
    """The chance that a task's best pipeline is a specialised one.

    `lead` is the log of the best general loss over the best specialised one, if trials tell.
    """
    if profile.get("share_image") or not has_other_columns(profile):
        chance = _CERTAIN
    elif "probe_text_gain" in profile:
        chance = float(np.interp(profile["probe_text_gain"], *_CHANCE_BY_PROBE))
    else:
        chance = _UNKNOWN
    if lead is not None:
        chance += _WEIGHT_OF_TRIALS * (float(np.interp(lead, *_CHANCE_BY_LEAD)) - chance)
    return min(chance, _LIKELY) if other_columns_matter(profile) else chance


def suits_general_pipelines(profile: Mapping[str, float]) -> bool:
    """Whether a past task is evidence for tables that have neither text nor pictures."""
    return specialised_chance(profile) <= 0.5


def kinds_required(pipelines: Sequence[PipelineSpec]) -> np.ndarray:
    """[pipelines, special kinds] which kinds of columns each pipeline is made for."""
    rows = [[kind in required_kinds(each) for kind in sorted(SPECIAL_KINDS)] for each in pipelines]
    return np.array(rows, bool).reshape(len(pipelines), len(SPECIAL_KINDS))


class Weights(NamedTuple):
    """How much each source counts for each pipeline."""

    of_tasks: np.ndarray  # [pipelines, sets of past tasks]
    of_order: np.ndarray  # [pipelines]

    @classmethod
    def of_one_source(cls, pipelines: int, has_past_tasks: bool) -> Self:
        """For a task with neither text nor pictures: the past tasks, or else the order."""
        of_tasks = np.full((pipelines, 1), has_past_tasks, np.float32)
        return cls(of_tasks, 1 - of_tasks[:, GENERAL])

    def total(self, by_set: np.ndarray, by_order: np.ndarray | float) -> np.ndarray:
        return (self.of_tasks * by_set).sum(axis=1) + self.of_order * by_order

    def mean(self, by_set: np.ndarray, by_order: float) -> np.ndarray:
        return self.total(by_set, by_order) / self.total(np.ones_like(by_set), 1.0)


class Specialisation:
    """The weights of one task's sources of evidence, and what the catalog's order predicts."""

    def __init__(
        self,
        profile: Mapping[str, float],
        pipelines: Sequence[PipelineSpec],
        alike_votes: np.ndarray,
        has_general_tasks: bool,
    ) -> None:
        """`alike_votes` [alike tasks, pipelines] has a task's vote where it tried the pipeline."""
        self._profile, self._has_general_tasks = profile, has_general_tasks
        self.is_specialised = kinds_required(pipelines).sum(axis=1) > 0
        relatives = alike_votes.max(axis=1, initial=0.0).sum()
        support = alike_votes.sum(axis=0) + _WEIGHT_OF_A_RELATIVE * relatives
        self._trust = support / (support + 1)
        inputs = np.array([_inputs_of(each) for each in pipelines])
        self._by_order = self._order_values(pipelines, inputs)
        is_same_sort = self.is_specialised[:, None] == self.is_specialised
        self._likeness = np.where(
            inputs[:, None] == inputs, 1, _LIKENESS_OF_OTHER_INPUTS * is_same_sort
        )

    def weigh(self, losses: np.ndarray) -> tuple[float, Weights]:
        """`specialised_chance` given each pipeline's loss or NaN, and the weights that follow."""
        own, others = (
            max(1e-9, np.fmin.reduce(losses[mask], initial=np.inf))
            for mask in (self.is_specialised, ~self.is_specialised)
        )
        lead = math.log(others / own) if math.isfinite(own + others) else None
        chance = specialised_chance(self._profile, lead)
        for_general = (1 - chance) * ~self.is_specialised
        of_order = chance * (1 - self._trust) * self.is_specialised
        if not self._has_general_tasks:
            for_general, of_order = 0 * for_general, of_order + for_general
        return chance, Weights(np.column_stack([for_general, chance * self._trust]), of_order)

    def improvement_by_order(self, chosen: np.ndarray) -> np.ndarray:
        """What the order alone expects of each pipeline. It falls as its like are `chosen`."""
        counts = self._likeness @ chosen
        return self._by_order * _HALVING_CHOICES / (_HALVING_CHOICES + counts)

    def _order_values(self, pipelines: Sequence[PipelineSpec], inputs: np.ndarray) -> np.ndarray:
        """Each pipeline's worth by its place among those with the same `inputs`."""
        # Boosters make the most of the other columns.
        is_booster = np.array([algorithm_of(each) in _BOOSTERS for each in pipelines])
        is_ill_suited = self.is_specialised & ~is_booster & other_columns_matter(self._profile)
        places = np.tril(inputs[:, None] == inputs, k=-1).sum(axis=1)
        values = _FIRST_IMPROVEMENT / (1 + places / _HALVING_PLACES)
        values *= np.where(is_ill_suited, _WORTH_IF_ILL_SUITED, 1)
        return values * [_worth_of_encoders(each, self._profile) for each in pipelines]


def _inputs_of(pipeline: PipelineSpec) -> str:
    """A name for how it reads text and pictures. It is empty for a general pipeline."""
    return " ".join([*sorted(required_kinds(pipeline)), *(e.name for e in encoders_of(pipeline))])


def _worth_of_encoders(pipeline: PipelineSpec, profile: Mapping[str, float]) -> float:
    """Sentence encoders trail n-grams and know English alone. A dearer backbone sees more."""
    worth = 1.0
    encoders = encoders_of(pipeline)
    if any(each.kind == "text" for each in encoders):
        worth *= _WORTH_OF_SENTENCE_ENCODERS * profile.get("text_latin", 1.0)
    if backbones := [each for each in encoders if each.kind == "image"]:
        seconds = sum(seconds_per_value({}, each) for each in backbones)
        worth *= float(np.interp(math.log(seconds), *_WORTH_BY_TIME))
    return worth
