"""Patterns: named properties of a task, such as "wide", each a range of one profile field."""

from collections.abc import Iterable, Mapping
from math import inf, log, tanh
from typing import NamedTuple

from pipelore.checks.findings import Finding

FOUND = "found_"  # begins the name of a field that a data check sets, and only to 1
LEAKY = "leaky"


class Pattern(NamedTuple):
    name: str
    meaning: str
    field: str
    low: float = -inf
    high: float = inf


def _loss_ratio(ratio: float) -> float:
    """The value of a contrast between probes when the first's loss is `ratio` times the other's."""
    return tanh(3 * log(ratio))


PATTERNS = (
    Pattern("small", "under 500 rows", "log_rows", high=log(499.5)),
    Pattern("large", "10,000 rows or more", "log_rows", low=log(9_999.5)),
    Pattern("wide", "at most 10 rows for each column", "log_rows_per_column", high=log(10)),
    Pattern("many-columns", "50 columns or more", "log_columns", low=log(49.5)),
    Pattern(
        "imbalanced",
        "a class has under 30% of an even share",
        "log_rarest_class_share",
        high=log(0.3),
    ),
    Pattern("many-classes", "8 classes or more", "log_classes", low=log(7.5)),
    Pattern("many-missing", "5% of cells or more are missing", "missing_cells", low=0.05),
    Pattern(
        "mostly-categorical",
        "half the columns or more are categories",
        "share_categorical",
        low=0.5,
    ),
    Pattern(
        "high-cardinality", "a category has 50 levels or more", "log_most_levels", low=log(49.5)
    ),
    Pattern("has-text", "a column holds free text", "share_text", low=1e-4),
    Pattern("long-text", "a row has 500 characters of text", "log_text_length", low=log(501)),
    Pattern("telling-text", "words add much to the other columns", "probe_text_gain", low=0.05),
    Pattern("other-script", "most letters of the text are not Latin", "text_latin", high=0.5),
    Pattern("has-pictures", "a column holds pictures", "share_image", low=1e-4),
    Pattern("has-dates", "a column holds dates", "share_date", low=1e-4),
    Pattern("grouped", "rows come in groups", "is_grouped", low=1),
    Pattern("time-ordered", "validated on later rows", "is_ordered", low=1),
    Pattern("skewed-target", "the target has a long upper tail", "target_skew", low=1.2),
    Pattern("skewed-features", "numbers have long tails", "mean_log_skew", low=1.0),
    Pattern(
        "correlated-features", "many pairs of columns are correlated", "share_correlated", low=0.25
    ),
    Pattern(
        "mostly-linear",
        "a linear probe beats trees",
        "probe_linear_vs_trees",
        high=_loss_ratio(0.99),
    ),
    Pattern(
        "non-linear",
        "trees clearly beat a linear probe",
        "probe_linear_vs_trees",
        low=_loss_ratio(1.1),
    ),
    Pattern(
        "interactions", "trees clearly beat stumps", "probe_stumps_vs_trees", low=_loss_ratio(1.1)
    ),
    Pattern(
        "smooth",
        "a kernel probe clearly beats trees",
        "probe_kernel_vs_trees",
        high=_loss_ratio(0.93),
    ),
    Pattern("noisy", "trees barely beat a constant guess", "probe_trees", low=log(0.92)),
    Pattern(
        "easy", "trees have under 30% of a constant guess's loss", "probe_trees", high=log(0.3)
    ),
    Pattern(LEAKY, "a column gives the target away", "found_leak", low=1),
    Pattern("has-identifier", "a column names the rows", "found_identifier", low=1),
    Pattern("has-duplicates", "1% of the rows or more are copies", "found_duplicates", low=1),
    Pattern("informative-missing", "missing cells predict the target", "found_telling_gaps", low=1),
    Pattern("rare-classes", "a class has too few rows to learn", "found_rare_classes", low=1),
    Pattern("label-errors", "a run found suspect labels", "found_label_errors", low=1),
    Pattern("drifting", "columns or their effects change over time", "found_drift", low=1),
)


def fields_of(findings: Iterable[Finding]) -> dict[str, float]:
    """The profile fields that `findings` add. Missing rates and class balance have their own."""
    by_evidence = {
        "missing": ("explained", "telling_gaps"),
        "imbalance": ("rare_classes", "rare_classes"),
    }
    fields = {}
    for finding in findings:
        if "test_rows" in finding.evidence:  # about other rows than the task's
            continue
        evidence, name = by_evidence.get(finding.kind, (None, finding.kind))
        if evidence is None or evidence in finding.evidence:
            fields[FOUND + name] = 1.0
    return fields


def patterns_in(profile: Mapping[str, float]) -> tuple[str, ...]:
    return tuple(
        sorted(
            name
            for name, _, field, low, high in PATTERNS
            if field in profile and low <= profile[field] <= high
        )
    )
