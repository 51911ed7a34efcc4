"""Show how a competition's folder was read, and the progress of solving it."""

from collections.abc import Iterator
from pathlib import Path

from pipelore.cli.layout import wrapped
from pipelore.cli.listener import TerminalListener
from pipelore.cli.terminal import note, show
from pipelore.solving.documents import Reading
from pipelore.solving.listener import SolveListener

_HEADING = 16


class ReadingListener(TerminalListener, SolveListener):
    def __init__(self, as_json: bool) -> None:
        self._as_json, self._said = as_json, set[str]()
        self.submission: Path | None = None

    def on_reading(self, reading: Reading) -> None:
        self._said = {each.reason for each in reading.reasons}
        lines = [*of_reading(reading), ""]
        if self._as_json:  # standard output is then for the one object
            for line in lines:
                note(line)
        else:
            show(lines)

    def on_notice(self, message: str) -> None:
        if message not in self._said:
            note(message)

    def on_submission(self, file: Path) -> None:
        if self.submission is None:
            note(f"From now on, {file} holds the best submission so far.")
        self.submission = file


def of_reading(reading: Reading, *, with_obstacle: bool = False) -> Iterator[str]:
    """Each point with its value, and below that its reason."""
    yield from _headed("Competition", reading.name)
    for each in reading.reasons:
        yield from _headed(each.point.capitalize(), each.value)
        yield from _headed("", f"{'CHECK: ' * each.is_doubt}{each.reason}", indent=2)
    if with_obstacle and reading.obstacle:
        yield from _headed("CANNOT RUN", reading.obstacle)


def _headed(heading: str, words: str, indent: int = 0) -> list[str]:
    return wrapped(f"{heading:<{_HEADING + indent - 1}} ", words, hang=0)
