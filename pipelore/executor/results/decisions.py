"""What a run decided and why, in sentences for its record."""

from collections.abc import Iterator

from pipelore.errors import counted
from pipelore.executor.search.loop import SearchResult
from pipelore.metalearn.recommend.task_context import TaskContext


def decisions_of(result: SearchResult) -> Iterator[str]:
    plan, stopping, settled = (
        result.plan,
        result.scheduler.stopping,
        result.state.warm_start.settled,
    )
    yield from stopping.decisions
    if plan.pipelines or not plan.refits:
        return
    if settled and not plan.options.pipelines:
        yield (
            f"The graph knows how {counted(len(settled), 'pipeline')} did on this task, "
            "so its winners were fitted again and the others skipped."
        )
        if plan.splits.protocol.folds == 1:
            yield "They had won on the same held-out rows, so the score is a little optimistic."
    members = list(result.files)
    most = max((plan.task.rows if e.refit else e.rows_trained for e in members), default=0)
    if tried := plan.splits.protocol.trained:
        yield (
            f"Pipelines were compared after training on {tried:,} of the {plan.task.rows:,} rows"
            + (f", and the best then trained on up to {most:,}." if most > tried else ".")
        )
    if result.scheduler.refits.is_required and not all(each.refit for each in members):
        yield "The budget left no time to fit the whole model on all rows. A larger one would."
    if repeated := sum(bool(each.repeats) for each in members):
        yield f"Repeated {counted(repeated, 'pipeline')} of the blend on other folds."
    if plan.options.goal is not None and not stopping.has_met_the_goal:
        yield f"The run ended without having met the goal of {plan.options.goal:g}."


def on_the_first_recommendation(
    main: SearchResult, task_context: TaskContext, *, was_stopped: bool
) -> Iterator[str]:
    """Why the pipeline that `recommend` lists first was not tried, if it was not."""
    plan, first = main.plan, task_context.first_recommended
    if plan.options.pipelines or first in main.state.started:
        return
    if first in main.state.warm_start.settled:
        cause = "an earlier run tried it on this task, and it was not among the best"
    elif was_stopped or main.scheduler.stopping.has_met_the_goal:
        cause = "the run ended before its turn"
    elif plan.options.trials:
        cause = "the trials went to pipelines that had to come first"
    else:
        seconds = main.state.forecast.seconds(task_context.pipelines[first])
        cause = f"it would take about {seconds:.2g} s of CPU, and others promised more for the time"
    yield f"The first recommendation, {first}, was not tried: {cause}."
