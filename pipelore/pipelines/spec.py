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


class PipelineSpec(Struct, frozen=True, dict=True):
    """Steps in the order in which they are applied. The last one is the model."""

    steps: tuple[Step, ...]

    @cached_property
    def id(self) -> str:
        return content_id(
            "pipeline", [(step.operator, step.revision, step.parameters) for step in self.steps]
        )
