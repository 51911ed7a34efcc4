"""A pipeline as frozen data: names of operators and plain parameters, never code."""

from functools import cached_property

from msgspec import Struct

from pipelore.identity import content_id

Parameter = bool | int | float | str | None


class Step(Struct, frozen=True):
    """One operator with every parameter resolved, defaults included."""

    operator: str
    revision: int
    parameters: dict[str, Parameter]


# The step that makes a pipeline an enriched one. Which features it derives is up to each search.
DERIVED_FEATURES = Step("derived_features", 1, {})


class PipelineSpec(Struct, frozen=True, dict=True):
    """Steps in the order in which they are applied. The last one is the model."""

    steps: tuple[Step, ...]

    @cached_property
    def id(self) -> str:
        return content_id(
            "pipeline", [(step.operator, step.revision, step.parameters) for step in self.steps]
        )

    @property
    def is_enriched(self) -> bool:
        return DERIVED_FEATURES in self.steps

    @cached_property
    def plain(self) -> "PipelineSpec":
        """Its twin without derived features."""
        return PipelineSpec(tuple(step for step in self.steps if step != DERIVED_FEATURES))

    @property
    def enriched(self) -> "PipelineSpec":
        """Its twin with derived features."""
        return PipelineSpec((DERIVED_FEATURES, *self.plain.steps))
