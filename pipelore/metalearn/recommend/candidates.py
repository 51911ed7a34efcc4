"""Select the pipelines that may be tried on a task, given the user's restrictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipelore.errors import PipeloreError, unknown_name
from pipelore.kg.store import Store
from pipelore.pipelines.catalog import shipped
from pipelore.pipelines.registry import algorithms, algorithms_of, can_run, fits, misfit
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.names import as_keyword

if TYPE_CHECKING:
    from pipelore.tables.columns import Column
    from pipelore.tasks.task import Task


@dataclass(frozen=True, kw_only=True)
class Restrictions:
    """The user's limits on the candidates. Each field is the command-line option of that name."""

    only: str | Sequence[str] = ()
    exclude: str | Sequence[str] = ()
    catalog_only: bool = False

    def __post_init__(self) -> None:
        self.allowed_algorithms()

    def allowed_algorithms(self) -> set[str]:
        allowed = (_algorithms(self.only) or set(algorithms())) - _algorithms(self.exclude)
        if not allowed:
            raise PipeloreError("--only and --exclude leave no algorithm. Allow at least one.")
        return allowed


def candidates(
    problem: str,
    pipelines: Mapping[str, PipelineSpec],
    restrictions: Restrictions,
    columns: "Sequence[Column]",
    spare: "Sequence[Column]" = (),
) -> list[str]:
    """The ids of those `pipelines` that the `restrictions` allow, and that fit the columns."""
    allowed = restrictions.allowed_algorithms()
    offered = shipped() if restrictions.catalog_only else pipelines
    ids = [
        id
        for id, each in pipelines.items()
        if id in offered and algorithms_of(each) <= allowed
        if not each.composition or fits(each, columns, spare)
    ]
    if not ids:
        raise PipeloreError(f"No pipeline of the allowed algorithms suits a {problem} task.")
    return ids


def named(
    ids: Sequence[str], task: "Task", pipelines: Mapping[str, PipelineSpec], store: Store
) -> list[PipelineSpec]:
    """Look up pipelines by id. Any stored pipeline that can run counts, even if not a candidate."""
    problem = task.problem
    stored = (PipelineSpec(record.steps) for record in store.pipelines() if record.id in ids)
    known = {**pipelines, **{each.id: each for each in stored if can_run(each, problem)}}
    if not known.keys() >= set(ids):  # a run that was not written may have shown an enriched twin
        known |= {each.enriched.id: each.enriched for each in pipelines.values()}
    for id in ids:
        if id not in known:
            raise unknown_name(f"{problem} pipeline", id, known)
        if reason := misfit(known[id], task.columns, task.nameable):
            raise PipeloreError(f"The pipeline {id} does not fit this table. {reason}")
    return [known[id] for id in dict.fromkeys(ids)]


def _algorithms(given: str | Sequence[str]) -> set[str]:
    """Parse algorithm names, which may be joined by commas, in any case and with any separator."""
    names = set()
    for written in filter(
        str.strip, (given if isinstance(given, str) else ",".join(given)).split(",")
    ):
        name = as_keyword(written)
        if name not in algorithms():
            raise unknown_name("algorithm", written.strip(), algorithms())
        names.add(name)
    return names
