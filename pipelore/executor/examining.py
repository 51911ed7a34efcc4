"""Check and profile a task before its search, and find the cases that need their own score."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipelore.checks.contents import REMOVE_COPIES
from pipelore.checks.dependence import Dependences, dependences, with_dependences
from pipelore.checks.findings import Finding
from pipelore.checks.sample import Sample
from pipelore.errors import going_on_without
from pipelore.executor.follow_up_plans import cases_of, time_for
from pipelore.executor.plan import Plan
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import TaskContext, context_for
from pipelore.tasks.cases import Case


class Examined(NamedTuple):
    """What is known of a task before its search."""

    task_context: TaskContext
    sample: Sample
    times: dict[Case, float]  # of each case's search, as a multiple of the main one's
    calendar: np.ndarray | None


def examine(
    plan: Plan,
    cache: KnowledgeCache,
    on_leak: Callable[[Finding], None] | None,
    context_of: Callable[..., TaskContext] = context_for,
) -> Examined:
    """Check and profile the table, and read what the graph knows of similar tasks."""
    task, options, checks = plan.task, plan.options, plan.options.config.checks_data
    protocol = plan.splits.protocol
    task_context = context_of(cache, task, protocol, options.restrictions, checks_data=checks)
    sample, related = task_context.sample or Sample.of(task), Dependences([])
    with going_on_without("the check for repeated entities and time order"):
        if checks and options.validation is None and not protocol.cv:
            related = dependences(sample)
        findings = with_dependences(sample, task_context.findings, related.found)
        if protocol.cv:  # the user's folds need not keep copies together
            findings = tuple(
                replace(each, action=REMOVE_COPIES) if each.kind == "duplicates" else each
                for each in findings
            )
        task_context = replace(task_context, findings=findings)
    for finding in task_context.findings:
        if on_leak and finding.kind == "leak":
            on_leak(finding)
    cases = cases_of(plan, related.found, task_context.findings)
    return Examined(task_context, sample, {e: time_for(plan, e) for e in cases}, related.calendar)
