"""The tuned constants and the switches of a search. Users do not set them; ablations do."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pipelore.metalearn.recommend.tree_search import TreeSearchInput
    from pipelore.pipelines.spec import PipelineSpec

Composer = Callable[["TreeSearchInput", int, Random], list["PipelineSpec"]]
Turn = Literal["recommend", "tune", "compose"]


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    """A share is of the CPU time that is left for a trial, unless it says otherwise."""

    checks_data: bool = True  # for leaks, drift, entities, time order and label errors
    long_seconds: float = 60.0  # a search with a larger budget is a long one

    # Sampling
    trials_per_round: int = 2  # with a fixed number of trials
    explore_every: int = 8
    cheap_share: float = 0.25  # for an exploring trial, or the first recommendation
    team_share: float = 0.5  # for a pipeline of the team's that did well on an earlier version
    most_team_pipelines: int = 2
    repair_share: float = 0.1
    blend_weight_value: float = 0.5  # of a weight in similar tasks' blends, as a gain in regret
    correction_value: float = 0.02  # of improving on the best trial, likewise
    clear_trend: float = 0.3  # the target's rank correlation with time
    trials_before_label_repair: int = 4  # until then, errors say more of the blend than of labels
    least_suspect_share: float = 0.02  # of the rows

    # Pretrained encoders
    encoding_share: float = 0.65  # of the time left on all cores, where text or pictures decide
    most_for_encoding: float = 0.8  # likewise, to finish what has begun
    encoding_doubt: float = 1.5  # how many times as quick the machine may be, until it is measured
    seconds_to_load_an_encoder: float = 0.7  # in each worker
    first_encoder_head_start: float = 2.0  # a factor on its expected improvement
    trials_per_encoder: int = 2  # before the next is taken up, with a fixed number of trials
    encoder_cost_step: float = 4.0  # how many times the cost of those in use the next may then have

    # Derived features
    screening_share: float = 0.15
    most_screening_seconds: float = 20.0  # for one fold, times `stretch`
    most_for_screening: float = 0.6  # for that trial as a whole, or else there is none
    screened_without_a_budget: int = 600  # candidates in each fold
    most_numbers_combined: int = 24  # by recipes, whose candidates grow with its square
    # By the share of the loss that the features remove, the share of trials that have them.
    enriched_shares: tuple[tuple[float, float], ...] = (-0.03, 0.0), (0.0, 0.4), (0.015, 0.85)

    # A search is late after so many trials or, with a few at least, after `long_seconds`.
    late_after: int = 40
    fewest_trials_to_be_late: int = 16
    late_turns: tuple[Turn, ...] = "recommend", "tune", "compose", "tune", "compose", "tune"

    # Tuning
    tuned_share: float = 0.3
    most_loss_of_a_parent: float = 1.25  # over the best trial's, unless it is in the blend
    weight_of_a_leader: float = 0.08  # as if the best trial of each model had it in the blend
    chance_of_the_twin: float = 0.15  # with derived features, or without

    # Tree search
    composer: Composer | None = None  # in place of the tree search
    composed_at_once: int = 4
    composed_share: float = 1 / 3
    composed_overhead: float = 0.02  # added to each trial's seconds, when they are compared
    planning_share: float = 0.05  # of the time so far
    seconds_per_plan: float = 0.6

    # Pruning
    fewest_rivals_to_prune: int = 2
    standard_errors_behind: float = 1.0
    weight_on_probation: float = 0.15  # with which a trial is tested in the blend

    # Time
    grace_seconds: float = 10.0  # for the first trial, however small the budget
    least_trial_seconds: float = 4.0  # a short trial's forecast is easily off by a factor of two
    last_resort_seconds: float = 120.0

    # Early stopping: once the later half of so many trials has gained under this share of the loss.
    fewest_trials_to_converge: int = 40  # times `stretch`
    least_gain: float = 0.002
    fewest_trials_if_perfect: int = 6

    # Refits
    least_weight_to_refit: float = 0.05
    least_weight_to_grow: float = 0.1  # from a sample to more rows
    urgent_weight: float = 0.2
    urgent_share: float = 0.45
    most_repeats: int = 2

    # Several targets. Each gets its own search if that can have this much time and so many trials.
    least_search_seconds: float = 5.0
    least_trials_of_a_search: int = 10  # as costly as the reference
    share_for_searched_targets: float = 0.3  # of the time, if only a few are searched
    most_for_the_first_target: float = 0.5  # likewise, if it encodes text or pictures for all
    winners_tried_first: int = 2  # of the earlier targets, before a target's own search
    share_for_winners: float = 0.25  # of that search's time
    share_for_profiles: float = 0.1  # of the budget; beyond it, targets get a short profile
    closing_seconds: float = 0.1  # to blend and score a target, until that has been measured

    def stretch(self, budget: float | None) -> float:
        """The factor on a long search's patience and screening: about 8 for an hour."""
        return max(1.0, (budget or 0.0) / self.long_seconds) ** 0.5
