"""`pipelore.solve`: from a competition's folder to its submission, in Python."""

import os
import signal
import time as clock
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pipelore import service
from pipelore.autologging import without_autologging
from pipelore.competitions.competition import FileName
from pipelore.errors import PipeloreError
from pipelore.executor.keywords import check_keywords
from pipelore.key_value_options import Entries, as_entries
from pipelore.option_names import SOLVE
from pipelore.paths import expanded
from pipelore.progress import LoggedProgress
from pipelore.solving import steps
from pipelore.solving.documents import Reading
from pipelore.solving.listener import SolveListener
from pipelore.tasks.protocol import checked_seed
from pipelore.tasks.target import Label

_FILES = "train", "test", "sample", "labels", "description"
_STOPPED = "The search was interrupted. The submission is from the trials that had finished."


@dataclass(frozen=True, kw_only=True)
class Solution(Reading):
    """The reading of a folder and, unless it was a dry run, what its run gave."""

    submission: Path | None = None
    model: Path | None = None  # the folder, for `pipelore predict`
    score: float | None = None  # by validation
    interval: tuple[float, float] | None = None
    status: str | None = None  # "complete", "stopped" or "too_slow"
    notices: list[str] = field(default_factory=list)


class _Progress(LoggedProgress, SolveListener):
    def on_reading(self, reading: Reading) -> None:
        for each in SOLVE.reword(reading.reasons):
            self._write(f"{each.point.capitalize()}: {each.value}. {each.reason}")


def solve(
    folder: FileName,
    *,
    budget: float | None = None,
    out: FileName = "pipelore-model",
    dry_run: bool = False,
    target: str | Sequence[str] = (),
    id: str | Sequence[str] = (),
    metric: str | None = None,
    problem: str | None = None,
    positive: Label | None = None,
    submit: str | None = None,
    train: FileName | None = None,
    test: FileName | None = None,
    sample: FileName | None = None,
    labels: FileName | None = None,
    description: FileName | None = None,
    related: FileName | Sequence[FileName] = (),
    link: Entries = None,
    cutoff: Entries = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    drop: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    encoding: str | None = None,
    trials: int | None = None,
    whole_budget: bool = False,
    max_latency: float | None = None,
    single: bool = False,
    only: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    catalog_only: bool = False,
    features: bool = True,
    seed: int = 0,
    graph: FileName | None = None,
    starter: bool = True,
    write: bool = True,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    verbose: int = 0,
) -> Solution:
    """Work out the task in a competition's folder or zip, run it, and write `out/submission.csv`.

    The result has the reading (`metric`, `targets`, `id` and the `reasons`), the `submission`'s
    path and the validation `score`. With `dry_run` it has only the reading. The arguments are the
    options of `pipelore solve`, and its doubts and notices come as warnings.
    """
    given, started = dict(locals()), clock.monotonic()
    progress = _Progress(SOLVE, verbose=bool(verbose))
    with SOLVE.in_errors(), without_autologging():
        given = _checked(given)
        choices = steps.competition_options(given)
        options = service.run_options(given, test=None)
        if dry_run:
            progress.on_reading(reading := steps.dry_run(expanded(folder), choices, options))
            return _solution(reading)
        solved = steps.solve(
            expanded(folder),
            choices,
            options,
            started=started,
            out=expanded(out),
            listener=progress,
            graph=graph,
            starter=starter,
            workers=n_jobs,
            signals=[signal.SIGINT],
        )
    run = solved.as_document()
    doubts = (each.reason for each in solved.reading.reasons if each.is_doubt)
    leaks = (str(each) for each in run.findings if each.kind == "leak")
    stopped = [_STOPPED] if run.status == "stopped" else []
    told = [*doubts, *run.notices, *solved.notices, *leaks, *stopped]
    for notice in (notices := SOLVE.reword(list(dict.fromkeys(told)))):
        warnings.warn(notice, stacklevel=2)
    return replace(
        _solution(solved.reading),
        submission=solved.submission,
        model=solved.submission.parent,
        score=run.score,
        interval=run.interval,
        status=run.status,
        notices=notices,
    )


def _solution(reading: Reading) -> Solution:
    return Solution(**vars(SOLVE.reword(reading)))


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as the command line would give them."""
    lists = {name: _as_list(given[name]) for name in ("target", "id", "related", "drop")}
    paths = [(name, given[name]) for name in _FILES if given[name] is not None]
    paths += [("folder", given["folder"]), ("out", given["out"])]
    for name, value in (*paths, *(("related", each) for each in lists["related"])):
        if not isinstance(value, str | os.PathLike):
            raise PipeloreError(f"{name} must be a path, not a {type(value).__name__}.")
    names = [(name, each) for name in ("target", "id", "drop") for each in lists[name]]
    names += [(name, given[name]) for name in ("metric", "submit") if given[name] is not None]
    for name, value in names:
        if not isinstance(value, str):
            raise PipeloreError(f"{name} must be a name, not {value!r}.")
    check_keywords({name: given[name] for name in given.keys() - {*lists, *_FILES}})
    return {
        **given,
        **lists,
        "kinds": given["kinds"] or {},
        "link": as_entries(given["link"]),
        "cutoff": as_entries(given["cutoff"]),
        "seed": checked_seed(given["seed"]),
        "pipeline": (),
        "no_write": not given["write"],
        "no_features": not given["features"],
    }


def _as_list(given: object) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]
