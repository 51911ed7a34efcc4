"""A pipeline as frozen data: names of operators and plain parameters, never code."""

from functools import cached_property

from msgspec import Struct, to_builtins

from pipelore.identity import content_id
from pipelore.pipelines.compositions.tree import Composition

Parameter = bool | int | float | str | None


class Step(Struct, frozen=True, omit_defaults=True):
    """One operator with every parameter resolved, defaults included."""

    operator: str
    revision: int
    parameters: dict[str, Parameter]
    composition: Composition | None = None  # only in the step `COMPOSITION`


# The step that makes a pipeline an enriched one. Which features it derives is up to each search.
DERIVED_FEATURES = Step("derived_features", 1, {})
# The operator of the only step of a pipeline that a user composed.
COMPOSITION = "composition"


class PipelineSpec(Struct, frozen=True, dict=True):
    """Steps in the order in which they are applied. The last one is the model."""

    steps: tuple[Step, ...]

    @classmethod
    def of(cls, composition: Composition) -> "PipelineSpec":
        return cls((Step(COMPOSITION, 1, {}, composition),))

    @cached_property
    def id(self) -> str:
        steps = [(step.operator, step.revision, step.parameters) for step in self.steps]
        composed = (to_builtins(step.composition) for step in self.steps if step.composition)
        return content_id("pipeline", steps, *composed)

    @property
    def composition(self) -> Composition | None:
        return self.steps[-1].composition if self.steps else None

    @property
    def is_enriched(self) -> bool:
        return DERIVED_FEATURES in self.steps

    @cached_property
    def plain(self) -> "PipelineSpec":
        """Its twin without derived features."""
        return PipelineSpec(tuple(step for step in self.steps if step != DERIVED_FEATURES))

    @property
    def enriched(self) -> "PipelineSpec":
        """Its twin with derived features. A composition has none, since it runs as written."""
        return self if self.composition else PipelineSpec((DERIVED_FEATURES, *self.plain.steps))
