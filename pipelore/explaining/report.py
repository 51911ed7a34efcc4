"""A run as one page of HTML that loads nothing else."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pipelore.checks.findings import Finding
from pipelore.errors import going_on_without, listed
from pipelore.executor.result import Result
from pipelore.executor.results.run_record import python_only_part
from pipelore.executor.run_set import Results
from pipelore.explaining import charts, targets, wording
from pipelore.explaining.forecasts import forecasts_of
from pipelore.explaining.pictures import most_wrong
from pipelore.explaining.templates import template
from pipelore.explaining.words import telling_words
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.option_names import OptionNames
from pipelore.pipelines.catalog import REFERENCE
from pipelore.tasks.cases import Case
from pipelore.tasks.operating_point import some_thresholds
from pipelore.tasks.target import Label

_MOST_CLASSES, _MOST_SUSPECTS = 12, 5


class Confusion(NamedTuple):
    labels: list[str]
    counts: np.ndarray  # [true, predicted]


class Suspect(NamedTuple):
    row: int
    given: Label
    expected: str


def report_of(result: Result, *, has_code: bool, names: OptionNames | None = None) -> str:
    assert result.main.assessment is not None
    task = result.plan.task
    return template("report.html").render(
        _of_a_target(result) | _of_the_run([result], names),
        name=task.name,
        id=result.record.id,
        findings=result.findings,
        notices=task.notices,
        is_part=False,
        has_code=has_code,
        single=result.main.assessment.single.pipeline.id,
    )


def report_of_targets(results: Results, *, has_code: bool, names: OptionNames | None = None) -> str:
    """The scores and findings of all targets, and then each one's own report."""
    by_target, parts = results.by_target, {}
    shared = set.intersection(*({str(f) for f in each.findings} for each in by_target.values()))
    for target, result in by_target.items():
        with going_on_without(f"the report on {target!r}"):
            parts[target] = template("target.html").render(
                _of_a_target(result),
                findings=[each for each in result.findings if _is_own(each, shared)],
                notices=(),
                is_part=True,
                told=names.reword if names else str,
            )
    return template("report_of_targets.html").render(
        _of_the_run(list(by_target.values()), names),
        name=results.tasks.name,
        id=results.id,
        results=results,
        targets=targets,
        findings=[each for each in results.first.findings if not _is_own(each, shared)],
        notices=results.tasks.notices,
        has_code=has_code,
        single=None,
        parts=parts,
        listed=listed,
    )


def _is_own(finding: Finding, shared: set[str]) -> bool:
    """Whether it belongs in one target's part. Suspect labels are listed beside its estimates."""
    return finding.kind == "label_errors" or str(finding) not in shared


def _of_the_run(results: Sequence[Result], names: OptionNames | None) -> dict[str, Any]:
    """What the templates need to know of the run as a whole, given each target's result."""
    assessments = filter(None, (each.main.assessment for each in results))
    return {
        "run": results[0].record,
        "told": names.reword if names else str,
        "settings": _settings_of(results[0]),
        "has_validation_rows": results[0].plan.options.validation is not None,
        "test": results[0].plan.test,
        "python_only": next(filter(None, (python_only_part(e.record) for e in results)), None),
        "is_own": any(each.single.lead.own for each in assessments),
    }


def _settings_of(result: Result) -> dict[str, str]:
    """The options that were not left at their defaults."""
    options, task = result.plan.task.options, result.plan.task
    given = {name: getattr(options, name) for name in ("group", "time", "weight", "link", "cutoff")}
    given |= {"left out": options.drop, "kinds": [f"{n}={k}" for n, k in options.kinds.items()]}
    given |= result.plan.options.as_recorded()
    shown = {"metric": task.metric.label} | {name: each for name, each in given.items() if each}
    return {
        name.replace("_", " "): each if isinstance(each, str) else ", ".join(map(str, each))
        for name, each in shown.items()
    }


def _of_a_target(result: Result) -> dict[str, Any]:
    plan, unseen = result.headline.plan, result.assessment.unseen
    task, splits = plan.scored, plan.splits
    once = splits.distinct
    unseen = unseen._replace(estimates=unseen.estimates[once], applied=unseen.applied[once])
    truth = task.truth[rows := splits.validated[once]]
    errors: dict[str, Any] = {"confusion": None, "calibration": None, "residuals": None}
    if task.classes:
        predicted = np.asarray(result.assessment.class_numbers)[once]
        errors["confusion"] = _confusion(task.classes, truth.y, predicted)
        errors["calibration"] = charts.calibration(truth, unseen.estimates)
    else:
        errors["residuals"] = charts.residuals(truth, unseen.estimates)
    labels = [each for each in result.findings if each.kind == "label_errors"]
    texts = task.features[[column.name for column in task.columns if column.kind == "text"]]
    return dict(
        errors,
        result=result,
        run=result.record,
        task=result.plan.task,
        protocol=splits.protocol,
        validated=len(truth.y),
        trade_off=some_thresholds(result.record.operating_point),
        over_time=charts.over_time(result.leaderboard, task.metric),
        suspects=[suspect for each in labels for suspect in _suspects(each, result)],
        features=features_by_case(result),
        words=telling_words(texts.iloc[rows], unseen.estimates, task.classes),
        wrong_pictures=most_wrong(task, rows, unseen.estimates, unseen.applied),
        forecasts=forecasts_of(result.main.state),
        default=REFERENCE.id,
        wording=wording,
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
