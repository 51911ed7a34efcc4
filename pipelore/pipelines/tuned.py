"""Read what a fitted pipeline's learners chose for themselves, such as their number of trees."""

from collections.abc import Mapping, Sequence
from statistics import median_high
from typing import Any

_ATTRIBUTES = {
    "absolute": "absolute",
    "rates": "rates",
    "rounds": "best_iteration_",
    "fits_median": "fits_median_",
    "fits_rates": "fits_rates_",
    "columns": "columns_seen_",
    "penalty": "penalty_",
    "width": "width_",
    "gamma": "gamma_",
    "neighbours": "count_",
    "stages": "stages_",
}


def tuned_in(fitted: Any) -> dict[str, float]:
    """The model's choices, and after `scores.` those of a learner whose scores it is given."""
    *steps, (_, model) = fitted.steps
    tuned = _choices_of(getattr(model, "learner_", None))
    for step in (step for _, step in steps if hasattr(step, "is_useful_")):
        own = _choices_of(step.learner_) | {"is_useful": float(step.is_useful_)}
        tuned |= {f"scores.{name}": value for name, value in own.items()}
    return tuned


def usual_of(choices: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each setting's median over several fits."""
    names = dict.fromkeys(name for each in choices for name in each)
    return {name: median_high(each[name] for each in choices if name in each) for name in names}


def _choices_of(learner: Any) -> dict[str, float]:
    found = {name: getattr(learner, attribute, None) for name, attribute in _ATTRIBUTES.items()}
    return {name: float(f"{e:.6g}") for name, e in found.items() if isinstance(e, int | float)}
