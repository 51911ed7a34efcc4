"""What an ingestion reports of each notebook or script. Fields are only ever added."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class PipelineInCode:
    place: str
    description: str
    pipeline: str | None  # its id, or None if it cannot run here
    reason: str | None  # why not


@dataclass(frozen=True, kw_only=True)
class FeatureInCode:
    place: str
    column: str  # as the code names it
    name: str  # of the feature that stands for it
    recipe: str
    columns: list[str]
    gain: float | None = None  # if it was measured, the share of a plain model's loss it removes
    helped: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Skipped:
    place: str
    message: str


@dataclass(frozen=True, kw_only=True)
class CodeContents:
    file: str
    target: str | None = None
    metric: str | None = None
    splitter: str | None = None
    group: str | None = None  # the columns by which the splitter goes
    time: str | None = None
    pipelines: list[PipelineInCode] = field(default_factory=list)
    features: list[FeatureInCode] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
