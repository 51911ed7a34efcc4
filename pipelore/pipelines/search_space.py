"""The search space: a grammar that builds a pipeline by a series of decisions.

A pipeline has a row of slots, each with one operator or none. An operator may need its input to be
imputed, scaled or encoded, which an earlier slot supplies. Those slots are decided last, once the
needs are known, so every series of choices ends in a pipeline that can run. A sketch holds the
choices so far.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipelore.pipelines.operators.embeddings import PRETRAINED
from pipelore.pipelines.operators.operator import Operator
from pipelore.pipelines.operators.plugins import plugins
from pipelore.pipelines.operators.preparation import date_parts, text_topics
from pipelore.pipelines.operators.text import SPARSE_MODELS, ngram_scores, text_statistics
from pipelore.pipelines.registry import built_in, operators
from pipelore.pipelines.spec import DERIVED_FEATURES, Parameter, PipelineSpec, Step

# Qualities of a step's input: no missing cell, numbers on one scale, and no categories.
_ANY: frozenset[str] = frozenset()
_FILLED = frozenset({"filled"})
_SCALED = _FILLED | {"scaled"}
_FLAT = _FILLED | {"flat"}
_DENSE = _SCALED | _FLAT

Sketch = Mapping[str, Parameter]  # a slot's operator, or the value of "operator.parameter"


class Slot(NamedTuple):
    needs: dict[str, frozenset[str]]  # by operator; the first is the usual one
    supplies: str | None = None


def _needing(qualities: frozenset[str], names: str) -> dict[str, frozenset[str]]:
    return dict.fromkeys(names.split(), qualities)


# The slots in the order in which they are applied, with the least that each operator needs.
_LISTED = {
    "tidy": Slot(_needing(_ANY, "mark_missing count_missing merge_rare clip_outliers")),
    "derive": Slot(
        _needing(
            _ANY,
            "arithmetic category_pairs numbers_as_categories frequencies value_counts "
            "group_deviations row_statistics linear_scores kernel_scores neighbour_votes "
            "forest_scores",
        )
    ),
    "levels": Slot(_needing(_ANY, "target_means OrdinalEncoder")),
    "fill": Slot(_needing(_ANY, "impute KNNImputer impute_by_regression"), "filled"),
    "scale": Slot(
        _needing(_FILLED, "squash standardise quantiles power logarithms MinMaxScaler"), "scaled"
    ),
    "encode": Slot(_needing(_ANY, "one_hot"), "flat"),
    "select": Slot(
        _needing(_ANY, "keep_relevant")
        | _needing(_FILLED, "keep_informative drop_correlated SelectPercentile VarianceThreshold")
        | _needing(_SCALED, "keep_by_lasso keep_by_elimination")
    ),
    "reshape": Slot(
        _needing(
            _DENSE,
            "weigh_by_relevance learn_distance neighbourhood_components merge_similar Normalizer",
        )
    ),
    "enrich": Slot(
        _needing(
            _DENSE,
            "products splines ramps waves bins principal_components independent_components "
            "latent_components discriminants random_directions fourier_features "
            "cluster_distances mixture_memberships tree_leaves outlier_scores",
        )
    ),
    "target": Slot(_needing(_ANY, "log_target sqrt_target")),
    "model": Slot(
        _needing(_ANY, "lightgbm xgboost catboost")
        | _needing(
            _FLAT,
            "random_forest extra_trees HistGradientBoostingClassifier "
            "HistGradientBoostingRegressor GradientBoostingClassifier GradientBoostingRegressor "
            "AdaBoostClassifier AdaBoostRegressor DecisionTreeClassifier DecisionTreeRegressor",
        )
        | _needing(
            _DENSE,
            "linear sparse_linear least_squares huber kernel_ridge svm neighbours mlp periodic_mlp "
            "LinearSVC SGDClassifier SGDRegressor BayesianRidge LinearDiscriminantAnalysis "
            "QuadraticDiscriminantAnalysis GaussianNB BernoulliNB",
        )
    ),
}
# An operator that is not listed above goes to the slot of its stage, and is given the most
# prepared input that is available there. Other stages are added by the run, not by the search.
_PLACE_BY_STAGE = {
    "clean": ("tidy", _ANY),
    "encode": ("levels", _ANY),
    "select": ("select", _DENSE),
    "transform": ("reshape", _DENSE),
    "generate": ("enrich", _DENSE),
    "target": ("target", _ANY),
    "model": ("model", _DENSE),
}


def slots_with(available: Iterable[Operator]) -> dict[str, Slot]:
    """The listed slots, with each of the `available` operators that they lack added."""
    slots = {name: Slot(dict(slot.needs), slot.supplies) for name, slot in _LISTED.items()}
    listed = {name for slot in slots.values() for name in slot.needs} | SPARSE_MODELS
    for each in available:
        if each.name not in listed and each.stage in _PLACE_BY_STAGE:
            name, needs = _PLACE_BY_STAGE[each.stage]
            slots[name].needs[each.name] = needs
    return slots


SLOTS = slots_with(built_in().values())
_DECIDED_IN_ORDER = (
    *("model", "derive", "enrich", "reshape", "select", "target", "tidy"),
    *("scale", "fill", "encode", "levels"),
)
_FOR_MISSING = ("mark_missing", "count_missing", "KNNImputer", "impute_by_regression")
_SLOT_OF = {name: slot for slot, each in SLOTS.items() for name in each.needs}


class SearchDecision(NamedTuple):
    name: str
    choices: Sequence[Parameter]  # the first is the usual one

    @property
    def is_a_setting(self) -> bool:
        return "." in self.name


@dataclass(frozen=True)
class Grammar:
    """The search space of one task. It leaves out operators that would do nothing there."""

    problem: str
    kinds: Collection[str]  # of its columns
    has_missing: bool
    algorithms: Collection[str]
    # Steps that a pipeline may begin with, as the run has paid for them: its derived features, or
    # the scores from an encoder.
    ready: Sequence[Step] = ()

    def next_decision(self, sketch: Sketch) -> SearchDecision | None:
        """The next decision to make, or None once `sketch` is complete."""
        if len(sketch) < len(_DECIDED_IN_ORDER):
            slot = _DECIDED_IN_ORDER[len(sketch)]
            return SearchDecision(slot, self._operators_for(slot, sketch))
        if "text" in self.kinds and "text" not in sketch:
            return SearchDecision("text", (ngram_scores.name, text_topics.name))
        for step in self.ready:
            if step.operator not in sketch:
                return SearchDecision(step.operator, (False, True))
        for name in (str(sketch[slot]) for slot in _DECIDED_IN_ORDER if sketch[slot]):
            for parameter, values in operators()[name].ranges.items():
                if f"{name}.{parameter}" not in sketch:
                    is_idle = not self._has_work(name, sketch)
                    return SearchDecision(f"{name}.{parameter}", values[:1] if is_idle else values)
        return None

    def pipeline_of(self, sketch: Sketch) -> PipelineSpec:
        """The pipeline that a complete sketch describes."""
        topics = text_topics(words=True, components=60) if sketch["scale"] else text_topics()
        is_stacked = sketch.get("text") == ngram_scores.name
        steps = [date_parts(), *(step for step in self.ready if sketch[step.operator])]
        steps += (text_statistics(), ngram_scores()) if is_stacked else (topics,)
        for name in (str(sketch[slot]) for slot in SLOTS if sketch[slot]):
            settings = {each: sketch[f"{name}.{each}"] for each in operators()[name].ranges}
            steps.append(operators()[name](**settings))
        pipeline = PipelineSpec(tuple(steps))
        return pipeline.enriched if pipeline.is_enriched else pipeline  # which puts that step first

    def _operators_for(self, slot: str, sketch: Sketch) -> list[Parameter]:
        names, supplies = list(SLOTS[slot].needs), SLOTS[slot].supplies
        useful = [name for name in names if self._has_work(name, sketch)]
        if slot == "model":
            names = useful + [each.name for each in plugins() if self.problem in each.problems]
            return [name for name in names if operators()[name].algorithm in self.algorithms]
        needs = _needs(sketch)
        # An idle step stays in, so that the pipeline also runs on the tables of later tasks.
        if supplies in needs or (slot == "levels" and "flat" in needs):
            return [*useful] or [names[0]]
        # Filling and scaling are never chosen for their own sake.
        return [None] if supplies in _SCALED else [None, *useful]

    def _has_work(self, name: str, sketch: Sketch) -> bool:
        known = operators()[name]
        made = operators()[str(sketch["derive"])].makes if sketch.get("derive") else None
        return (
            self.problem in known.problems
            and known.needs in (None, made, *self.kinds)
            and (self.has_missing or name not in _FOR_MISSING)
        )


def sketch_of(pipeline: PipelineSpec) -> dict[str, Parameter]:
    """The choices that come nearest to `pipeline`, which need not have come from the grammar."""
    if pipeline.composition:
        return {}
    sketch: dict[str, Parameter] = dict.fromkeys(SLOTS)
    for step in pipeline.steps:
        if step.operator in (ngram_scores.name, text_topics.name):
            sketch["text"] = step.operator
        elif slot := _slot_of(step):
            sketch[slot] = step.operator
            sketch |= {f"{step.operator}.{name}": value for name, value in step.parameters.items()}
        elif step == DERIVED_FEATURES or step.operator in PRETRAINED:
            sketch[step.operator] = True
    return sketch


def _slot_of(step: Step) -> str | None:
    return "model" if operators()[step.operator].stage == "model" else _SLOT_OF.get(step.operator)


def _needs(sketch: Sketch) -> frozenset[str]:
    """What the chosen operators need of their input. A plug-in's model needs all of it."""
    chosen = (
        SLOTS[slot].needs.get(str(sketch[slot]), _DENSE) for slot in SLOTS if sketch.get(slot)
    )
    return _ANY.union(*chosen)
