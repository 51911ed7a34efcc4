"""Say which case the rows to be predicted are of, and so which of a model's scores applies."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pipelore.errors import listed
from pipelore.executor.model import Model
from pipelore.tables.cases import USUAL, CaseScore
from pipelore.tables.metrics import METRICS


def case_notices(model: Model, features: pd.DataFrame) -> Iterator[str]:
    record, places = model.record, model.routes_of(features)
    scores = {each.case: each for each in record.scores}

    def expected(case: str) -> str:
        return _in_words(scores.get(case), METRICS[record.metric].label)

    told = [route.case for route in record.routes if route.can_tell]
    for place, count in zip(*np.unique(places, return_counts=True), strict=True) if told else ():
        rows = (
            "These are" if count == len(places) else f"{_share(count / len(places))} of these are"
        )
        if place >= 0:
            case = record.routes[place].case
            yield f"{rows} {case.in_words}: {expected(case.kind)}."
        else:
            yield f"{rows} rows {' and '.join(c.opposite for c in told)}: {expected(USUAL)}."
    for case in (route.case for route in record.routes if not route.can_tell):
        if case.kind == "without_leak":
            yield (
                f"The model rests on {listed(case.columns)}, which gave {record.target!r} away in "
                "training. Its score holds only if that is filled in the same way here. From a "
                f"model without it, {expected(case.kind)}."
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
