"""The samplers of a search, in the order in which they are asked."""

from pipelore.executor.search.samplers.asked import AskedSampler
from pipelore.executor.search.samplers.base import CandidatePool, Sampler
from pipelore.executor.search.samplers.best_value import BestValueSampler
from pipelore.executor.search.samplers.contenders import ContenderPool
from pipelore.executor.search.samplers.corrections import CorrectionSampler
from pipelore.executor.search.samplers.encoders import EncodedPool, EncoderSampler
from pipelore.executor.search.samplers.exploration import ExplorationSampler
from pipelore.executor.search.samplers.features import EnrichedSampler, ScreeningSampler
from pipelore.executor.search.samplers.label_repair import LabelRepairSampler
from pipelore.executor.search.samplers.latency import LatencySampler
from pipelore.executor.search.samplers.recommended import (
    FirstRecommendationSampler,
    RecommendedSampler,
)
from pipelore.executor.search.samplers.reference import LateReferenceSampler, ReferenceSampler
from pipelore.executor.search.samplers.team import TeamSampler
from pipelore.executor.search.samplers.tree_search import TreeSearchSampler
from pipelore.executor.search.samplers.trend import TrendSampler
from pipelore.executor.search.samplers.tuning import LastTuningSampler, TuningSampler
from pipelore.executor.search.samplers.warm_start import WarmStartSampler


def default_samplers() -> list[Sampler]:
    """Return new samplers for one search. The first that proposes anything decides the next trial.

    Put a sampler in the pool if its candidates are to compete by their expected improvement, and
    in the list if it is to decide for itself when its turn has come.
    """
    every = ContenderPool(CandidatePool(TrendSampler(), RecommendedSampler(), CorrectionSampler()))
    pool, enriched = EncodedPool(every), EnrichedSampler()
    return [
        AskedSampler(),
        LateReferenceSampler(pool),
        TeamSampler(),
        ScreeningSampler(),
        WarmStartSampler(pool),
        ReferenceSampler(pool),
        LatencySampler(),
        LabelRepairSampler(),
        FirstRecommendationSampler(pool),
        EncoderSampler(every),
        TuningSampler(),
        TreeSearchSampler(pool, enriched),
        enriched,
        ExplorationSampler(pool),
        BestValueSampler(pool),
        LastTuningSampler(),
    ]
