"""A run's scores, one for each case of new rows, and which of them is the cautious one."""

import math
from collections.abc import Mapping

from pipelore.errors import listed
from pipelore.executor.search.loop import SearchResult
from pipelore.tasks.cases import USUAL, Case, CaseScore


def scores_of(
    main: SearchResult, cases: Mapping[Case, SearchResult | None]
) -> tuple[CaseScore, ...]:
    """None if the usual one is the only one."""
    usual = f"For rows {' and '.join(case.opposite for case in cases)}."
    scores = [_score(USUAL, (), main, usual)]
    for case, result in cases.items():
        applies = f"For {case.in_words}."
        if case.kind == "without_leak":
            applies = f"For a model without {listed(case.columns)}, if that is known too late."
        scores.append(_score(case.kind, case.columns, result, applies))
    return tuple(scores) if cases else ()


def cautious(main: SearchResult, cases: Mapping[Case, SearchResult | None]) -> SearchResult | None:
    """The search with the worst score of this model, or None if one of them has no score."""
    metric = main.plan.task.metric
    results = [*(each for case, each in cases.items() if case.kind != "without_leak"), main]

    def loss(result: SearchResult | None) -> float:
        if result is None or result.assessment is None:
            return math.inf
        score = result.assessment.score
        return -math.inf if score is None else metric.loss(score)

    worst = max(results, key=loss)
    return worst if worst and worst.assessment else None


def _score(
    case: str, columns: tuple[str, ...], result: SearchResult | None, applies: str
) -> CaseScore:
    assessment = result and result.assessment
    return CaseScore(
        case=case,
        columns=columns,
        score=assessment.score if assessment else None,
        interval=assessment.interval if assessment else None,
        applies=applies,
    )
