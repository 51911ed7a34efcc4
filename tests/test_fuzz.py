"""A quick share of `python -m benchmarks.fuzz`."""

import pytest

from benchmarks.fuzz.frame import Target, capped_verdicts, targets, verdict


@pytest.mark.parametrize("name", targets())
@pytest.mark.slow
def test_every_input_is_read_or_refused_with_a_message(name):
    verdicts = list(capped_verdicts(name, range(60)))
    assert [each for each in verdicts if each.result == "failed"] == []
    assert any(each.result == "read" for each in verdicts)


def test_any_other_error_is_a_failure():
    assert verdict(Target(lambda random: "x", int), 0).result == "failed"
