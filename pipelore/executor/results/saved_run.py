"""Read the run record and the report that a model folder holds."""

from contextlib import suppress
from pathlib import Path

import msgspec

from pipelore.errors import PipeloreError
from pipelore.kg.records import RunRecord
from pipelore.predictor.storage import REPORT_FILE, RUN_FILE, require_a_model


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
