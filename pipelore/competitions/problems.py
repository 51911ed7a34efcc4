"""Decide whether the targets are classes or numbers, and which stated metric applies to them."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from pipelore.competitions.cells import Cells, text_of
from pipelore.competitions.competition import CompetitionOptions, ObstacleError, Reasons, as_option
from pipelore.competitions.refusals import refuse_many_classes
from pipelore.competitions.submission import find_class
from pipelore.competitions.targets import classes_of
from pipelore.descriptions.reading import Description
from pipelore.tables.inference.kinds import decide_columns
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.roles import is_named_like_key, words_of
from pipelore.tasks.described import metric_for
from pipelore.tasks.judged_target import objection
from pipelore.tasks.metric_spellings import choose_metric
from pipelore.tasks.metrics import METRICS, Problem
from pipelore.tasks.target import MOST_CLASSES

_FEW_LEVELS = 10  # as many whole numbers are classes for `pipelore run`
_FRACTION = re.compile(r"-?\d*[.,]\d+(?:e-?\d+)?|-?\de-\d+")
# For a metric that we lack, by the words of its name. Each of ours here takes any labels.
_NEAREST = (
    ("mae", r"absolute|mape|wape|mase|mdape|mae\b|medae"),
    ("rmse", r"squared|rms[edlps]|mse\b|huber|(?:tweedie|gamma) deviance|explained variance"),
    ("roc_auc", r"auc\b|\broc\b|area under"),
    ("log_loss", r"log\w*[- ]?loss|entropy|brier|probabilistic"),
    ("accuracy", r"weighted.*\bf[- ]?(?:1|score|measure)|accuracy"),
    ("mcc", r"cohen|youden|g.mean"),
    ("f1", r"\bf[- ]?(?:beta|\d|score|measure)"),
)


class TargetValues:
    """A target's values as a run will parse them, and what the sample shows in their place."""

    def __init__(self, name: str, train: Cells, shown: pd.Series | None, kind: str | None) -> None:
        conventions = Conventions(train.frame, train.delimiter)
        [decision] = decide_columns(train.frame[[name]], {name: kind} if kind else {}, conventions)
        values = pd.Series(decision.values)
        self.name, self.count = name, int(values.nunique())
        if not self.count:
            raise ObstacleError(f"No training row has {name!r}. Name the labels with --labels.")
        self.cells = train.frame[name][values.notna().to_numpy()]
        numbers = pd.to_numeric(values.dropna().astype(object), errors="coerce").astype(float)
        is_number = numbers.notna().all() and text_of(self.cells[:100]).str.contains(r"\d").all()
        self.numbers = numbers.to_numpy() if is_number and values.dtype.kind != "M" else None
        distinct = [] if shown is None else text_of(shown).dropna().unique()
        self.shown: list[str] = list(distinct[: MOST_CLASSES + 1])

    @cached_property
    def classes(self) -> list[str]:
        return classes_of(self.cells) or []

    @cached_property
    def shows_labels(self) -> bool:
        return all(find_class(each, self.classes) is not None for each in self.shown)

    @cached_property
    def shows_fractions(self) -> bool:
        """Whether the sample has a number such as 0.5, or writes 0.0 where the labels have 0."""
        return any(_FRACTION.fullmatch(each) and each not in self.classes for each in self.shown)

    @cached_property
    def ranked(self) -> int:
        """How many classes each of the sample's cells lists, as for a precision at 3, or else 1."""
        lists = [each.split() for each in self.shown]
        are_classes = all(set(each) <= set(self.classes) for each in lists)
        return max(map(len, lists)) if are_classes and not self.shows_labels else 1

    @cached_property
    def is_whole(self) -> bool:
        return self.numbers is not None and not (self.numbers % 1).any()

    @property
    def may_be_classes(self) -> bool:
        most = MOST_CLASSES if self.is_whole else _FEW_LEVELS
        return self.numbers is None or self.count <= most

    @property
    def looks_like_classes(self) -> bool:
        if self.numbers is None or self.count <= 2:
            return True
        is_few = self.count <= _FEW_LEVELS or self.is_named_as_codes
        return self.is_whole and (self.ranked > 1 or (is_few and not self.shows_fractions))

    @property
    def is_named_as_codes(self) -> bool:
        return is_named_like_key(self.name) or words_of(self.name)[-1:] in (["class"], ["category"])

    @property
    def as_classes(self) -> Problem:
        return "binary" if self.count <= 2 else "multiclass"


