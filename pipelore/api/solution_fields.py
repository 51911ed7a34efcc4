"""The fields of a request to solve a competition. Each is the option of `pipelore solve`."""

# ruff: noqa: RUF012 - pydantic copies a mutable default

from typing import Annotated, Any

from pydantic import Field

from pipelore import service
from pipelore.api.forms import Choice, Seconds, Seed
from pipelore.competitions.competition import CompetitionOptions
from pipelore.executor.options import RunOptions
from pipelore.key_value_options import kinds_in
from pipelore.solving.steps import competition_options


class SolutionFields(Choice):
    budget: Seconds | None = None
    """Seconds on the clock, from when the job starts. Default: the description's, or else 60."""
    dry_run: bool = False
    train: str | None = None
    """This, `test`, `sample`, `labels`, `description` and `related` name files in the zip."""
    test: str | None = None
    sample: str | None = None
    labels: str | None = None
    description: str | None = None
    related: list[str] = []
    id: list[str] = []
    target: list[str] = []
    problem: str | None = None
    metric: str | None = None
    positive: str | None = None
    submit: str | None = None
    """`labels`, `probability` or `classes`."""
    link: list[str] = []
    cutoff: list[str] = []
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: list[str] = []
    kind: list[str] = []
    encoding: str | None = None
    trials: Annotated[int, Field(ge=1, le=1_000)] | None = None
    whole_budget: bool = False
    max_latency: Annotated[float, Field(gt=0)] | None = None
    single: bool = False
    no_features: bool = False
    no_write: bool = False
    seed: Seed = 0

    def competition_options(self) -> CompetitionOptions:
        return competition_options(vars(self) | {"kinds": kinds_in(self.kind)})

    def run_options(self, **others: Any) -> RunOptions:
        return service.run_options(vars(self) | {"pipeline": ()}, test=None, **others)
