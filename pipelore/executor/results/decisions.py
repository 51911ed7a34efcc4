"""What a run decided and why, in sentences for its record."""

from collections import defaultdict
from collections.abc import Iterator

from pipelore.errors import counted
from pipelore.executor.search.loop import SearchResult
from pipelore.executor.search.state import Obstacle, SearchState
from pipelore.features.screening import FEWEST_ROWS
from pipelore.metalearn.recommend.task_context import TaskContext

_NOUNS = {"text": "text", "image": "picture"}
_OBSTACLES = {
    "time": "the budget had no room for that. A larger one may have",
    "latency": "encoding a row would exceed --max-latency",
    "weights": "the weights are not on this machine",
    None: "other pipelines came first",
}


def decisions_of(result: SearchResult) -> Iterator[str]:
    plan, stopping, settled = (
        result.plan,
        result.scheduler.stopping,
        result.state.warm_start.settled,
    )
    if plan.test and not plan.case:
        yield plan.test.comparison.reason
    makes_a_blend = plan.refits and not plan.pipelines
    if makes_a_blend and (sentence := _on_derived_features(result)):
        yield sentence
    if makes_a_blend and not plan.options.pipelines and (sentence := _on_general_pipelines(result)):
        yield sentence
    yield from stopping.decisions
    if not makes_a_blend:
        return
    if settled and not plan.options.pipelines:
        known = f"The graph knows how {counted(len(settled), 'pipeline')} did on this task"
        if refitted := settled.keys() & result.state.started:
            yield f"{known}, so its winners were fitted again and the others skipped."
        else:
            yield f"{known}. None could be used again, so others were tried."
        if refitted and plan.splits.protocol.folds == 1:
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
    pipeline, warm_start = task_context.pipelines[first], main.state.warm_start
    if main.state.new_encodings(pipeline):
        cause = "its encoder was not used"
    elif first in warm_start.settled and first not in warm_start.winners(task_context.candidates):
        cause = "an earlier run tried it on this task, and it was not among the best"
    elif was_stopped or main.scheduler.stopping.has_met_the_goal:
        cause = "the run ended before its turn"
    elif plan.options.trials:
        cause = "the trials went to pipelines that had to come first"
    else:
        seconds = main.state.forecast.seconds(pipeline)
        cause = f"it would take about {seconds:.2g} s of CPU, and others promised more for the time"
    yield f"The first recommendation, {first}, was not tried: {cause}."


def on_encoders(main: SearchResult) -> Iterator[str]:
    """Which pretrained encoders were used and what came of it, and why the others were not."""
    state, gains = main.state, {each.encoder: each.gain for each in main.encodings}
    skipped: dict[Obstacle | None, list[str]] = defaultdict(list)
    for encoding in state.encodings:
        name, noun = encoding.encoder.name, _NOUNS[encoding.encoder.kind]
        work = f"{counted(encoding.values, noun)} with {name} in {encoding.seconds:.3g} s of CPU"
        if encoding.is_complete:
            done = (
                f"Encoded {work}" if encoding.values else f"The cache had every {noun} for {name}"
            )
            gain = round(gains.get(name) or 0.0, 3)
            effect = f"took {gain:.1%} off the loss" if gain > 0 else "gained nothing"
            yield f"{done}." if gains.get(name) is None else f"{done}, which {effect}."
        elif encoding.trouble:
            yield f"Encoding with {name} failed with {encoding.trouble}, so it was not used."
        elif encoding.has_begun:
            left = state.encodings.seconds_left([encoding])
            yield f"Stopped after encoding {work}. The rest would have taken {left:,.0f} s."
        elif (obstacle := state.why_not_encode([encoding])) == "time":
            left = state.encodings.seconds_left([encoding])
            skipped[obstacle].append(f"{name} (about {left:,.0f} s of CPU)")
        else:
            skipped[obstacle].append(name)
    for obstacle, names in skipped.items():
        yield f"Did not encode with {', '.join(names)}, as {_OBSTACLES[obstacle]}."


def _on_general_pipelines(result: SearchResult) -> str | None:
    state = result.state
    if result.plan.case or state.must_go_on or not state.outclasses_general_pipelines():
        return None
    return (
        f"The target depends on the {_text_or_pictures(state)}, so the time went to pipelines that "
        "are made for such columns. With --whole-budget the others would follow."
    )


def _text_or_pictures(state: SearchState) -> str:
    nouns = {"text": "text", "image": "pictures"}
    return " and ".join(noun for kind, noun in nouns.items() if kind in state.column_kinds)


def _on_derived_features(result: SearchResult) -> str | None:
    """How many candidates were screened and what came of it. It names no feature and no task."""
    options, features = result.plan.options, result.state.features
    screening, sets = features.screening, features.sets
    if screening is None:
        is_off = not options.features or options.restrictions.catalog_only or options.pipelines
        if is_off and not features.screened_by:
            return None
        return f"No derived features were screened, as {_why_none_was_screened(result)}."
    screened = (
        f"Screened {screening.screened:,} of {counted(screening.offered, 'candidate feature')}"
    )
    if sets is None:
        is_pruned = any(
            each.pipeline == features.screened_by and each.trials[0].outcome.status == "partial"
            for each in result.state.leaderboard.entries.values()
        )
        cause = "fell behind on its first fold" if is_pruned else "did not finish"
        return f"{screened}, but that trial {cause}, so the model uses none."
    if not (kept := len(sets.features)):
        return f"{screened}, and none helped."
    enriched = {entry: bag for entry, bag in result.files.items() if entry.pipeline.is_enriched}
    if not enriched:
        return f"{screened} and kept {kept}, but the model was no better for it, so it uses none."
    folds = max(len(bag) - bool(entry.refit) for entry, bag in enriched.items())
    used = len(sets.in_use(folds, has_refit=any(entry.refit for entry in enriched)))
    use = "which the model uses" if used == kept else f"of which the model uses {used}"
    gain = round(result.state.feature_gain() or 0.0, 3)
    effect = f"; they took {gain:.1%} off a pipeline's loss on average" if gain > 0 else ""
    return f"{screened} and kept {kept}, {use}{effect}."


def _why_none_was_screened(result: SearchResult) -> str:
    plan, features = result.plan, result.state.features
    if (rows := len(plan.splits.folds[-1].train)) < FEWEST_ROWS:
        return f"that needs {FEWEST_ROWS} training rows in a fold, and there are {rows}"
    if features.screened_by:
        return "no recipe suits these columns" if features.sets else "that trial did not finish"
    if result.state.rests_on_text_or_pictures():
        return f"the table has little to offer beside its {_text_or_pictures(result.state)}"
    if plan.options.trials and plan.options.trials <= plan.options.config.trials_per_round:
        return f"that begins with trial {plan.options.config.trials_per_round + 1}"
    if result.scheduler.stopping.has_met_the_goal:
        return "the goal was met before their turn"
    return "the run had no time for that"
