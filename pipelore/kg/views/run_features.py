"""The derived features of a run's model, named from its record alone."""

from dataclasses import dataclass

from pipelore.features.feature import Feature
from pipelore.features.registry import is_known, name_of
from pipelore.kg.records import RunRecord


@dataclass(frozen=True, kw_only=True)
class RecordedFeature:
    """A record holds no label and no past task, so a class is numbered and there is no evidence."""

    name: str
    recipe: str
    columns: list[str]
    gain: float
    case: str | None  # the kind of new rows whose blend has it, if not the usual


def features_of(run: RunRecord) -> list[RecordedFeature]:
    """For each blend, the largest gain first."""
    recipes = [(None, run.recipe), *((each.case.kind, each.recipe) for each in run.cases)]
    target = run.setup.target if run.setup else "target"
    return [
        RecordedFeature(
            name=_name(feature, target),
            recipe=feature.recipe,
            columns=list(feature.columns),
            gain=gain,
            case=case,
        )
        for case, recipe in recipes
        if recipe
        for feature, gain in recipe.features_in_use().items()
    ]


def _name(feature: Feature, target: str) -> str:
    """A shared graph may hold a recipe of a later version, whose wording is unknown here."""
    if is_known(feature):
        return name_of(feature, target)
    return f"{feature.recipe} of {', '.join(feature.columns)}"
