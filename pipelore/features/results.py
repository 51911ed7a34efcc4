"""What a screening measured, as plain data that holds no cell values."""

from msgspec import Struct


class ColumnProfile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    kind: str
    shape: dict[str, float]  # statistics of its values; one that is absent is zero
    concepts: dict[str, float]  # each with a weight from 0 to 1
    recipe: str | None = None  # if the column is itself derived, as a date's weekday is


class FeatureResult(Struct, frozen=True, array_like=True):
    """One screened feature. A graph holds many, so each is stored as a plain list."""

    recipe: str
    inputs: tuple[int, ...]  # places among its screening's columns
    setting: int
    label: int | None
    gain: float  # the share of a plain model's loss that it removes alone
    added_gain: float  # beside the features that were kept before it; 0 if it was not kept
    seconds: float  # of CPU, to compute and measure it
    kept: bool
    stands_for: float = 1.0  # screened features, as only a sample of the losers is stored
    correlation: float = 0.0  # the absolute rank correlation of its first two inputs
