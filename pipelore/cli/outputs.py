"""Refuse an output that would take the place of an input."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelore.cli.options import as_path
from pipelore.errors import PipeloreError

if TYPE_CHECKING:
    from pipelore.kg.records import RunRecord
    from pipelore.predictor.model_set import AnyModel

Inputs = dict[Path, str]  # each with what it is, in words

_STANDARD_INPUT = Path("-")


def protect(inputs: Inputs, *outputs: Path | None) -> None:
    """Refuse an output that is an input or lies within one, under any name or through any link."""
    for output in filter(None, outputs):
        real = Path(os.path.realpath(output))
        for path, what in inputs.items():
            if _is_same(real, path):
                raise PipeloreError(f"{output} is {what}. Name another place to write to.")
            if any(_is_same(folder, path) for folder in real.parents):
                raise PipeloreError(f"{output} is within {what}. Name another place to write to.")


def protect_folder(inputs: Inputs, folder: Path) -> None:
    """As `protect`, for a model's folder. An input may be in it, unless saving would replace it."""
    from pipelore.predictor.storage import OUT_OF_FOLD_FILE, PREDICTIONS_FILE, model_files

    protect(inputs, folder)
    if replaced := model_files(folder):
        protect(inputs, *replaced, folder / PREDICTIONS_FILE, folder / OUT_OF_FOLD_FILE)


def protect_data(output: Path, model: "AnyModel") -> None:
    """Refuse to replace a table that has the model's columns, unless it is one of predictions.

    The training table may have been moved, or read as a frame, so its path does not always tell.
    """
    from pipelore.predictor.model_set import ModelSet, reader_of
    from pipelore.tables.names import locate
    from pipelore.tables.table import read_names

    try:
        names = read_names(output) if output.is_file() else []
    except (PipeloreError, OSError):
        return
    # Predictions of several targets have the names of the training table's own columns.
    made = (
        [] if isinstance(model, ModelSet) else [["prediction"], [*map(str, model.record.classes)]]
    )
    last = [name for name in names if not re.fullmatch(r"lower|upper|(reason|effect)_\d+", name)]
    is_output = any(own and last[-len(own) :] == own for own in made)
    features = [column.name for column in reader_of(model).record.table_columns]
    if None not in locate(features, names) and not is_output:
        raise PipeloreError(
            f"{output} is a table of the model's data. Name another place to write to."
        )


def _is_same(output: Path, path: Path) -> bool:
    with suppress(OSError, ValueError):
        if output.is_char_device():
            return False  # a terminal can be both read and written
        read = os.fstat(0) if path == _STANDARD_INPUT else path.stat()
        return os.path.samestat(output.stat(), read)
    return os.path.realpath(output) == os.path.realpath(path)


def graph_files(location: str | None) -> Inputs:
    from pipelore.kg.location import place_of

    file = os.path.realpath(as_path(place_of(location)))
    return {Path(file + ending): "the graph itself" for ending in ("", "-wal", "-shm")}


def tables_given(given: dict[str, Any]) -> Inputs:
    main = [given["table"], given["validation"], given.get("test")]
    if main.count(_STANDARD_INPUT) > 1:
        raise PipeloreError("Only one of the tables can come from standard input.")
    return dict.fromkeys(filter(None, [*main, *given["related"]]), "a table that the run reads")


def model_inputs(folder: Path) -> Inputs:
    from pipelore.cli.saved_runs import record_in, runs_of
    from pipelore.predictor.storage import model_files

    inputs = dict.fromkeys(
        [folder] if folder.is_file() else model_files(folder), "a part of the model"
    )
    with suppress(PipeloreError):
        inputs |= tables_of(runs_of(record_in(folder)))
    return inputs


def tables_of(runs: Iterable["RunRecord"]) -> Inputs:
    setups = [run.setup for run in runs if run.setup]
    related = [path for each in setups if each.related for path in each.related.paths.values()]
    return {
        **dict.fromkeys(map(Path, related), "a run's related table"),
        **{Path(each.validation): "a run's validation table" for each in setups if each.validation},
        **{Path(each.path): "a run's training table" for each in setups if each.path},
    }
