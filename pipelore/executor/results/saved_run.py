"""Read the run record that a model folder holds."""

from pathlib import Path

import msgspec

from pipelore.errors import PipeloreError
from pipelore.kg.records import RunRecord
from pipelore.predictor.storage import RUN_FILE, Artifacts, require_a_model


def load_run(folder: Path) -> RunRecord:
    require_a_model(folder)
    try:
        return msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=RunRecord)
    except (OSError, msgspec.DecodeError) as error:
        raise PipeloreError(f"The run's record in {folder} cannot be read ({error}).") from error


def runs_in(artifacts: Artifacts) -> list[RunRecord]:
    """The record of each target that has a model, from a model's artifacts."""
    try:
        found = msgspec.json.decode(artifacts[RUN_FILE], type=dict)
        return msgspec.convert(found.get("runs", [found]), list[RunRecord])
    except (KeyError, msgspec.DecodeError) as error:
        raise PipeloreError(f"The model's {RUN_FILE} is missing or damaged ({error}).") from error
