"""Run the checks that need no trained model. Each is one function and one entry of `CHECKS`."""

from collections.abc import Callable, Iterable, Sequence

from pipelore.checks.contents import duplicates, identifiers, imbalance, missing
from pipelore.checks.drift import drift_over_time
from pipelore.checks.findings import Finding
from pipelore.checks.leaks import leaks
from pipelore.checks.sample import Sample

Check = Callable[[Sample, Sequence[Finding]], Iterable[Finding]]
"""Takes a sample of the task and the findings so far. It must be cheap enough for `recommend`."""

CHECKS: tuple[Check, ...] = (leaks, drift_over_time, duplicates, missing, imbalance, identifiers)
"""The most serious first, which is the order in which findings are shown."""


def inspect(sample: Sample) -> list[Finding]:
    """The findings of all `CHECKS`."""
    findings: list[Finding] = []
    for check in CHECKS:
        findings += check(sample, tuple(findings))
    return findings
