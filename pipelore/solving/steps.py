"""The steps from a competition's folder to its submission, which all interfaces share."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelore import documents, service
from pipelore.competitions.competition import Competition, CompetitionOptions, FileName
from pipelore.competitions.reading import read_competition
from pipelore.errors import PipeloreError, TooLargeError
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import Plan
from pipelore.executor.results.row_predictions import TargetPredictions
from pipelore.executor.search.loop import BestSoFar
from pipelore.executor.stopping import stop_on
from pipelore.executor.targets.steps import plan_set
from pipelore.predictor.storage import check_destination
from pipelore.solving.documents import Reading, SolvedResult, reading_of
from pipelore.solving.interim import InterimSubmissions
from pipelore.solving.listener import SolveListener
from pipelore.solving.output import Output
from pipelore.solving.workspace import workspace
from pipelore.tables.io.files import Upload
from pipelore.tables.io.folders import confined_to
from pipelore.tasks.task_set import TaskSet, read_tasks

if TYPE_CHECKING:
    from pipelore.metalearn.graph.opening import Location

Source = FileName | Upload


@dataclass(frozen=True)
class Solved:
    run: service.FinishedRun
    reading: Reading
    submission: Path
    notices: list[str]  # about the output folder

    def as_document(self) -> SolvedResult:
        run = documents.of_run(self.run.results, self.run.predictions)
        return SolvedResult(**vars(run), reading=self.reading)


def competition_options(given: Mapping[str, Any]) -> CompetitionOptions:
    """The options of the reading, among values that are named as the command line's options are."""
    return CompetitionOptions(**{e.name: given[e.name] for e in fields(CompetitionOptions)})


def dry_run(source: Source, given: CompetitionOptions, options: RunOptions) -> Reading:
    """Read the folder and plan its run. Nothing is fitted, written or remembered."""
    with _opened(source, given) as competition:
        if competition.prepared is None:
            return reading_of(competition, options)
        try:
            plans = plans_for(
                _tasks_of(competition), replace(options, test=competition.prepared.test)
            )
        except TooLargeError:
            raise
        except PipeloreError as error:
            return replace(reading_of(competition, options), obstacle=str(error))
        return reading_of(competition, options, plans[0])


def plans_for(tasks: TaskSet, options: RunOptions) -> list[Plan]:
    """The plans that `service.run` would make, or the error that it would raise."""
    return plan_set(tasks, options, lambda options, _: options)[1]


def solve(
    source: Source,
    given: CompetitionOptions,
    options: RunOptions,
    *,
    started: float,
    out: Path,
    listener: SolveListener,
    graph: "Location" = None,
    starter: bool = True,
    workers: int | None = None,
    signals: Sequence[int] = (),
    stop: threading.Event | None = None,
) -> Solved:
    """Read the folder, run its task, and save the model and `submission.csv` in `out`.

    The arguments are as for `service.run`. From the first model on, `out` holds a submission.
    """
    folder, stop = check_destination(out).folder, stop or threading.Event()
    with _opened(source, given) as competition:
        listener.on_reading(reading_of(competition, options))
        prepared = competition.require_prepared()
        output = Output(folder, prepared.submission, listener.on_notice)
        progress = _Progress(competition, output, listener, started, stop)
        finished = service.run(
            progress.read_tasks,
            replace(options, test=prepared.test, has_temporary_files=True),
            started=started,
            graph=graph,
            starter=starter,
            out=out,
            workers=workers,
            signals=signals,
            stop=stop,
            listener=listener,
            on_blend=progress.on_blend,
        )
        with stop_on(*signals):  # a signal now waits for the submission, unless it comes again
            progress.finish(finished)
    reading = reading_of(competition, options, finished.result.plan)
    return Solved(finished, reading, output.file, output.notices)


@dataclass
class _Progress:
    """What happens around the run: its task is read, and its submissions are written."""

    competition: Competition
    output: Output
    listener: SolveListener
    started: float
    stop: threading.Event
    interim: InterimSubmissions | None = None

    def read_tasks(self) -> TaskSet:
        tasks = _tasks_of(self.competition)
        for notice in tasks.notices:
            self.listener.on_notice(notice)
        self.interim = InterimSubmissions(tasks, self.started, self._write)
        return tasks

    def on_blend(self, best: BestSoFar) -> None:
        try:
            self.output.clear()
            if self.interim and not self.stop.is_set():
                self.interim.offer(best)
        except Exception as error:  # the search is worth more, and a later blend may do
            cause = error if isinstance(error, PipeloreError) else f"{error!r}."
            self.output.tell(f"A submission could not be written before the end: {cause}")

    def finish(self, finished: service.FinishedRun) -> None:
        assert finished.predictions is not None
        self.output.finish()
        try:
            if not finished.predictions.by_target:
                raise PipeloreError(" ".join(finished.predictions.notices))
            self._write(finished.predictions.by_target)
        except PipeloreError as error:
            if not self.output.is_written:
                raise
            kept = f"{self.output.file.name} is still that of an earlier blend of this run."
            raise PipeloreError(f"{error} {kept}") from error

    def _write(self, predictions: Mapping[str, TargetPredictions]) -> None:
        self.output.write(predictions)
        self.listener.on_submission(self.output.file)


@contextmanager
def _opened(source: Source, given: CompetitionOptions) -> Iterator[Competition]:
    """The reading of a folder, whose prepared tables and unpacked pictures last for the block."""
    is_an_upload = isinstance(source, Upload)
    with workspace() as folder, confined_to(folder) if is_an_upload else nullcontext():
        yield read_competition(source, folder, given)


def _tasks_of(competition: Competition) -> TaskSet:
    prepared, name = competition.require_prepared(), competition.name
    if len(targets := prepared.options.targets) == 1:  # several get their targets' names added
        name = f"{name}:{targets[0]}"
    return read_tasks(prepared.train, prepared.options, name)
