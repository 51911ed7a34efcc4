"""Read the run record, the report and the predictions that a model folder holds."""

from contextlib import suppress
from pathlib import Path

import msgspec

from pipelore.errors import PipeloreError
from pipelore.executor.results.row_predictions import PREDICTIONS_FILE
from pipelore.kg.records import RunRecord
from pipelore.kg.run_details import Setup
from pipelore.predictor.storage import REPORT_FILE, RUN_FILE, require_a_model


class _Saved(msgspec.Struct):
    """What the record of one target, or that of several, says of the rows that it predicted."""

    id: str
    setup: Setup | None = None
    runs: tuple["_Saved", ...] = ()

    @property
    def has_test_rows(self) -> bool:
        return any(each.setup and each.setup.arrangement for each in (self, *self.runs))


def load_run(folder: Path) -> RunRecord:
    require_a_model(folder)
    try:
        return msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=RunRecord)
    except (OSError, msgspec.DecodeError) as error:
        raise PipeloreError(f"The run's record in {folder} cannot be read ({error}).") from error


def report_in(folder: Path, run: str) -> dict[str, str]:
    """That run's report by its file name, if the folder has it. A rerun cannot rebuild it."""
    with suppress(PipeloreError, OSError, UnicodeError):
        if load_run(folder).id == run:
            return {REPORT_FILE: (folder / REPORT_FILE).read_text(encoding="utf-8")}
    return {}


def predictions_in(folder: Path, run: str) -> dict[str, bytes]:
    """Likewise that run's predictions for `--test`, which hold for a rerun that confirms it."""
    with suppress(OSError, msgspec.DecodeError):
        saved = msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=_Saved)
        if saved.id == run and saved.has_test_rows:
            return {PREDICTIONS_FILE: (folder / PREDICTIONS_FILE).read_bytes()}
    return {}
