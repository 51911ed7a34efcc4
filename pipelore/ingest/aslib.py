"""A scenario of the Algorithm Selection Library."""

from pathlib import Path

import msgspec

from pipelore.errors import PipeloreError
from pipelore.ingest.cells import Cells, key_of
from pipelore.ingest.results import STATUSES
from pipelore.ingest.runs import ResultTable, RunsOptions
from pipelore.ingest.source import Source, source_name
from pipelore.kg.records import Status
from pipelore.metalearn.cases import GIVEN_FOLD


class _Description(msgspec.Struct):
    """Scenarios write a single value both bare and as a list."""

    scenario_id: str | int
    performance_measures: list[str] | str
    maximize: list[bool | None] | bool | str | None = None
    performance_type: list[str] | str = ""


def aslib_source(folder: Path, source: str | None = None) -> Source:
    folder = folder.expanduser()
    description = _read_description(folder / "description.txt")
    measure, maximize, sort = (
        next(iter(value), None) if isinstance(value, list) else value
        for value in msgspec.structs.astuple(description)[1:]
    )
    if not measure or not isinstance(maximize, bool):
        raise PipeloreError(
            f"{folder / 'description.txt'} must name a measure under performance_measures, and say "
            "true or false for it under maximize."
        )
    features, folds = folder / "feature_values.arff", folder / "cv.arff"
    roles = {"task": "instance_id", "pipeline": "algorithm", "fold": "repetition", "score": measure}
    options = RunsOptions(
        columns={role: [name] for role, name in (roles | {"status": "runstatus"}).items()},
        metric=measure,
        direction="higher" if maximize else "lower",
        features=features if features.exists() else None,
    )
    name = source_name(source, f"aslib:{description.scenario_id}")
    table = ResultTable(folder / "algorithm_runs.arff", name, options)
    if folds.exists():
        cells = Cells(folds)
        tasks, numbers = (cells.labels(cells.column(each)) for each in ("instance_id", "fold"))
        for task, number in zip(tasks, numbers, strict=True):
            table.facts.provenance[key_of(task)].setdefault(GIVEN_FOLD, number)
    # Where speed is the score, running out of time is the worst of results and not a lost one.
    lost: dict[str, Status] = {"timeout": "failed", "memout": "failed"} if sort == "runtime" else {}
    return table.source(STATUSES | lost)


def _read_description(path: Path) -> _Description:
    try:
        return msgspec.yaml.decode(path.read_bytes(), type=_Description)
    except OSError as error:
        raise PipeloreError(
            f"Cannot read {path}: {error.strerror}. Name the folder of an ASlib scenario."
        ) from error
    except msgspec.DecodeError as error:
        reason = " ".join(str(error).split())
        raise PipeloreError(f"{path} does not describe an ASlib scenario: {reason}.") from error
