"""Decide whether the submission has labels, values or probabilities, and the metric to run with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipelore.competitions.competition import CompetitionOptions, Form, Reasons, as_option
from pipelore.competitions.labels import find_positive, spellings_of
from pipelore.competitions.problems import Stated, TargetValues, in_words, scores_probabilities
from pipelore.competitions.submission import Output, find_class
from pipelore.competitions.targets import Targets
from pipelore.errors import PipeloreError, listed
from pipelore.tasks.metrics import METRICS, Problem

SUBMITTED: dict[str, Form] = {
    "labels": "labels",
    "probability": "probability",
    "classes": "classes",
}

_ASKS_FOR_A_PROBABILITY = re.compile(
    r"(?i)(?<!not )\b(?:predict|submit|estimate|give|output)(?:ed)? (?:the |a )?probabilit"
)
_WORDS: dict[Form, str] = {
    "labels": "labels",
    "values": "values",
    "probability": "one probability",
    "classes": "a probability for each class",
}
_STAND_INS: dict[Form, str] = {
    "labels": "accuracy",
    "values": "rmse",
    "probability": "roc_auc",
    "classes": "log_loss",
}


@dataclass(frozen=True)
class Forms:
    form: Form
    metric: str | None  # the stated one or its stand-in. With None, each target has its default.
    outputs: tuple[Output, ...]
    positive: str | None = None


class _Choice(NamedTuple):
    form: Form
    why: str
    is_doubt: bool = False


def decide_forms(
    targets: Targets,
    values: Sequence[TargetValues],
    problems: Sequence[Problem],
    stated: Stated,
    *,
    asked: Sequence[str],
    text: str,
    given: CompetitionOptions,
    reasons: Reasons,
) -> Forms:
    """`asked` are the sample's names for what is predicted, and `text` is the description."""
    if listing := _as_list(targets, values[0], problems[0]):
        output, stand_in, words, why = listing
        _explain_metric(stated, stated.metric or stand_in, reasons)
        reasons.add("submission", words, why)
        return Forms("labels", stated.metric or stand_in, (output,))
    lead = max(range(len(values)), key=lambda at: (problems[at] != "regression", values[at].count))
    has_room = bool(targets.classes) or (not asked and len(values) == 1)
    if given.submit:
        choice = _as_given(SUBMITTED[given.submit], problems[lead], targets, has_room)
    else:
        choice = _choose(values[lead], problems[lead], targets, stated, has_room, text)
    form, is_mixed = choice.form, 0 < problems.count("regression") < len(problems)
    metric = stated.guide or (None if is_mixed else _STAND_INS[form])
    _explain_metric(stated, metric, reasons)
    words = _WORDS[form] + " for each target" * (len(values) > 1)
    words = "1 for the predicted class" if targets.classes and form == "labels" else words
    reasons.add("submission", words, choice.why, is_doubt=choice.is_doubt)
    if form == "classes" or targets.classes:
        classes = targets.classes or values[0].classes
        return Forms(form, metric, _of_classes(values[0], classes, form, reasons))

    outputs, label = [], None
    matters = form == "probability" or METRICS[metric or "rmse"].sample_size == "positives"
    for target, problem, name in zip(values, problems, asked or targets.names, strict=True):
        label = None
        if problem == "binary":
            label, why, is_guess = find_positive(target, name, given.positive, text)
            if matters and (len(values) == 1 or is_guess):
                reasons.add("positive class", repr(label), why, is_doubt=is_guess)
        if problem == "regression":
            outputs.append(_of_values(target, metric))
        elif form == "probability" and label is not None:
            outputs.append(Output(target.name, "probability", label))
        else:
            outputs.append(Output(target.name, "label", None, spellings_of(target, label, text)))
    return Forms(form, metric, tuple(outputs), label if len(values) == 1 else None)


def _explain_metric(stated: Stated, used: str | None, reasons: Reasons) -> None:
    is_stand_in = used is None or used != stated.metric
    named = (used or "the default") + ", as a stand-in" * is_stand_in
    reasons.add("metric", named, stated.why, is_doubt=is_stand_in)


