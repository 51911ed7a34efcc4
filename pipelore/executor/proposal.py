"""A pipeline that a run could try."""

from dataclasses import dataclass

from pipelore.pipelines.spec import PipelineSpec


@dataclass(frozen=True)
class Proposal:
    pipeline: PipelineSpec
    worth: float = 0.0  # the regret that trying it is expected to remove
    reason: str = ""  # if empty, the graph's evidence is the reason
    corrects: str | None = None  # as in an outcome
    correction: str | None = None
