"""Which pipelines a task may be given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipelore.errors import PipeloreError, unknown_name
from pipelore.pipelines.catalog import catalog, shipped
from pipelore.pipelines.registry import algorithm_of, algorithms, can_run
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.names import as_keyword


@dataclass(frozen=True, kw_only=True)
class Restrictions:
    """Each field is the command-line option of that name."""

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


def runnable(problem: str, stored: Mapping[str, PipelineSpec]) -> dict[str, PipelineSpec]:
    """The catalog in its default order, and then the graph's other pipelines that can run here."""
    own = {pipeline.id: pipeline for pipeline in catalog(problem)}
    others = {id: spec for id, spec in stored.items() if id not in own and spec.id == id}
    return own | {id: spec for id, spec in others.items() if can_run(spec, problem)}


def candidates(
    problem: str, pipelines: Mapping[str, PipelineSpec], restrictions: Restrictions
) -> list[str]:
    allowed = restrictions.allowed_algorithms()
    offered = shipped() if restrictions.catalog_only else pipelines
    ids = [id for id, each in pipelines.items() if algorithm_of(each) in allowed and id in offered]
    if not ids:
        raise PipeloreError(f"No pipeline of the allowed algorithms suits a {problem} task.")
    return ids


def _algorithms(given: str | Sequence[str]) -> set[str]:
    """Names may be joined by commas, and are read whatever their case and separator."""
    names = set()
    for written in filter(
        str.strip, (given if isinstance(given, str) else ",".join(given)).split(",")
    ):
        name = as_keyword(written)
        if name not in algorithms():
            raise unknown_name("algorithm", written.strip(), algorithms())
        names.add(name)
    return names
