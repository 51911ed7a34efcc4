"""A run as one page of HTML that loads nothing else."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pipelore.checks.findings import Finding
from pipelore.executor.results.run_record import python_only_part
from pipelore.executor.run import Result
from pipelore.explaining import charts, wording
from pipelore.explaining.forecasts import forecasts_of
from pipelore.explaining.pictures import most_wrong
from pipelore.explaining.templates import template
from pipelore.explaining.words import telling_words
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.pipelines.catalog import REFERENCE
from pipelore.tasks.cases import Case
from pipelore.tasks.target import Label

_MOST_CLASSES, _MOST_SUSPECTS = 12, 5


class Confusion(NamedTuple):
    labels: list[str]
    counts: np.ndarray  # [true, predicted]


class Suspect(NamedTuple):
    row: int
    given: Label
    expected: str


def report_of(result: Result, *, has_code: bool) -> str:
    plan, unseen = result.headline.plan, result.assessment.unseen
    task, splits = plan.scored, plan.splits
    once = splits.distinct
    unseen = unseen._replace(estimates=unseen.estimates[once], applied=unseen.applied[once])
    truth = task.truth[rows := splits.validated[once]]
    errors: dict[str, Any] = {"confusion": None, "calibration": None, "residuals": None}
    if task.classes:
        errors["confusion"] = _confusion(task.classes, truth.y, unseen.applied.argmax(axis=1))
        errors["calibration"] = charts.calibration(truth, unseen.estimates)
    else:
        errors["residuals"] = charts.residuals(truth, unseen.estimates)
    labels = [each for each in result.findings if each.kind == "label_errors"]
    texts = task.features[[column.name for column in task.columns if column.kind == "text"]]
    return template("report.html").render(
        result=result,
        run=result.record,
        task=result.plan.task,
        protocol=splits.protocol,
        validated=len(truth.y),
        over_time=charts.over_time(result.leaderboard, task.metric),
        suspects=[suspect for each in labels for suspect in _suspects(each, result)],
        features=features_by_case(result),
        words=telling_words(texts.iloc[rows], unseen.estimates, task.classes),
        wrong_pictures=most_wrong(task, rows, unseen.estimates, unseen.applied),
        forecasts=forecasts_of(result.main.state),
        default=REFERENCE.id,
        wording=wording,
        has_code=has_code,
        python_only=python_only_part(result.record),
        **errors,
    )


def features_by_case(result: Result) -> dict[Case | None, list[DerivedFeature]]:
    """The derived features of each blend that has any. None stands for the usual new rows."""
    cases: dict[str | None, Case] = {case.kind: case for case in result.cases}
    grouped: dict[Case | None, list[DerivedFeature]] = {}
    for each in result.features:
        grouped.setdefault(cases.get(each.case), []).append(each)
    return grouped


def _confusion(classes: tuple[Label, ...], true: np.ndarray, predicted: np.ndarray) -> Confusion:
    """The confusion matrix. Beyond the commonest classes, the others share a row and a column."""
    sizes = np.bincount(true, minlength=len(classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    labels = [str(classes[number]) for number in shown]
    labels += [f"{len(classes) - len(shown)} more"] * (len(classes) > len(shown))
    places = np.full(len(classes), len(shown))
    places[shown] = np.arange(len(shown))
    counts = np.zeros((len(labels), len(labels)), int)
    np.add.at(counts, (places[true], places[predicted]), 1)
    return Confusion(labels, counts)


def _suspects(finding: Finding, result: Result) -> Iterator[Suspect]:
    task, rows = result.plan.measured, result.plan.splits.validated
    assert result.main.assessment is not None
    estimates = result.main.assessment.unseen.estimates
    for number in finding.rows[:_MOST_SUSPECTS]:
        place = (task.row_numbers[rows] == number).argmax()
        given, estimate = task.truth.y[rows[place]], estimates[place]
        if task.classes:
            expected = f"{task.classes[estimate.argmax()]} ({estimate.max():.0%})"
            yield Suspect(number, task.classes[given], expected)
        else:
            yield Suspect(number, f"{given:,.7g}", f"{estimate:,.5g}")
