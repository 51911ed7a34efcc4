"""Notices of whether new rows are new entities or later rows, and so which score applies."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pipelore.errors import listed
from pipelore.predictor.model import Model
from pipelore.tasks.cases import USUAL, CaseScore


def case_notices(model: Model, features: pd.DataFrame) -> Iterator[str]:
    told = (route for route in model.record.routes if route.can_tell)
    return notices_of_matches(model, [route.matches(features) for route in told])


def notices_of_matches(model: Model, matches: Sequence[np.ndarray]) -> Iterator[str]:
    """`matches` has a mask of the rows for each route that can tell its own."""
    record, metric = model.record, model.record.judged_by
    scores = {each.case: each for each in record.scores}

    def expected(case: str) -> str:
        return _in_words(scores.get(case), metric.label)

    def loss(case: str) -> float:
        score = scores[case].score
        return np.inf if score is None else -score if metric.higher_is_better else score

    told = [route for route in record.routes if route.can_tell]
    kinds = Counter(zip(*(each.tolist() for each in matches), strict=True))
    for is_of, count in sorted(kinds.items()):
        share = count / kinds.total()
        rows = "These are" if share == 1 else f"{_share(share)} of these are"
        cases = [route.case for route, is_its in zip(told, is_of, strict=True) if is_its]
        if not cases:
            yield f"{rows} rows {' and '.join(r.case.opposite for r in told)}: {expected(USUAL)}."
        elif len(cases) == 1:
            yield f"{rows} {cases[0].in_words}: {expected(cases[0].kind)}."
        else:
            both = " and ".join(case.in_words.removeprefix("rows ") for case in cases)
            worst = max((case.kind for case in cases), key=loss)
            yield f"{rows} rows {both}. Going by the worse of those cases, {expected(worst)}."
    for case in (route.case for route in record.routes if not route.can_tell):
        if case.kind == "without_leak":
            # Its score comes from the usual folds, which flatter the other cases.
            usual = " and ".join(r.case.opposite for r in record.routes if r.case != case)
            yield (
                f"The model rests on {listed(case.columns)}, which gave {record.target!r} away in "
                "training. Its score holds only if that is filled in the same way here. From a "
                f"model without it, {expected(case.kind)}{f' for rows {usual}' if usual else ''}."
            )
        else:
            yield (
                f"The model's columns do not show whether these are {case.in_words}. If so, "
                f"{expected(case.kind)}; if not, {expected(USUAL)}."
            )


def _in_words(known: CaseScore | None, metric: str) -> str:
    if known is None or known.score is None:
        return "their score was not measured"
    span = " (95%: {:.4g} to {:.4g})".format(*known.interval) if known.interval else ""
    return f"expect {metric} {known.score:.4g}{span}"


def _share(share: float) -> str:
    return "Under 1%" if share < 0.01 else "Over 99%" if share > 0.99 else f"{share:.0%}"
