"""A pipeline that a run could try."""

from dataclasses import dataclass

from pipelore.metalearn.recommend.recommender import Evidence
from pipelore.pipelines.spec import PipelineSpec


@dataclass(frozen=True)
class Candidate:
    pipeline: PipelineSpec
    expected_improvement: float = 0.0  # the regret that trying it is expected to remove
    reason: str = ""  # if empty, the graph's evidence is the reason
    corrects: str | None = None  # as in an outcome
    correction: str | None = None
    evidence: Evidence | None = None

    def why(self, *, names_tasks: bool = True) -> str:
        """A stored reason gives a past task's id, so that its name goes when it is forgotten."""
        if (past := self.evidence) is None:
            return self.reason or "It was next in the catalog's order."
        subject = "its algorithm" if past.by_algorithm else "it"
        task = past.name if names_tasks else f"task {past.task}"
        return (
            f"The graph recommends it: {subject} ranked {past.rank} of {past.compared} on {task}."
        )
