"""What a compact model is, and what was lost in making it."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Scores:
    """On labelled rows that neither the model nor the file has learned from."""

    rows: int
    model: float
    compact: float
    lost: float | None  # how much larger the file's loss is, as a share of the model's


@dataclass(frozen=True, kw_only=True)
class CompactTarget:
    target: str
    metric: str
    outputs: list[str]  # their names in the file
    rows_checked: int
    # The share of those rows with the model's label or, for numbers, the R² against its values.
    agreement: float
    mean_difference: float  # between the values, or between the probabilities of the model's label
    scores: Scores | None


@dataclass(frozen=True, kw_only=True)
class Compacted:
    file: str
    megabytes: float
    milliseconds: float  # for one row, on this machine
    inputs: dict[str, str]  # name -> "double" or "string"
    not_exported: list[str]  # the steps that the file lacks, each in a sentence
    targets: list[CompactTarget]
    notices: list[str]
