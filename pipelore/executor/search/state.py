"""What a search has tried and learned so far. Samplers and pruners read it, but never write it."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from pipelore.executor.config import Turn
from pipelore.executor.ensemble.assembly import seconds_for_pipelines
from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.ensemble.size import SizePolicy
from pipelore.executor.plan import Plan
from pipelore.executor.search.candidate import LABEL_REPAIR, Candidate
from pipelore.executor.search.diagnosis import Diagnoses
from pipelore.executor.search.feature_state import FeatureState
from pipelore.executor.search.forecast import Forecast
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.trials.encoding import Encoding, Encodings
from pipelore.executor.trials.trial import Trial
from pipelore.executor.validation.validator import Validator
from pipelore.metalearn.data.performance_matrix import regrets_of
from pipelore.metalearn.recommend.encoding_costs import guessed_from_profile
from pipelore.metalearn.recommend.evidence import evidence_for
from pipelore.metalearn.recommend.recommender import PipelineScores
from pipelore.metalearn.recommend.specialisation import CLEAR_CHANCE
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.pipelines.registry import SPECIAL_KINDS, active_steps, required_kinds
from pipelore.pipelines.spec import PipelineSpec

Obstacle = Literal["failure", "time", "latency", "weights"]


class SearchState:
    def __init__(
        self,
        plan: Plan,
        task_context: TaskContext,
        warm_start: WarmStart,
        time_budget: TimeBudget,
        encodings: Encodings,
    ) -> None:
        self.encodings = encodings
        self.plan, self.options, self.config = plan, plan.options, plan.options.config
        self.task_context, self.warm_start, self.time_budget = task_context, warm_start, time_budget
        self.started: dict[str, Candidate] = {}  # by pipeline id, in the order of their start
        self.outcomes = dict(warm_start.own)  # by pipeline id, those of earlier runs included
        self.revision = 0  # rises whenever a trial starts or finishes
        self.random = random.Random(f"{task_context.record.id} {self.options.seed}")
        self.column_kinds = set(task_context.record.features.values())
        self.forecast = Forecast(task_context, warm_start, plan.splits.protocol)
        tally = task_context.recommender.corrections()
        self.diagnoses = Diagnoses(task_context.record.problem, task_context.metric, tally)
        self.validator = Validator(
            plan.scored, plan.splits, self.seconds_of, self.options.criterion
        )
        latency = self.options.max_latency
        self.leaderboard = Leaderboard(
            plan.scored,
            plan.splits,
            self.options.single,
            seconds_for_pipelines(plan.task, latency) if latency else math.inf,
            self.validator.favourite,
            plan.blend,
            plan.refitted.weights if plan.refitted else None,
            SizePolicy.for_budget(plan.budget),
        )
        self.features = FeatureState(plan, task_context.feature_recommender(plan.task))
        self._scores: tuple[int, PipelineScores] | None = None

    def start(self, candidate: Candidate) -> None:
        """Record that `candidate` is being tried."""
        id = candidate.pipeline.id
        if not candidate.reason:
            evidence = evidence_for(self.task_context.recommender, self.pipeline_scores(), id)
            strongest = max(evidence, key=lambda each: each.weight, default=None)
            candidate = replace(candidate, evidence=strongest)
        self.started[id] = candidate
        self.diagnoses.expect(id, self.outcomes.values())
        self.revision += 1

    def withdraw(self, id: str) -> None:
        """Record that a pipeline is not being tried after all."""
        del self.started[id]
        self.revision += 1

    def finish(self, trial: Trial) -> Trial:
        """Record `trial`, and return it with its diagnosis, as the graph is to hold it."""
        id = trial.pipeline.id
        if trial.cut_from:
            reason = f"It is {trial.cut_from.id}, as far as that came in its time."
            self.start(Candidate(trial.pipeline, 0, reason))
        if id not in self.leaderboard.entries:
            if id not in self.outcomes or trial.outcome.supersedes(self.outcomes[id]):
                self.outcomes[id] = trial.outcome
            trial = self.diagnoses.review(trial, self.started[id])
            self.forecast.observe(trial)
            # Less weight on suspect labels belongs in the model only if it validates better.
            if trial.outcome.correction == LABEL_REPAIR and not trial.outcome.helped:
                self.leaderboard.exclude(id)
        self.features.observe(trial)
        self.leaderboard.add(trial)
        self.time_budget.observe(trial)
        self.time_budget.networks = len(
            {e.encoder.weights for e in self.encodings if e.is_complete}
        )
        self.revision += 1
        return trial

    def losses(self) -> dict[str, float]:
        """The validation loss of each pipeline that has one, by id."""
        return self.warm_start.losses(self.outcomes)

    def regrets(self) -> dict[str, float]:
        """The losses on a scale from 0 for the best to 1 for an ordinary pipeline."""
        losses = self.losses()
        regrets = np.nan_to_num(regrets_of(np.array(list(losses.values())), list(losses)))
        return dict(zip(losses, regrets.tolist(), strict=True))

    def feature_gain(self) -> float | None:
        """The mean share of the loss that derived features remove, over pairs of twins."""
        losses = self.losses()
        # An earlier run's outcome may have had other features, so only this search's count.
        entries = (each.trials[0] for each in self.leaderboard.entries.values())
        gains = [
            1 - trial.loss(self.plan.task.metric) / plain
            for trial in entries
            if trial.score(self.plan.task.metric) is not None
            and (plain := losses.get(trial.outcome.enriches or ""))
        ]
        return sum(gains) / len(gains) if gains else None

    def pipeline_scores(self) -> PipelineScores:
        """What the recommender expects of each pipeline, given the trials so far."""
        if self._scores is None or self._scores[0] != self.revision:
            scores = self.task_context.recommender.score(self.losses(), self.started)
            self._scores = self.revision, scores
        return self._scores[1]

    @property
    def must_go_on(self) -> bool:
        """Whether the user asked for a number of trials or the whole budget, however it is used."""
        return bool(self.options.trials or self.options.whole_budget)

    def outclasses_general_pipelines(self) -> bool:
        """Whether a specialised pipeline is running or done, and no general one should win."""
        ended = self.leaderboard.entries
        has_one = any(
            required_kinds(each.pipeline) and (id not in ended or ended[id].prediction is not None)
            for id, each in self.started.items()
        )
        return has_one and self.pipeline_scores().specialised_chance >= CLEAR_CHANCE

    def rests_on_text_or_pictures(self) -> bool:
        """Whether the table has no other columns, or they seem to be of no use."""
        return self.column_kinds <= SPECIAL_KINDS or self.outclasses_general_pipelines()

    def is_untried(self, id: str) -> bool:
        """Whether neither this search nor an earlier one on equal terms has tried the pipeline."""
        return id not in self.started and id not in self.warm_start.settled

    def is_new(self, pipeline: PipelineSpec) -> bool:
        """Whether it is untried, and differs from each trial in a step that acts on this table."""
        tried = (candidate.pipeline for candidate in self.started.values())
        alike = [each for each in tried if each.steps[-1] == pipeline.steps[-1]]
        kinds = self.column_kinds
        is_copy = any(active_steps(each, kinds) == active_steps(pipeline, kinds) for each in alike)
        return self.is_untried(pipeline.id) and not is_copy

    def fits_in(self, pipeline: PipelineSpec, seconds: float) -> bool:
        """Whether a trial of `pipeline` should take under so many CPU seconds.

        New encoders must be usable too, and the trial must fit in what they leave of that time.
        """
        if new := self.new_encodings(pipeline):
            if self.why_not_encode(new):
                return False
            if seconds < math.inf:
                seconds *= 1 - self._hoped_seconds(new) / self.time_budget.for_encoding
        return seconds == math.inf or self.forecast.seconds(pipeline) < seconds

    def encodings_in_use(self) -> set[Encoding]:
        """Those of the pipelines that have started, but for any that failed."""
        started = (self.encodings.of(each.pipeline) for each in self.started.values())
        return {each for own in started for each in own if not each.trouble}

    def new_encodings(self, pipeline: PipelineSpec) -> list[Encoding]:
        """Those that it needs and that are not in use. What the cache holds plays no part."""
        needed = self.encodings.of(pipeline)
        return needed and [each for each in needed if each not in self.encodings_in_use()]

    def why_not_encode(self, encodings: Sequence[Encoding]) -> Obstacle | None:
        """What keeps the search from taking up these encoders now, if anything does."""
        if any(each.trouble for each in encodings):
            return "failure"
        if self.plan.budget:
            # Where general pipelines may well win, they keep most of the time.
            share = self.config.encoding_share * self.pipeline_scores().specialised_chance ** 2
            if self._hoped_seconds(encodings) >= share * self.time_budget.for_encoding:
                return "time"
        if self.options.max_latency:
            profile = self.task_context.record.profile
            seconds = sum(guessed_from_profile(profile, 1, each.encoder) for each in encodings)
            if seconds / self.config.encoding_doubt > self.options.max_latency / 1_000:
                return "latency"
        return None if all(each.has_weights for each in encodings) else "weights"

    def _hoped_seconds(self, encodings: Sequence[Encoding]) -> float:
        """Their forecast. It has the benefit of the doubt until a chunk has measured the speed."""
        doubt = 1.0 if self.encodings.is_speed_known else self.config.encoding_doubt
        if not (seconds := self.encodings.seconds_left(encodings)):
            return 0.0
        return (
            seconds / doubt
            + self.config.seconds_to_load_an_encoder * self.time_budget.encoding_cores
        )

    def affordable(self, candidates: Iterable[Candidate], seconds: float) -> list[Candidate]:
        return [each for each in candidates if self.fits_in(each.pipeline, seconds)]

    def turn(self) -> Turn:
        """Where the next pipeline is to come from. Early in a search, all are recommended."""
        config, count = self.config, len(self.started)
        is_old = bool(self.plan.budget) and self.time_budget.elapsed > config.long_seconds
        if count < (config.fewest_trials_to_be_late if is_old else config.late_after):
            return "recommend"
        return config.late_turns[count % len(config.late_turns)]

    def is_every(self, period: int) -> bool:
        """Whether the next trial's number, counted from 1, is a multiple of `period`."""
        return (len(self.started) + 1) % period == 0

    def seconds_of(self, entry: Entry) -> float:
        """The CPU time of all its folds or, where no choice may depend on the clock, a guess."""
        if self.plan.budget:
            outcome = entry.trials[0].outcome
            return outcome.seconds * len(self.plan.splits.folds) / max(1, outcome.folds_finished)
        return self.forecast.before_any_trial(entry.pipeline)
