"""The first trial under a budget, which needs no recommendation and so can start at once."""

from pipelore.executor.plan import Plan
from pipelore.executor.search.candidate import AS_REFERENCE, Candidate
from pipelore.executor.search.warm_start import WarmStart
from pipelore.pipelines.catalog import EXTRA_TREES
from pipelore.pipelines.registry import algorithm_of
from pipelore.pipelines.text_catalog import TEXT_OPENING
from pipelore.tasks.sizing import is_mostly_text, share_of_one_fit
from pipelore.tasks.task import Task

_MANY_CLASSES, _SECONDS_PER_CLASS, _SHARE_FOR_THE_REFERENCE = 8, 0.3, 0.1
_FOR_MANY_CLASSES = Candidate(EXTRA_TREES, 1, "It is quick however many classes there are.")
_FOR_TEXT = Candidate(TEXT_OPENING, 1, "It is the quickest good model of a table of text.")


def opening(plan: Plan, warm_start: WarmStart) -> Candidate | None:
    """Return the trial that runs while the table is profiled and the graph is read."""
    options = plan.options
    if not plan.budget or options.pipelines or plan.pipelines:
        return None
    first = _FOR_TEXT if is_mostly_text(plan.task) else _for_any_table(plan.task, plan.budget)
    is_allowed = algorithm_of(first.pipeline) in options.restrictions.allowed_algorithms()
    return first if is_allowed and first.pipeline.id not in warm_start.settled else None


def _for_any_table(task: Task, budget: float) -> Candidate:
    # Boosting grows a tree for each class in every round, which takes time on the fewest rows too.
    classes = len(task.classes)
    share = share_of_one_fit(task, budget) + _SECONDS_PER_CLASS * classes / budget
    is_slow = classes >= _MANY_CLASSES and share > _SHARE_FOR_THE_REFERENCE
    return _FOR_MANY_CLASSES if is_slow else AS_REFERENCE
