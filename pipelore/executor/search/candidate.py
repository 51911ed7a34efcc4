"""A pipeline that a run could try."""

from dataclasses import dataclass

from pipelore.metalearn.recommend.evidence import Evidence
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.spec import PipelineSpec

LABEL_REPAIR = "label_errors: less weight"  # the name of that correction in the graph


@dataclass(frozen=True)
class Candidate:
    pipeline: PipelineSpec
    expected_improvement: float = 0.0  # the regret that trying it is expected to remove
    reason: str = ""  # if empty, the graph's evidence is the reason
    corrects: str | None = None  # as in an outcome
    correction: str | None = None
    evidence: Evidence | None = None

    def why(self, *, names_tasks: bool = True) -> str:
        """Say why it was tried.

        A stored reason has a past task's id and not its name, which must go if it is forgotten.
        """
        if (past := self.evidence) is None:
            return self.reason or "It was next in the catalog's order."
        subject = "its algorithm" if past.by_algorithm else "it"
        task = past.name if names_tasks else f"task {past.task}"
        task = f"your {task}" if past.own else task
        task += "" if past.measured else ", by scores that are only claimed"
        return (
            f"The graph recommends it: {subject} ranked {past.rank} of {past.compared} on {task}."
        )


AS_REFERENCE = Candidate(REFERENCE, 1, "It is the reference, by which runs are compared.")
