"""Score a saved model on new labelled rows, and compare that with what its run claimed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from pipelore.errors import PipeloreError
from pipelore.executor.targets.merging import merged_sentences
from pipelore.executor.validation.intervals import interval_of
from pipelore.executor.validation.jackknife import Jackknife
from pipelore.executor.validation.operating_points import operating_point
from pipelore.kg.records import RunRecord
from pipelore.monitoring.documents import ClaimedScore, MemberScore, ModelScore, Standing
from pipelore.monitoring.drift import drift_of, on_the_columns, on_the_flags, on_the_target
from pipelore.monitoring.labelled_rows import LabelCollector, LabelledRows
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, ModelSet
from pipelore.predictor.new_rows import RowReader
from pipelore.tasks.cases import USUAL
from pipelore.tasks.criterion import ChosenThreshold, Criterion
from pipelore.tasks.metric_spellings import choose_metric
from pipelore.tasks.metrics import DEFAULT_METRICS, METRICS, Metric
from pipelore.tasks.operating_point import OperatingPoint

_LEAST_SHARE_OF_A_CASE = 0.1
_TRAINING_ROWS = (
    "The model was trained on these rows, so their score says nothing of new ones. It is not "
    "compared with the claim, nor written to the graph."
)


class TargetScore(NamedTuple):
    run: RunRecord
    rows: LabelledRows
    document: ModelScore


def score_targets(
    model: AnyModel, runs: Sequence[RunRecord], reader: RowReader, metric: str | None = None
) -> list[TargetScore]:
    """Score each target that has a model, by `metric` or else by its run's."""
    models = model.trained if isinstance(model, ModelSet) else (model,)
    metrics = [_metric_of(each, metric) for each in models]
    collectors = list(map(LabelCollector, models))
    for chunk in reader.chunks():
        for collector in collectors:
            collector.add(chunk)
    shifts, by_id = reader.checker.shifts(), {run.id: run for run in runs}
    scored = []
    for each, collector, own in zip(models, collectors, metrics, strict=True):
        run, rows = by_id[each.record.run], collector.rows(own)
        scored.append(TargetScore(run, rows, _of_a_target(each, run, rows, shifts)))
    return scored


def as_one(
    scored: Sequence[TargetScore], notices: Sequence[str], *, is_several: bool
) -> ModelScore:
    """The document of the only target, or that of all together."""
    own = [each.document for each in scored]
    if not is_several:
        return replace(own[0], notices=[*notices, *own[0].notices])
    metrics, standings = {each.metric for each in own}, {each.standing for each in own}
    scores = [each.score for each in own if each.score is not None]
    has_a_mean = len(metrics) == 1 and len(scores) == len(own)
    # The mean of the ends errs on the wide side, as if all targets' errors went together.
    ends = [each.interval for each in own if each.interval]
    lows, highs = zip(*ends, strict=True) if has_a_mean and len(ends) == len(own) else ((), ())
    order: tuple[Standing, ...] = "worse", "unknown", "holds", "better"
    return ModelScore(
        target=None,
        metric=own[0].metric if len(metrics) == 1 else None,
        score=fmean(scores) if has_a_mean else None,
        interval=(fmean(lows), fmean(highs)) if lows else None,
        rows=max(each.rows for each in own),
        claim=None,
        standing=next(each for each in order if each in standings),
        verdicts=merged_sentences({str(each.target): each.verdicts for each in own}),
        notices=[*notices, *merged_sentences({str(each.target): each.notices for each in own})],
        targets=own,
    )


def _metric_of(model: Model, name: str | None) -> Metric:
    record = model.record
    if name is not None:
        return choose_metric(name, record.problem)  # type: ignore[arg-type]
    return DEFAULT_METRICS[record.problem] if record.scorer else METRICS[record.metric]


