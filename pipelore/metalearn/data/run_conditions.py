"""The conditions under which a run compared pipelines. Results hold only under equal conditions."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from pipelore.kg.records import Outcome, RunRecord
from pipelore.pipelines.registry import algorithms
from pipelore.tables.names import as_keyword


class RunConditions(NamedTuple):
    """A run's metric, and the options that restricted which pipelines could win."""

    metric: str
    single: bool = False
    max_latency: float | None = None
    # Those that could compete: None for all, and none where the user named the pipelines.
    algorithms: frozenset[str] | None = None

    @classmethod
    def of(cls, metric: str, options: Mapping[str, str]) -> Self:
        """Read the conditions from the options in a run's record."""
        only, excluded = (
            {as_keyword(name) for name in options.get(option, "").split(",")} - {""}
            for option in ("only", "exclude")
        )
        allowed = frozenset(() if "pipeline" in options else (only or set(algorithms())) - excluded)
        latency = float(options["max_latency"]) if "max_latency" in options else None
        is_open = allowed >= set(algorithms())
        return cls(metric, "single" in options, latency, None if is_open else allowed)

    @classmethod
    def of_run(cls, run: RunRecord) -> Self:
        return cls.of(run.metric, run.setup.options if run.setup else {})

    @property
    def is_open(self) -> bool:
        """Whether any pipeline could have joined the blend."""
        return self == RunConditions(self.metric)


def algorithms_compared(
    outcomes: Iterable[Outcome], runs: Mapping[str, RunRecord]
) -> tuple[str, ...] | None:
    """The algorithms that the runs behind `outcomes` allowed, or None if one allowed all."""
    ids = {outcome.run or "" for outcome in outcomes}
    allowed = [RunConditions.of_run(runs[id]).algorithms if id in runs else None for id in ids]
    if not allowed or None in allowed:
        return None
    return tuple(sorted(name for name in set().union(*filter(None, allowed))))