def _as_list(
    targets: Targets, target: TargetValues, problem: Problem
) -> tuple[Output, str, str, str] | None:
    """The output if each cell is to list several labels, a metric that suits it, what and why."""
    if targets.tags:
        output = Output(
            target.name, "tags", None, dict(zip(targets.names, targets.tags, strict=True))
        )
        return output, "f1", "a list of tags", "The training table lists them with spaces."
    if problem == "multiclass" and len(targets.names) == 1 and target.ranked > 1:
        spellings = {each: each for each in target.classes}
        output = Output(target.name, "ranking", None, spellings, length=target.ranked)
        words = f"the {target.ranked} likeliest classes"
        return output, "log_loss", words, f"The sample lists as many, as in {target.shown[0]!r}."
    return None


def _as_given(form: Form, problem: Problem, targets: Targets, has_room: bool) -> _Choice:
    if problem == "regression":
        raise PipeloreError("--submit is about classes, but the problem is regression.")
    if form == "classes" and not has_room:
        raise PipeloreError("--submit asks for a column for each class, which the sample lacks.")
    if form == "probability" and (problem != "binary" or targets.classes):
        raise PipeloreError("One probability needs two classes and one column. Change --submit.")
    return _Choice(form, as_option("submit"))


def _choose(
    target: TargetValues,
    problem: Problem,
    targets: Targets,
    stated: Stated,
    has_room: bool,
    text: str,
) -> _Choice:
    if problem == "regression":
        return _Choice("values", "The problem is regression.")
    metric, by_metric = stated.guide, f"{in_words(stated)} scores"
    if metric and not scores_probabilities(metric):
        if problem == "binary" and target.shows_fractions and not target.shows_labels:
            remedy = "For a probability, pass --submit probability."
            why = f"{by_metric} labels, though the sample has {target.shown[0]!r}. {remedy}"
            return _Choice("labels", why, is_doubt=True)
        is_recoded = problem == "binary" and len(target.shown) == 2
        if not (target.shows_labels or target.is_whole or is_recoded):
            why = f"{by_metric} labels. They go out as the training table spells them, though "
            return _Choice("labels", f"{why}the sample has {target.shown[0]!r}.", is_doubt=True)
        return _Choice("labels", f"{by_metric} labels.")
    if targets.classes:
        return _Choice("classes", "The sample has a place for each class.")
    if metric and (problem == "binary" or has_room):
        form: Form = "probability" if problem == "binary" else "classes"
        return _Choice(form, f"{by_metric} probabilities.")
    if metric:
        why = f"{by_metric} probabilities, but the sample has no column for each class."
        return _Choice("labels", f"{why} If it scores labels, pass --metric.", is_doubt=True)
    if problem == "binary" and target.shows_fractions:
        return _Choice("probability", f"The sample has {target.shown[0]!r} in the labels' place.")
    if problem == "multiclass":
        return _Choice("labels", "There is one column for more than two classes.")
    if len(target.shown) > 1 or any(each[-1].isalpha() for each in target.shown):
        return _Choice("labels", "The sample has labels.")
    if _ASKS_FOR_A_PROBABILITY.search(text):
        return _Choice("probability", "The description asks for one.")
    why = "Neither a metric nor the sample says whether labels or probabilities are scored."
    return _Choice("labels", f"{why} Pass --metric, or --submit probability.", is_doubt=True)


def _of_classes(
    target: TargetValues, classes: Sequence[str | None], form: Form, reasons: Reasons
) -> tuple[Output, ...]:
    named = [each for each in classes if each is not None]
    if lacking := [each for each in target.classes if find_class(each, named) is None]:
        why = "The sample has no place for them, so they are never predicted."
        reasons.add("left out", f"the classes {listed(lacking)}", why, is_doubt=True)
    if form == "classes":
        return tuple(Output(target.name, "probability", each) for each in classes)
    spellings = {each: each for each in target.classes}
    return tuple(Output(target.name, "indicator", each or "", spellings) for each in classes)


def _of_values(target: TargetValues, metric: str | None) -> Output:
    if target.numbers is None:  # the run says why this is no regression
        return Output(target.name, "value")
    low, high = target.numbers.min(), target.numbers.max()
    # Shares stay shares, and graders of amounts often refuse a negative one.
    bounds = (0 if low >= 0 else -np.inf, 1 if low >= 0 and high <= 1 else np.inf)
    # The best guess under an absolute error is a median, so rounding it costs nothing.
    rounds = metric in ("mae", "quadratic_kappa") and not target.shows_fractions
    return Output(target.name, "value", bounds=bounds, is_whole=rounds and target.is_whole)
