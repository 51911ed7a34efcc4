"""What each pretrained encoder cost and gained on a task, as the graph stores it."""

from collections.abc import Iterable, Sequence

import numpy as np

from pipelore.executor.ensemble.blend import fit_blend
from pipelore.executor.trials.encoding import Encodings
from pipelore.executor.trials.trial import Trial
from pipelore.kg.records import EncodingRecord
from pipelore.tasks.metrics import Metric
from pipelore.tasks.truth import Truth

_BEST_BLENDED = 3


def encoding_records(
    encodings: Encodings, trials: Iterable[Trial], truth: Truth, metric: Metric
) -> list[EncodingRecord]:
    """One for each encoding that has begun. `truth` is of the rows that `trials` validated.

    Its gain is the share of the loss that its best trials take off a blend of the best trials that
    have no encoder.
    """
    if not (begun := [each for each in encodings if each.has_begun]):
        return []
    ranked = sorted((t for t in trials if t.prediction is not None), key=lambda t: t.loss(metric))
    without = [each for each in ranked if not encodings.of(each.pipeline)][:_BEST_BLENDED]
    before, records = _blended_loss(without, truth, metric), []
    for encoding in begun:
        own = [each for each in ranked if encoding in encodings.of(each.pipeline)][:_BEST_BLENDED]
        after = _blended_loss([*without, *own], truth, metric) if own else None
        records.append(
            EncodingRecord(
                encoder=encoding.encoder.name,
                values=encoding.values,
                seconds=round(encoding.seconds, 3),
                gain=round(1 - after / before, 4) if before and after is not None else None,
            )
        )
    return records


def _blended_loss(trials: Sequence[Trial], truth: Truth, metric: Metric) -> float | None:
    if not trials:
        return None
    predictions = np.array([each.prediction for each in trials])
    score = metric.compute(truth, fit_blend(predictions, truth, metric).apply(predictions))
    return None if score is None else float(metric.loss(score))
