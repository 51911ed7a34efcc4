"""What an interface may hear while a competition is solved. This is light to import."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipelore import service

if TYPE_CHECKING:
    from pipelore.solving.documents import Reading


class SolveListener(service.Listener):
    """Also hears of the steps around the run."""

    def on_reading(self, reading: "Reading") -> None:
        """The folder has been read. If the reading has an obstacle, an error follows."""

    def on_notice(self, message: str) -> None:
        """Something was assumed, left out or moved."""

    def on_submission(self, file: Path) -> None:
        """A checked submission is on disk. It may be replaced by a later one of this run."""
