"""The first trial under a budget, which needs no recommendation and so can start at once."""

from dataclasses import replace

from pipelore.executor.plan import Plan
from pipelore.executor.search.candidate import AS_REFERENCE, Candidate
from pipelore.executor.search.warm_start import WarmStart
from pipelore.pipelines.catalog import EXTRA_TREES
from pipelore.pipelines.registry import algorithm_of
from pipelore.pipelines.text_catalog import NGRAM_BAYES, TEXT_OPENING
from pipelore.tasks.sizing import is_mostly_text, share_of_one_fit

_MANY_CLASSES, _SECONDS_PER_CLASS, _SHARE_FOR_THE_REFERENCE = 8, 0.3, 0.1
_FOR_MANY_CLASSES = Candidate(EXTRA_TREES, 1, "It is quick however many classes there are.")
_FOR_TEXT = Candidate(TEXT_OPENING, 1, "It is the quickest good model of a table of text.")


def opening(plan: Plan, warm_start: WarmStart) -> Candidate | None:
    """Return the trial that runs while the table is profiled and the graph is read."""
    options = plan.options
    if not plan.budget or options.pipelines or plan.pipelines:
        return None
    # Boosting grows a tree for each class in every round, which takes time on the fewest rows too.
    classes = len(plan.task.classes)
    share = share_of_one_fit(plan.task, plan.budget) + _SECONDS_PER_CLASS * classes / plan.budget
    is_slow = classes >= _MANY_CLASSES and share > _SHARE_FOR_THE_REFERENCE
    if is_mostly_text(plan.task):
        first = replace(_FOR_MANY_CLASSES, pipeline=NGRAM_BAYES) if is_slow else _FOR_TEXT
    else:
        first = _FOR_MANY_CLASSES if is_slow else AS_REFERENCE
    is_allowed = algorithm_of(first.pipeline) in options.restrictions.allowed_algorithms()
    return first if is_allowed and first.pipeline.id not in warm_start.settled else None