def _of_a_target(
    model: Model, run: RunRecord, rows: LabelledRows, shifts: Mapping[str, float]
) -> ModelScore:
    metric, applied = rows.metric, rows.applied
    loss = Jackknife(rows, rows.splits).estimate(applied)
    if math.isnan(loss.value) and not (run.setup and run.setup.targets):
        raise PipeloreError(
            f"These values of {rows.target!r} leave {metric.label} undefined. Give rows with more "
            "of its values, or choose another --metric."
        )
    ends, remark = interval_of(rows, rows.splits, applied, loss)
    score = None if math.isnan(loss.value) else metric.score_of(loss.value)
    lowest, highest = metric.bounds
    interval = ends and _ordered(*(min(max(metric.score_of(e), lowest), highest) for e in ends))
    claim = _claim(run, model, rows) if metric.name == run.metric else None
    standing: Standing = "unknown"
    if claim and score is not None and interval and not rows.are_training_rows:
        standing = _standing(metric, score, interval, claim)
    drift, point = drift_of(model, shifts), _at_its_threshold(model, run, rows)
    verdicts = [
        _TRAINING_ROWS if rows.are_training_rows else _on_the_claim(rows, claim, standing),
        *filter(None, [remark]),
        *on_the_columns(drift, standing),
        *on_the_flags(model, None if rows.are_training_rows else point),
        *on_the_target(model, rows),
    ]
    return ModelScore(
        target=rows.target,
        metric=metric.name,
        score=score,
        interval=interval,
        rows=rows.rows,
        claim=claim,
        standing=standing,
        verdicts=verdicts,
        drift=drift,
        operating_point=point,
        members=_members(model, run, rows),
        notices=rows.notices,
    )


def _ordered(first: float, second: float) -> tuple[float, float]:
    return float(min(first, second)), float(max(first, second))


def _claim(run: RunRecord, model: Model, rows: LabelledRows) -> ClaimedScore | None:
    """The worst score among the cases that these rows are of, or may be."""
    kinds = {kind for kind, share in rows.cases.items() if share >= _LEAST_SHARE_OF_A_CASE}
    kinds |= {each.case.kind for each in model.record.routes if not each.can_tell}
    claims = [
        ClaimedScore(score=each.score, interval=each.interval, case=each.case)
        for each in run.scores
        if each.case in kinds - {"without_leak"} and each.score is not None
    ]
    if claims or run.score is None:
        return max(claims, key=lambda each: rows.metric.loss(each.score), default=None)
    return ClaimedScore(score=run.score, interval=run.interval, case=USUAL)


def _standing(
    metric: Metric, score: float, interval: tuple[float, float], claim: ClaimedScore
) -> Standing:
    """Both scores are uncertain, so the margins that face each other are added in quadrature."""
    side = int(score < claim.score)  # the end of the new interval that faces the claim
    own = abs(interval[side] - score)
    theirs = abs(claim.interval[1 - side] - claim.score) if claim.interval else own
    if abs(score - claim.score) <= math.hypot(own, theirs):
        return "holds"
    return "worse" if metric.loss(score) > metric.loss(claim.score) else "better"


def _on_the_claim(rows: LabelledRows, claim: ClaimedScore | None, standing: Standing) -> str:
    if claim is None:
        return f"The model claims no {rows.metric.label}, so there is nothing to compare with."
    claimed = f"the {claim.score:.4g} that the model claims"
    return {
        "holds": f"The score holds: it is within chance of {claimed}.",
        "better": f"The score is clearly better than {claimed}.",
        "worse": f"The score is clearly worse than {claimed}. Train it on newer rows with "
        "`pipelore refit`.",
        "unknown": f"These rows are too few to compare the score with {claimed}.",
    }[standing]


def _at_its_threshold(model: Model, run: RunRecord, rows: LabelledRows) -> OperatingPoint | None:
    if (threshold := model.record.threshold) is None:
        return None
    positive = rows.truth.positive
    criterion = Criterion.recorded_in(run.setup.options) if run.setup else None
    confidence, flags = rows.estimates[:, positive], rows.class_numbers == positive
    point = operating_point(
        rows, rows.splits, confidence, flags, ChosenThreshold(threshold), criterion
    )
    if not (point and criterion):
        return point
    reached = (point.recall, criterion.min_recall), (point.precision, criterion.min_precision)
    is_met = all(not least or (share and share.value >= least) for share, least in reached)
    return replace(point, is_met=bool(is_met))


def _members(model: Model, run: RunRecord, rows: LabelledRows) -> list[MemberScore]:
    """Each is scored as the run's leaderboard scored it, so that the two compare."""
    recipes = {each.case.kind: each.recipe for each in run.cases} | {USUAL: run.recipe}
    recipe = recipes[rows.main_case]
    folds = {PipelineSpec(p.steps).id: p.folds[0].scores for p in (recipe.parts if recipe else ())}
    case, truth = None if rows.main_case == USUAL else rows.main_case, rows.truth
    members = []
    for each in (member for member in model.record.members if member.case == case):
        id = each.pipeline.id
        known = [e for e in folds.get(id, ()) if e is not None and rows.metric.name == run.metric]
        members.append(
            MemberScore(
                pipeline=id,
                description=each.description,
                weight=each.weight,
                score=rows.metric.score(
                    truth[rows.is_of_the_main_case], rows.members[id].astype(float)
                ),
                validated=fmean(known) if known else None,
            )
        )
    return members
