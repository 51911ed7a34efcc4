"""The user's own estimators in a run: what they are called, and what became of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pipelore.pipelines.spec import PipelineSpec

if TYPE_CHECKING:
    from pipelore.executor.ensemble.entries import Entry


@dataclass(frozen=True)
class OwnEstimator:
    """A trial of its `pipeline` fits the user's object, and not what that data would build."""

    pipeline: PipelineSpec  # the same estimator as data, or else only its name
    name: str  # for messages, such as "pipeline[1] (Ridge)"
    description: str  # its `repr`, which may quote cells, and so is only ever shown
    content: bytes = field(repr=False)  # a pickled `OwnModel`, unfitted
    notices: tuple[str, ...] = ()
    reason: str | None = None  # why `pipeline` has only its name


def notices_of(own: Sequence[OwnEstimator], entries: Mapping[str, "Entry"]) -> Iterator[str]:
    """What became of those that are no candidates for the model. It may quote cells."""
    for each in own:
        yield from each.notices
        if (entry := entries.get(each.pipeline.id)) is None:
            yield f"The run ended before a trial of {each.name} did."
        elif entry.lead.outcome.status != "complete":
            what = "failed" if entry.lead.outcome.status == "failed" else "did not finish"
            yield f"{each.name} {what}, so the run went on without it. {entry.lead.cause}"
        elif failed := next((t for t in entry.trials if t.outcome.status == "failed"), None):
            yield f"{each.name} failed when it was fitted again, on other rows. {failed.cause}"