class Stated(NamedTuple):
    """The metric of the user or the description, or None if neither gives one that applies."""

    metric: str | None
    why: str
    stand_in: str | None = None  # for one that we lack, or that cannot score these labels

    @property
    def guide(self) -> str | None:
        """The metric that says what to predict, and that the run uses."""
        return self.stand_in or self.metric


def decide_problems(
    targets: Sequence[TargetValues],
    given: CompetitionOptions,
    description: Description | None,
    reasons: Reasons,
    *,
    names_classes: bool,
) -> tuple[list[Problem], Stated]:
    """Each target's problem, and the metric. `names_classes` says that the sample lists them."""

    def stated_for(problem: Problem) -> Stated:
        if given.metric:
            applies = problem in METRICS[given.metric].problems
            return Stated(given.metric if applies else None, as_option("metric"))
        if description is None:
            return Stated(None, "There is no description. Name the metric with --metric.")
        metric, why = metric_for(description, problem, len(targets))
        if metric and problem == "regression" and (fault := _objection(metric, targets)):
            return Stated(metric, f"{why} {fault}", "mae" if metric == "mape" else "rmse")
        return Stated(metric, why, None if metric else _nearest(description, problem))

    hardest = max(target.as_classes for target in targets)
    may_be_values = all(target.numbers is not None for target in targets)
    of_classes, of_values = stated_for(hardest).guide, stated_for("regression").guide
    # One number for each row is no set of probabilities. Gini ranks amounts too.
    lacks_room = hardest == "multiclass" and may_be_values and any(t.shown for t in targets)
    if not given.metric and of_classes and lacks_room and scores_probabilities(of_classes):
        of_classes = of_classes if all(target.looks_like_classes for target in targets) else None

    is_values: bool | None  # None leaves it to each target
    is_doubt = False
    if given.problem:
        is_values, why = given.problem == "regression", as_option("problem")
    elif names_classes or given.submit:
        is_values, why = False, "The submission is to have classes or their probabilities."
    elif of_classes and all(target.may_be_classes for target in targets):
        is_values, why = False, f"{in_words(stated_for(hardest))} scores classes."
    elif of_values and may_be_values:
        is_values, why = True, f"{in_words(stated_for('regression'))} scores numbers."
    else:
        are_classes = all(target.looks_like_classes for target in targets)
        is_values = False if are_classes else may_be_values or None
        count = max(target.count for target in targets)
        why = f"There are {count:,} different {'numbers' if may_be_values else 'values'}."
        is_doubt = may_be_values and count > 2 and all(t.may_be_classes for t in targets)
        why += " They may be classes or amounts, so pass --problem or --metric." * is_doubt

    problems: list[Problem] = [
        "regression"
        if is_values or (is_values is None and not target.looks_like_classes)
        else target.as_classes
        for target in targets
    ]
    # Codes of a thousand classes are numbers too, but a regression on them means nothing.
    wants_labels = bool(of_classes and not of_values and not scores_probabilities(of_classes))
    for target, problem in zip(targets, problems, strict=True):
        if problem != "regression" or (wants_labels and target.is_whole and not given.problem):
            refuse_many_classes(target.name, target.cells)
    kinds = list(dict.fromkeys(problems))
    reasons.add("problem", " and ".join(kinds), why, is_doubt=is_doubt)
    if given.metric and len(kinds) == 1:
        choose_metric(given.metric, kinds[0])  # which says where it does not apply
    stated = min(map(stated_for, kinds), key=lambda each: (bool(each.metric), bool(each.guide)))
    return problems, stated._replace(metric=given.metric or stated.metric)


def in_words(stated: Stated) -> str:
    """The metric as the subject of a sentence."""
    if stated.metric is None:
        return "The described metric"
    return f"The metric, {METRICS[stated.metric].label},"


def _objection(metric: str, targets: Sequence[TargetValues]) -> str | None:
    """Why the metric cannot score these amounts, as MAPE cannot score a 0."""
    faults = (
        objection(METRICS[metric], each.cells, each.numbers, "regression")
        for each in targets
        if each.numbers is not None
    )
    return next(filter(None, faults), None)


def _nearest(description: Description, problem: Problem) -> str | None:
    if description.asked is None or description.metric:
        return None
    wording = description.asked.wording
    name = next((name for name, words in _NEAREST if re.search(words, wording, re.I)), None)
    return name if name and problem in METRICS[name].problems else None


def scores_probabilities(metric: str) -> bool:
    """Whether a metric of classes reads their probabilities, and not the predicted labels."""
    return METRICS[metric].ranks_rows or METRICS[metric].needs_calibration
