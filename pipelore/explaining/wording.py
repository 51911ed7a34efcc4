"""Gains and past tasks in words, the same on the command line and in a run's report."""

import math

from pipelore.metalearn.features.recommender import FeatureEvidence
from pipelore.metalearn.recommend.evidence import Evidence
from pipelore.metalearn.recommend.expected_gain import COVERAGE, ExpectedGain
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.pipelines.catalog import REFERENCE
from pipelore.tasks.metrics import METRICS, Metric

_MOST_PATTERNS, _MOST_WORDS = 2, 3


def what_a_gain_is(task_context: TaskContext) -> str:
    metric, default = task_context.metric, task_context.estimator(REFERENCE)
    assert default is not None
    loss = f"loss (1 - {metric.label})" if metric.higher_is_better else metric.label
    return (
        f"A gain is the share of the default's {loss} that a pipeline removes, and is within its "
        f"range {COVERAGE:.0%} of the time. The default is {default.brief}."
    )


def share(gain: float) -> str:
    return f"{gain:+,.0%}" if abs(gain) >= 0.0995 else f"{gain:+z.1%}"


def expected(gain: ExpectedGain, metric: Metric) -> str:
    """Such as "+7.1% (-1.0% to +14%), ROC AUC +0.019 (-0.003 to +0.036)"."""
    words = "{} ({} to {})".format(*map(share, (gain.share, *gain.share_range)))
    if gain.score_change is None or gain.score_change_range is None:
        return words
    changes = gain.score_change, *gain.score_change_range
    # All three get the decimals that give the largest two digits.
    decimals = max(0, 1 - math.floor(math.log10(max(map(abs, changes)) or 1)))
    spelt = (f"{each:+z,.{decimals}f}" for each in changes)
    return "{}, {} {} ({} to {})".format(words, metric.label, *spelt)


def name(past: Evidence | FeatureEvidence) -> str:
    return f"your {past.name}" if past.own else past.name


def rank(past: Evidence) -> str:
    endings = {} if past.rank % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{past.rank}{endings.get(past.rank % 10, 'th')} of {past.compared}"


def weight(past: Evidence) -> str:
    return "<1%" if 0 < past.weight < 0.005 else f"{past.weight:.0%}"


def remarks(past: Evidence, task_context: TaskContext) -> str:
    """What makes the task alike, and where its result came from unless that is the starter."""
    told = []
    if past.earlier_version:
        told.append("this table" if past.task == task_context.record.id else "an earlier version")
    elif past.shared_patterns and not past.own:
        told.append(f"also {', '.join(past.shared_patterns[:_MOST_PATTERNS])}")
    if past.shared_words and not past.earlier_version:
        told.append(f"shares the words {', '.join(past.shared_words[:_MOST_WORDS])}")
    if past.metric and past.metric != task_context.metric.name:
        told.append(f"by {METRICS[past.metric].label if past.metric in METRICS else past.metric}")
    if past.by_algorithm:
        told.append("the rank of its algorithm")
    if past.own or not past.measured:
        told.append(past.provenance)
    return "; ".join(told)
