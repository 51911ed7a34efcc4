"""Give the models of several labels the one threshold that is best for their micro F1."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from pipelore.executor.ensemble.pooled_f1 import Label, PooledF1, pooled_f1
from pipelore.executor.result import Result
from pipelore.executor.search.loop import SearchResult
from pipelore.executor.validation.operating_points import in_words
from pipelore.kg.run_details import Recipe
from pipelore.tasks.thresholds import factors_for_threshold


def with_one_threshold(results: Sequence[Result]) -> tuple[list[Result], PooledF1 | None]:
    """The results under that threshold, and their score on each one's cautious folds."""
    searches = (each.headline for each in results)
    pooled = pooled_f1(
        [
            Label(each.plan.scored, each.plan.splits, each.assessment.unseen.estimates)
            for each in searches
            if each.assessment
        ]
    )
    if pooled is None:
        return list(results), None
    return [_under(each, pooled.threshold) for each in results], pooled


def _under(result: Result, threshold: float) -> Result:
    factors = factors_for_threshold(threshold, result.plan.task.truth.positive)
    stored, record, model = tuple(factors.tolist()), result.record, result.model

    def changed(recipe: Recipe | None, search: SearchResult | None) -> Recipe | None:
        if not (recipe and search and search.assessment):
            return recipe
        ensemble, board = search.assessment.ensemble, search.state.leaderboard
        blend = ensemble.blend.at_threshold(threshold, board.truth, board.task.metric)
        applied = blend.apply(ensemble.predictions)
        score = board.task.metric.compute(board.truth, applied)  # which a rerun checks
        return structs.replace(
            recipe, class_factors=stored, single_class_factors=stored, score=score
        )

    cases = (
        structs.replace(e, recipe=changed(e.recipe, result.cases[e.case])) for e in record.cases
    )
    recipe = changed(record.recipe, result.main)
    # What was expected at the label's own threshold no longer holds.
    stale = set(in_words(record.operating_point) if record.operating_point else ())
    verdicts = tuple(each for each in record.verdicts if each not in stale)
    record = structs.replace(
        record, recipe=recipe, cases=tuple(cases), verdicts=verdicts, operating_point=None
    )
    routes = tuple(structs.replace(each, class_factors=stored) for each in model.record.routes)
    saved = structs.replace(model.record, class_factors=stored, routes=routes, operating_point=None)
    return replace(result, record=record, model=replace(model, record=saved))
