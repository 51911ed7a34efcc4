"""Share one budget among several targets.

1. Every target gets one quick trial, so that a run which is stopped has a model for each.
2. With enough time each target is searched in turn, and starts from the winners so far.
3. With less, only a few are searched, and their winners are fitted to the others in rounds.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from pipelore.checks.findings import Finding
from pipelore.errors import counted, listed
from pipelore.executor import run
from pipelore.executor.examining import examine
from pipelore.executor.plan import Plan
from pipelore.executor.result import Result
from pipelore.executor.run import NoModelError
from pipelore.executor.search.candidate import AS_REFERENCE
from pipelore.executor.search.loop import HeadStart, Search, SearchResult
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.targets.quick_profile import quick_context
from pipelore.executor.targets.rounds import BUSY_SHARE, collect, fit_winners, overdue_after
from pipelore.executor.targets.target import Target
from pipelore.executor.targets.winners import optimism, winners_for
from pipelore.executor.trials.recorder import Recorder
from pipelore.kg.outbox import Outbox
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import TaskContext, context_for
from pipelore.pipelines.catalog import QUICKEST, REFERENCE
from pipelore.pipelines.operators.models import extra_trees
from pipelore.pipelines.registry import SPECIAL_KINDS, algorithm_of
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.text_catalog import TEXT_OPENING
from pipelore.tasks.sizing import is_mostly_text

# About as quick as the last resort of a run, and better: with little time it is most of a model.
_SMALL_FOREST = PipelineSpec((*QUICKEST.steps[:-1], extra_trees(trees=50, leaf=2, columns=0.25)))
_QUICK = "It is quick, so that every target has a model early."
_NO_SEARCH = "The budget was too short for this target to have a search of its own."
# For each target's record, files and part of the report, which also explains words and pictures.
_SECONDS_TO_SAVE, _SECONDS_WITH_WORDS_OR_PICTURES = 0.04, 0.2


@dataclass
class TargetScheduler:
    """Call `begin` and then `finish`. Each target is then in `done` or `errors`, unless stopped."""

    targets: list[Target]
    outbox: Outbox
    started: float
    done: dict[Target, tuple[Result, Recorder | None]] = field(default_factory=dict)
    errors: dict[Target, NoModelError] = field(default_factory=dict)
    searched: list[SearchResult] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)
    closings: list[float] = field(default_factory=list)  # the seconds after each one's last trial

    def __post_init__(self) -> None:
        first = self.targets[0]
        self._plan, self._config = first.plan, first.plan.options.config
        self._pool, self._stop = first.context.pool, first.context.stop
        self._waiting = _most_informative_first(self.targets)
        is_special = any(each.kind in SPECIAL_KINDS for each in first.plan.task.columns)
        to_save = _SECONDS_WITH_WORDS_OR_PICTURES if is_special else _SECONDS_TO_SAVE
        budget = (first.plan.budget or math.inf) - to_save * len(self.targets)
        self._time = run.time_budget_for(first.plan, first.context.pool, self.started, budget)

    def begin(self, cache: KnowledgeCache, on_leak: Callable[[Finding], None] | None) -> None:
        """Make the quick trials, and meanwhile check and profile each target."""
        options, is_overdue = self._plan.options, self._time.is_over_for_the_first
        # It would take the only trial, or add a pipeline to those that the user named.
        is_wanted = not options.pipelines and options.trials != 1
        quick = self._opening()
        quick = _SMALL_FOREST if quick == REFERENCE and not options.trials else quick
        is_allowed = algorithm_of(quick) in options.restrictions.allowed_algorithms()
        for target in self._waiting if is_wanted and is_allowed else ():
            target.start(quick, _QUICK, is_overdue)
        context_of: Callable[..., TaskContext] = context_for
        for place, target in enumerate(self._waiting):
            target.examined = examine(target.plan, cache, on_leak, context_of)
            known = target.examined.task_context
            seconds = (known.record.profile_seconds or 0.0) * (len(self._waiting) - place)
            if self._stop.is_set() or seconds > self._config.share_for_profiles * self._time.left:
                context_of = partial(quick_context, known)
            if is_wanted and not is_allowed:
                cheapest = min(known.candidates, key=known.seconds.__getitem__)
                target.start(known.pipelines[cheapest], _QUICK, is_overdue)
        collect(self._waiting)

    def finish(self) -> None:
        """Search as many targets as the time allows, and build every target's model."""
        count = self._how_many_to_search()
        if count == len(self._waiting):
            self._try_the_opening_on_all()
            while self._waiting:
                self._search(self._left() / len(self._waiting))
            return
        action = "each got one quick pipeline"
        if count:
            names = listed([each.name for each in self._waiting[:count]])
            others = counted(len(self._waiting) - count, "other target")
            action = f"the run searched on {names} and tried the best pipelines on {others}"
            seconds = self._config.share_for_searched_targets * self._left() / count
            for _ in range(count):
                self._search(seconds)
        self.decisions.append(
            f"The budget is short for {len(self.targets)} targets, so {action}. With more time, "
            "each gets its own search."
        )
        self._fit_winners()
        while self._waiting:
            target = self._waiting[0]
            # The quickest is first, so a case has a model even if its time is short.
            tried = [each.pipeline for each in target.started.values()]
            plan = replace(target.plan, pipelines=tried, reason=_NO_SEARCH)
            self._conclude(plan, self._left() / len(self._waiting))

    def notices(self) -> list[str]:
        """Why some targets have no model."""
        left_out = "so the model predicts a constant there, and the score leaves that out"
        notices = [
            f"No pipeline finished for {target.name!r}, {left_out}. "
            + " ".join(str(error).split("\n", 1)[-1].split())
            for target, error in self.errors.items()
        ]
        if late := [e.name for e in self.targets if e not in self.done and e not in self.errors]:
            notices.append(
                f"The run was stopped before a trial of {listed(late)} ended, {left_out}."
            )
        return notices

    def _left(self) -> float:
        """The seconds for trials, once each waiting target has time to be blended and scored."""
        columns = len(self._plan.task.columns)
        guess = self._config.closing_seconds * (1 + columns / 500)
        closing = np.median([*self.closings[1:], guess])  # the first did the work that all share
        return self._time.left - float(closing) * len(self._waiting)

    def _how_many_to_search(self) -> int:
        """All targets if the time suffices or nearly so, or else a few that cover each problem."""
        options, config, count = self._plan.options, self._config, len(self._waiting)
        if not self._plan.budget or options.pipelines or options.own:
            return count
        opening = self._seconds(self._waiting[0], self._opening()) / self._pool.size
        needed = max(config.least_search_seconds, config.least_trials_of_a_search * opening)
        share, left = config.share_for_searched_targets, self._left()
        if share * left < opening:
            return 0
        kinds = len({each.plan.task.problem for each in self._waiting})
        few = max(kinds, int(share * left / needed))
        return count if left / count >= needed or few >= share * count else few

    def _opening(self) -> PipelineSpec:
        return TEXT_OPENING if is_mostly_text(self._plan.task) else REFERENCE

    def _seconds(self, target: Target, pipeline: PipelineSpec) -> float:
        return target.examined.task_context.seconds.get(pipeline.id, 0.0)

    def _try_the_opening_on_all(self) -> None:
        """Try the opening pipeline on all targets if it is cheap, in case the run is stopped."""
        options, opening = self._plan.options, self._opening()
        is_allowed = algorithm_of(opening) in options.restrictions.allowed_algorithms()
        seconds = sum(self._seconds(each, opening) for each in self._waiting) / self._pool.size
        if options.trials or options.pipelines or not is_allowed:
            return
        if seconds < self._config.cheap_share * self._left():
            is_overdue = overdue_after(2 * self._config.cheap_share * self._left())
            for target in self._waiting:
                if opening.id not in target.started:
                    target.start(opening, AS_REFERENCE.reason, is_overdue)
            collect(self._waiting)

    def _search(self, seconds: float) -> None:
        """Search the next target, after trying the best two of the winners so far."""
        target, began = self._waiting[0], time.monotonic()
        options, config = target.plan.options, self._config
        if not self.searched:
            seconds = max(seconds, self._seconds_for_an_encoder(target))
        most = 0 if options.pipelines else config.winners_tried_first
        most = min(most, options.trials // 2 - len(target.started)) if options.trials else most
        available = config.share_for_winners * seconds * self._pool.size
        for winner in winners_for(target, self.searched)[: max(0, most)]:
            if winner.pipeline.id not in target.started and winner.seconds < available:
                available -= winner.seconds
                target.start(winner.pipeline, winner.reason, overdue_after(seconds / 2))
        target.collect()
        if result := self._conclude(target.plan, seconds - (time.monotonic() - began)):
            self.searched.append(result.main)

    def _seconds_for_an_encoder(self, target: Target) -> float:
        """A search long enough for the cheapest encoder, as its vectors then serve all targets."""
        known, encodings = target.examined.task_context, target.context.encodings
        needs = (encodings.of(known.pipelines[id]) for id in known.candidates)
        costs = [encodings.seconds_left(own) for own in needs if own and own[0].has_weights]
        seconds = min(costs, default=0.0) / (
            self._pool.local.size * self._config.encoding_share * BUSY_SHARE
        )
        return seconds if seconds < self._config.most_for_the_first_target * self._left() else 0.0

    def _fit_winners(self) -> None:
        """Spend the time that the cases and the test rows leave on the targets without a search."""
        targets = self._waiting
        for_cases = np.mean([sum(each.examined.times.values()) for each in targets])
        for_predictions = self._time.for_predictions / max(1, len(self.done)) * len(targets)
        seconds = (self._left() - for_predictions) / (1 + float(for_cases))
        fit_winners(targets, self.searched, seconds)

    def _conclude(self, plan: Plan, seconds: float) -> Result | None:
        """Carry out `plan` for the next target, with so many seconds for further trials."""
        target, now = self._waiting.pop(0), time.monotonic()
        context, searched = target.context, tuple(self.searched)
        # A time budget keeps time for closing a whole run, and that has been kept already.
        kept = -TimeBudget(now, 0.0, self._pool.size, len(plan.task.columns)).left
        seconds = round(max(0.0, seconds) + kept, 1)
        time_budget = run.time_budget_for(plan, context.pool, now, seconds)
        time_budget.has_a_model = bool(target.leaderboard.ensemble())
        head_start = HeadStart(target.trials, target.features, partial(optimism, target, searched))
        search = Search(plan, context, time_budget, head_start)
        ends, earlier = now + seconds, next((each for each, _ in self.done.values()), None)
        try:
            result, recorder = run.carry_out(
                plan, context, search, time_budget, target.examined, self.outbox, ends, earlier
            )
        except NoModelError as error:
            self.errors[target] = error
            return None
        except KeyboardInterrupt:
            if not self._stop.is_set() or target.leaderboard.ensemble():
                raise  # a second signal, which asks to end at once
            return None
        searches = filter(None, [result.main, *result.cases.values()])
        entries = (entry for each in searches for entry in each.state.leaderboard.entries.values())
        self.closings.append(time.monotonic() - max(now, *(e.trials[-1].ended for e in entries)))
        self._time.networks = max(self._time.networks, time_budget.networks)
        self._time.for_predictions += time_budget.for_predictions
        self.done[target] = replace(result, borrowed=target.screening), recorder
        return result


def _most_informative_first(targets: Sequence[Target]) -> list[Target]:
    """Those first on which pipelines are told apart best, and each kind of problem early."""

    def evidence(target: Target) -> int:
        """The rows that differ from its commonest value."""
        y = target.plan.task.truth.y
        return len(y) - int(np.unique(y, return_counts=True)[1].max())

    seen, turns = Counter[str](), {}
    for target in sorted(targets, key=evidence, reverse=True):
        turns[target] = seen[target.plan.task.problem]
        seen[target.plan.task.problem] += 1
    return sorted(turns, key=turns.__getitem__)
