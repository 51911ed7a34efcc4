"""How long a run expects a trial to take."""

import math
from collections import defaultdict
from collections.abc import Hashable
from statistics import NormalDist

from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.trials.trial import Trial
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.pipelines.registry import algorithm_of, required_kinds
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.protocol import Protocol

_LOG_ERROR = NormalDist(sigma=0.5)  # so 85% of trials end within a factor of two of their forecast
_LONGER_THAN_ITS_LIMIT = 1.5  # a guess at how long a killed fold would have run
_USUAL_FEATURES, _FIXED_COLUMNS = 20, 10  # a fit takes time as if it had so many more columns


class Forecast:
    """The graph's forecast, corrected by how much longer this run's trials have taken.

    Trials of the same algorithm count most.
    """

    def __init__(
        self, task_context: TaskContext, warm_start: WarmStart, protocol: Protocol
    ) -> None:
        self._recommender, self._protocol = task_context.recommender, protocol
        self._known = warm_start.own
        self._by_the_graph = dict(task_context.seconds)
        self._log_delays: dict[Hashable, list[float]] = defaultdict(list)
        self._usual_log_delay = 0.0
        self._widening = 1 + _USUAL_FEATURES / (_FIXED_COLUMNS + len(task_context.record.features))

    def seconds(self, pipeline: PipelineSpec) -> float:
        """Return the CPU seconds that all of its folds should take."""
        known = self._known.get(pipeline.id)
        if known and known.status == "complete":
            return known.seconds
        own = self._log_delays.get(_sort_of(pipeline), [])
        delay = math.exp((self._usual_log_delay + sum(own)) / (1 + len(own)))
        return max(self.before_any_trial(pipeline) * delay, 2 * known.seconds if known else 0)

    def chance_within(self, pipeline: PipelineSpec, seconds: float) -> float:
        return _LOG_ERROR.cdf(math.log(seconds / (self.seconds(pipeline) or math.ulp(1))))

    def observe(self, trial: Trial) -> None:
        if whole := self._whole_seconds(trial):
            delay = whole / self.before_any_trial(trial.cut_from or trial.pipeline)
            self._log_delays[_sort_of(trial.pipeline)].append(math.log(delay))
            logs = [each for own in self._log_delays.values() for each in own]
            self._usual_log_delay = sum(logs) / (1 + len(logs))

    def before_any_trial(self, pipeline: PipelineSpec) -> float:
        if pipeline.is_enriched:
            return self._widening * self.before_any_trial(pipeline.plain)
        if pipeline.id not in self._by_the_graph:
            [seconds] = self._recommender.guessed_seconds([pipeline], self._protocol)
            self._by_the_graph[pipeline.id] = float(seconds)
        return self._by_the_graph[pipeline.id]

    def _whole_seconds(self, trial: Trial) -> float | None:
        """What all of its folds would have taken, if the trial tells."""
        outcome, folds = trial.outcome, self._protocol.folds
        if outcome.status in ("complete", "partial") and not trial.cut_from:
            return outcome.seconds * folds / max(1, outcome.folds_finished)
        at_least = outcome.seconds * folds / min(folds, 1 + outcome.folds_finished)
        was_stopped = outcome.status == "timeout" or trial.cut_from
        is_informative = was_stopped and at_least > self.seconds(trial.cut_from or trial.pipeline)
        return _LONGER_THAN_ITS_LIMIT * at_least if is_informative else None


def _sort_of(pipeline: PipelineSpec) -> Hashable:
    """Pipelines of one sort are expected to be slow or quick together."""
    return algorithm_of(pipeline), required_kinds(pipeline)
