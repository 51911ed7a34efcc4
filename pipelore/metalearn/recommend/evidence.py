"""Cite the past tasks behind a recommendation, the team's own first."""

from dataclasses import dataclass

import numpy as np

from pipelore.kg.starter import SOURCE as STARTER
from pipelore.metalearn.recommend.past_tasks import PastTasks
from pipelore.metalearn.recommend.recommender import PipelineScores, Recommender

_MOST_EVIDENCE = 5
_MOST_OUT_OF_TURN = 3  # of the team's tasks that displace stronger evidence


@dataclass(frozen=True)
class Evidence:
    """A past task behind a recommendation, with how the pipeline did there."""

    task: str
    name: str
    weight: float  # its share of the improvement that past tasks predict
    rank: int  # of the pipeline among those that the task compared
    compared: int
    shared_patterns: tuple[str, ...]
    by_algorithm: bool  # whether the rank is its algorithm's, among another tool's results
    own: bool = False  # whether it is the team's work, and not starter knowledge
    source: str = STARTER  # or "run", or the name of the batch that brought it
    measured: bool = True  # by Pipelore. Otherwise the rank rests on another tool's claims
    metric: str | None = None  # of `rank` and `gain`
    gain: float | None = None  # the share of the default's loss that it removed, if measured
    earlier_version: bool = False  # whether it has the same target in a version of this table
    shared_words: tuple[str, ...] = ()  # of the description, in its name or its columns'

    @property
    def provenance(self) -> str:
        """Where the result came from, such as "measured in a run"."""
        is_named_after_it = self.source == f"python:{self.name}"
        where = "when it was recorded" if is_named_after_it else provenance_of(self.source)
        return f"measured {where}" if self.measured else f"only claimed, {where}"


def provenance_of(source: str) -> str:
    known = {STARTER: "for the starter knowledge", "run": "in a run", "rerun": "in a run"}
    return known.get(source, f"in the batch {source!r}")


def evidence_for(
    recommender: Recommender, predicted: PipelineScores, pipeline: str
) -> tuple[Evidence, ...]:
    """The past tasks that contribute most to the pipeline's expected improvement.

    The team's own come first, and among those the earlier versions of the table, which are cited
    even where the pipeline did badly. One that shares words with the description is favoured too.
    """
    support, past = recommender.support(predicted, pipeline), recommender.past_tasks
    if not len(support):
        return ()
    has_result = np.isfinite(past.performance.losses[:, past.pipelines.index(pipeline)])
    is_own = np.array([_source(past, row, pipeline) != STARTER for row in range(len(support))])
    is_version = past.is_earlier_version & has_result & ~past.performance.is_external
    # Among hundreds of public tasks, one of the team's is seldom among the strongest.
    usual = np.median(support[support > 0]) if support.any() else np.inf
    is_favoured = is_version | (is_own & (support >= usual))

    strongest = sorted(np.flatnonzero((support > 0) | is_version), key=lambda row: -support[row])
    favoured = sorted(filter(is_favoured.__getitem__, strongest), key=lambda r: not is_version[r])
    favoured += [r for r in strongest if recommender.shared_words[r] and support[r] >= usual][:1]
    cited = list(dict.fromkeys([*favoured[:_MOST_OUT_OF_TURN], *strongest]))[:_MOST_EVIDENCE]
    cited.sort(key=lambda row: (not is_own[row], not is_version[row], -support[row]))
    weights = support / (support.sum() or 1.0)
    return tuple(
        _cite(past, int(row), pipeline, float(weights[row]), recommender.shared_words[row])
        for row in cited
    )


def _source(past: PastTasks, row: int, pipeline: str) -> str:
    results = past.results[row]
    if results.by_algorithm:
        return next(iter(results.own_sources.values()), STARTER)
    return results.own_sources.get(pipeline, STARTER)


def _cite(
    past: PastTasks, row: int, pipeline: str, weight: float, words: tuple[str, ...]
) -> Evidence:
    results, losses = past.results[row], past.performance.losses[row]
    others = np.unique(losses) if results.by_algorithm else losses
    source, ratio = _source(past, row, pipeline), float(past.loss_ratios(pipeline)[row])
    return Evidence(
        task=results.task,
        name=results.name,
        weight=float(f"{weight:.3g}"),
        rank=1 + int((others < losses[past.pipelines.index(pipeline)]).sum()),
        compared=int(np.isfinite(others).sum()),
        shared_patterns=tuple(p for p in past.task.patterns if p in results.patterns),
        by_algorithm=results.by_algorithm,
        own=source != STARTER,
        source=source,
        measured=results.origin is None,
        metric=str(past.metrics[row]),
        gain=None if np.isnan(ratio) else round(1 - ratio, 4),
        earlier_version=bool(past.is_earlier_version[row]),
        shared_words=words,
    )
