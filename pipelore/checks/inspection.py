"""Every check that needs no trained model. They are cheap enough for `recommend`."""

from pipelore.checks import contents
from pipelore.checks.drift import drift_over_time
from pipelore.checks.findings import Finding
from pipelore.checks.leaks import leaks
from pipelore.checks.sample import Sample


def inspect(sample: Sample) -> list[Finding]:
    """The gravest first."""
    task, leaking = sample.task, list(leaks(sample))
    return [
        *leaking,
        *drift_over_time(sample),
        *contents.duplicates(task),
        *contents.missing(sample, {name for each in leaking for name in each.columns}),
        *contents.imbalance(task),
        *contents.identifiers(task),
    ]
