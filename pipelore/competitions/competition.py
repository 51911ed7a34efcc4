"""The user's choices about a competition's folder, and what was read from it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from pipelore.competitions.submission import SubmissionFormat
from pipelore.descriptions.reading import Description
from pipelore.errors import PipeloreError
from pipelore.tasks.metrics import Problem
from pipelore.tasks.target import Label
from pipelore.tasks.task import TaskOptions

NONE = "none"  # as the description or the related tables: use none

Form = Literal["labels", "values", "probability", "classes"]
FileName: TypeAlias = str | os.PathLike[str]
"""A name within the folder or the zip, or else a path."""


@dataclass(frozen=True, kw_only=True)
class CompetitionOptions:
    """What overrules the reading. Each field is the command-line option of that name."""

    target: Sequence[str] = ()
    id: Sequence[str] = ()
    metric: str | None = None
    problem: str | None = None
    positive: Label | None = None
    submit: str | None = None
    train: FileName | None = None
    test: FileName | None = None
    sample: FileName | None = None
    labels: FileName | None = None
    description: FileName | None = None
    related: Sequence[FileName] = ()
    link: Sequence[str] = ()
    cutoff: Sequence[str] = ()
    drop: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    encoding: str | None = None


class Reason(NamedTuple):
    """One point of the reading, such as the target, with what was decided and why."""

    point: str
    value: str
    why: str
    is_doubt: bool = False
    """Whether it is a guess or a loss that the user should look at. `why` then names the remedy."""


class Reasons(list[Reason]):
    def add(self, point: str, value: str, why: str, *, is_doubt: bool = False) -> None:
        self.append(Reason(point, value, why, is_doubt))


class ObstacleError(PipeloreError):
    """The files do not settle a point, or pose a kind of task that cannot be solved."""


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """What a run needs. The tables lie in the workspace."""

    train: Path
    test: Path
    options: TaskOptions
    submission: SubmissionFormat


@dataclass(frozen=True, kw_only=True)
class Competition:
    """The reading of a folder, as far as it went."""

    name: str
    id: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    """As the files have them. A run gets one-hot columns as one target, and tags as several."""
    problem: Problem | None = None
    metric: str | None = None
    """The user's or the description's. Without one, `prepared.options` has a stand-in."""
    form: Form | None = None
    description: Description | None = None
    reasons: tuple[Reason, ...] = ()
    obstacle: str | None = None
    """Why it cannot be run, with the option that would settle it."""
    prepared: Prepared | None = None

    def require_prepared(self) -> Prepared:
        if self.prepared is None:
            raise PipeloreError(self.obstacle)
        return self.prepared


def as_option(flag: str) -> str:
    """The reason for a point that the user has settled."""
    return f"It was given with --{flag}."
