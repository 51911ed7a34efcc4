"""Read a description: its metric, its targets and its constraints, each with the reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipelore.descriptions.constraints import explainability, time_limits
from pipelore.descriptions.files import as_markdown
from pipelore.descriptions.metric import asked_metric
from pipelore.descriptions.sentences import Sentence, sentences_of
from pipelore.descriptions.targets import asked_targets, sample_header
from pipelore.descriptions.variants import AskedMetric
from pipelore.errors import PipeloreError, TooLargeError, listed

MOST_CHARACTERS = 200_000
CHOOSE_A_METRIC = "Choose one with --metric."


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """`reasons` has a sentence under the name of each field that is set, and under "unclear"."""

    budget: float | None = None  # seconds
    max_latency: float | None = None  # milliseconds
    explainable: bool = False
    reasons: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Description(Constraints):
    """What a text asks for. `reasons` always has a sentence on the metric."""

    asked: AskedMetric | None
    targets: tuple[str, ...]
    id: str | None  # the first column of the sample submission that the text shows

    @property
    def metric(self) -> str | None:
        """The metric as `--metric` takes it, or None if the text names none that we have."""
        if self.asked and self.asked.quantile not in (None, 0.5):
            return f"{self.asked.name}:{self.asked.quantile:g}"
        return self.asked.name if self.asked else None


def read_description(text: str, columns: Sequence[str] = ()) -> Description:
    """Read Markdown, text or HTML. The targets are among `columns`, if any are given."""
    text = plain_text(text)
    sentences, header = sentences_of(text), sample_header(text)
    asked, targets = asked_metric(sentences, columns), asked_targets(sentences, columns, header)
    constraints = _constraints(sentences)
    reasons = {"metric": _reason_for(asked), **constraints.reasons}
    if targets:
        subject = "The target is" if len(targets.names) == 1 else "The targets are"
        reasons["targets"] = f"{subject} {listed(targets.names)}, from {targets.source}."
    if header:
        reasons["id"] = f"The id is {header[0]!r}, from the sample submission in the text."
    return Description(
        asked=asked,
        targets=targets.names if targets else (),
        id=header[0] if header else None,
        budget=constraints.budget,
        max_latency=constraints.max_latency,
        explainable=constraints.explainable,
        reasons=reasons,
    )


def read_constraints(text: str) -> Constraints:
    """The part of `read_description` that is about the run."""
    return _constraints(sentences_of(plain_text(text)))


def shown_header(text: str) -> list[str]:
    """The columns of the sample submission that the text shows, unless it leaves some out."""
    header = sample_header(plain_text(text))
    return [] if any(".." in name or name.rstrip(".") == "etc" for name in header) else header


def subject_of(text: str) -> str:
    """The sentences that say what the task is about, without those on scoring and on rules."""
    sentences = sentences_of(plain_text(text))
    return " ".join(each.text for each in sentences if each.topic in ("", "task", "data"))


def plain_text(text: str) -> str:
    """The description without HTML. Anything but a text of a bearable length is refused."""
    if not isinstance(text, str):
        raise PipeloreError(f"--describe takes a text, not {type(text).__name__}.")
    if len(text) > MOST_CHARACTERS:
        raise TooLargeError(
            f"The description has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}."
        )
    return as_markdown(text)


def _constraints(sentences: Sequence[Sentence]) -> Constraints:
    limits = {each.kind: each for each in reversed([*time_limits(sentences)])}
    budget, latency, unclear = limits.get("budget"), limits.get("latency"), limits.get("unclear")
    milliseconds = round(latency.seconds * 1000, 6) if latency else None
    reasons = {}
    if budget:
        reasons["budget"] = f"The budget is {budget.seconds:,g} s, from {budget.sentence.quoted}."
    elif unclear:
        reasons["unclear"] = (
            f"{unclear.wording!r} seems to be about the data, so it does not limit the run. If it "
            "should, pass --budget."
        )
    if latency:
        reasons["max_latency"] = (
            f"Predicting a row may take {milliseconds:,g} ms, from {latency.sentence.quoted}."
        )
    if wish := explainability(sentences):
        reasons["explainable"] = f"The model must be explainable, from {wish.quoted}."
    return Constraints(
        budget=budget.seconds if budget else None,
        max_latency=milliseconds,
        explainable=wish is not None,
        reasons=reasons,
    )


def _reason_for(asked: AskedMetric | None) -> str:
    if asked is None:
        return f"The description names no metric that Pipelore knows. {CHOOSE_A_METRIC}"
    if asked.name is None:
        return (
            f"The description asks for {asked.wording!r}, a metric that Pipelore lacks. "
            f"{CHOOSE_A_METRIC}"
        )
    quantile = f" at the quantile {asked.quantile:g}" if asked.quantile else ""
    return (
        f"The metric is {asked.name}{quantile}, from {asked.sentence.quoted}. {asked.note}".strip()
    )
