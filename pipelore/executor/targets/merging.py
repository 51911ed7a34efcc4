"""Merge the findings and sentences of several targets, so that each is said once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from pipelore.checks.findings import Finding
from pipelore.errors import listed


def merged_findings(by_target: Mapping[str, Iterable[Finding]]) -> list[Finding]:
    """Each finding once. Its message names the targets that it is about, unless those are all."""
    alike = defaultdict[str, dict[str, Finding]](dict)
    for target, findings in by_target.items():
        for each in findings:
            alike[str(each)][target] = each
    merged = []
    for own in alike.values():
        first = next(iter(own.values()))
        merged.append(replace(first, message=_about(list(own), len(by_target)) + first.message))
    return merged


def merged_sentences(by_target: Mapping[str, Iterable[str]]) -> list[str]:
    """As `merged_findings`, for notices and verdicts."""
    targets = defaultdict(list)
    for target, sentences in by_target.items():
        for each in dict.fromkeys(sentences):
            targets[each].append(target)
    return [_about(names, len(by_target)) + each for each, names in targets.items()]


def _about(targets: list[str], count: int) -> str:
    return "" if len(targets) == count else f"For {listed(targets)}: "
