"""Write a run's submission into its output folder, and lose no file of an earlier run."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pipelore.competitions.submission import Predicted, SubmissionFormat, write_submission
from pipelore.errors import PipeloreError
from pipelore.executor.results.row_predictions import TargetPredictions
from pipelore.predictor.locking import locked
from pipelore.predictor.storage import (
    OUT_OF_FOLD_FILE,
    PREDICTIONS_FILE,
    SUBMISSION_FILE,
    UNFINISHED_FILE,
    model_files,
    new_folder_beside,
)


class Output:
    """Any earlier submission may be the better one, so none is ever replaced by another run's."""

    def __init__(
        self, folder: Path, form: SubmissionFormat, on_notice: Callable[[str], None]
    ) -> None:
        self.file, self._folder, self._form = folder / SUBMISSION_FILE, folder, form
        self.notices, self._on_notice = list[str](), on_notice
        self._digest: bytes | None = None  # of the file as this run last wrote it
        self._is_cleared = False

    @property
    def is_written(self) -> bool:
        return self._digest is not None

    def clear(self) -> None:
        """Move an earlier model aside with its submission. Call it once this run has a model."""
        if not self._is_cleared:
            with self._locked():
                (self._folder / UNFINISHED_FILE).touch()  # so that a killed run can be repeated
                model = model_files(self._folder)
                made = (self._folder / name for name in (PREDICTIONS_FILE, OUT_OF_FOLD_FILE))
                self._move_aside([self.file, *made, *model])
            self._is_cleared = True

    def finish(self) -> None:
        """Call it once this run's model is saved."""
        with self._locked():
            (self._folder / UNFINISHED_FILE).unlink(missing_ok=True)

    def write(self, predictions: Mapping[str, TargetPredictions]) -> None:
        predicted = {
            target: Predicted(each.predictions, each.classes, each.estimates)
            for target, each in predictions.items()
        }
        with self._locked():
            if self._digest_on_disk() != self._digest:  # it was edited, or is another run's
                self._move_aside([self.file])
            write_submission(self._form, predicted, self.file)
            self._digest = self._digest_on_disk()

    def tell(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)
            self._on_notice(notice)

    def _digest_on_disk(self) -> bytes | None:
        if not self.file.exists():
            return None
        with self.file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").digest()

    def _move_aside(self, files: list[Path]) -> None:
        if present := [each for each in files if each.exists()]:
            aside = new_folder_beside(self._folder)
            for each in present:
                shutil.move(each, aside / each.name)
            what = "submission" if present == [self.file] else "earlier run's files"
            self.tell(f"Moved the {what} from {self._folder} to {aside}.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with locked(self._folder):
                yield
        except OSError as error:
            cause = error.strerror or error
            raise PipeloreError(f"Cannot write to {self._folder}: {cause}.") from error
