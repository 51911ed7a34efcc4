"""The context of a target for which the budget has no time to fit the probes of a profile."""

from dataclasses import replace

from msgspec import structs

from pipelore.checks.inspection import inspect
from pipelore.checks.sample import Sample
from pipelore.metalearn.profiles.metafeatures import describe_table, describe_target
from pipelore.metalearn.profiles.patterns import fields_of, patterns_in
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import TaskContext, context_for_profile
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task import Task


def quick_context(
    other: TaskContext,
    cache: KnowledgeCache,
    task: Task,
    protocol: Protocol,
    restrictions: Restrictions,
    *,
    checks_data: bool = True,
) -> TaskContext:
    """As `context_for`, given that of an `other` target. The data checks are all made.

    The profile has only the sizes and the target's distribution. A later run adds the rest.
    """
    sample = Sample.of(task)
    findings = tuple(inspect(sample)) if checks_data else ()
    fields = describe_table(task) | describe_target(task) | fields_of(findings)
    profile = {name: round(float(value), 4) for name, value in fields.items()}
    record = structs.replace(
        other.record,
        id=task.id,
        name=task.name,
        target=task.target,
        problem=task.problem,
        rows=task.rows,
        profile=profile,
        profile_seconds=0.0,
        patterns=patterns_in(profile),
    )
    context = context_for_profile(
        cache, record, other.table, task.metric, protocol, restrictions, task.nameable
    )
    return replace(context, columns=task.columns, findings=findings, sample=sample)
