"""Read a scenario of the Algorithm Selection Library (ASlib)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from pipelore.errors import PipeloreError
from pipelore.ingest.result_tables.cells import Cells, key_of
from pipelore.ingest.result_tables.results import STATUSES
from pipelore.ingest.result_tables.table import RunsOptions
from pipelore.ingest.source import Source, source_name
from pipelore.ingest.sources.runs import runs_source
from pipelore.kg.records import Status
from pipelore.metalearn.data.meta_dataset import GIVEN_FOLD
from pipelore.tables.io.files import File, read_bytes


class _Description(msgspec.Struct):
    """Scenarios write a single value both bare and as a list."""

    scenario_id: str | int
    performance_measures: list[str] | str
    maximize: list[bool | None] | bool | str | None = None
    performance_type: list[str] | str = ""


def aslib_source(
    folder: Path | Mapping[str, File], source: str | None = None, encoding: str | None = None
) -> Source:
    """The scenario in `folder`, which may also be a mapping of its files by name."""
    files = folder
    if isinstance(files, Path):
        files = {file.name: file for file in files.expanduser().glob("*")}
    for needed in ("description.txt", "algorithm_runs.arff"):
        if needed not in files:
            raise PipeloreError(f"There is no {needed}. Name the folder of an ASlib scenario.")
    description = _read_description(files["description.txt"])
    measure, maximize = _first(description.performance_measures), _first(description.maximize)
    if not measure or not isinstance(maximize, bool):
        raise PipeloreError(
            "description.txt must name a measure under performance_measures, and say "
            "true or false for it under maximize."
        )
    roles = {"task": "instance_id", "pipeline": "algorithm", "fold": "repetition", "score": measure}
    options = RunsOptions(
        columns={role: [name] for role, name in (roles | {"status": "runstatus"}).items()},
        metric=measure,
        direction="higher" if maximize else "lower",
        features=files.get("feature_values.arff"),
        encoding=encoding,
        source=source_name(source, f"aslib:{description.scenario_id}"),
    )
    # Where speed is the score, running out of time is the worst result, not a missing one.
    lost: dict[str, Status] = {"timeout": "failed", "memout": "failed"}
    statuses = STATUSES | lost if _first(description.performance_type) == "runtime" else STATUSES
    folds = _folds(Cells(files["cv.arff"], encoding=encoding)) if "cv.arff" in files else {}
    return runs_source(files["algorithm_runs.arff"], options, statuses, folds)


def _first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


def _folds(cells: Cells) -> dict[str, dict[str, str]]:
    """Each task's fold in the first repetition of the scenario's cross-validation."""
    tasks, numbers = (cells.labels(cells.column(each))[::-1] for each in ("instance_id", "fold"))
    return {key_of(task): {GIVEN_FOLD: number} for task, number in zip(tasks, numbers, strict=True)}


def _read_description(file: File) -> _Description:
    try:
        return msgspec.yaml.decode(read_bytes(file), type=_Description)
    except msgspec.DecodeError as error:
        reason = " ".join(str(error).split())
        raise PipeloreError(f"{file} does not describe an ASlib scenario: {reason}.") from error
