"""Uploaded files as a source to ingest. No name in them can reach the server's own files."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from pipelore.api.forms import IngestionFields
from pipelore.competitions.archives import Unpacker
from pipelore.errors import PipeloreError
from pipelore.executor.options import check_budget
from pipelore.ingest.code.source import checked_name, code_source
from pipelore.ingest.source import Source, source_name
from pipelore.ingest.sources.aslib import aslib_source
from pipelore.ingest.sources.manifest import manifest_source
from pipelore.ingest.sources.mlflow.runs import mlflow_source
from pipelore.ingest.sources.mlflow.searches import RESULTS_FILE
from pipelore.ingest.sources.mlflow.store import TABLES, TrackingStore
from pipelore.ingest.sources.optuna_store import is_a_database, names_in
from pipelore.ingest.sources.runs import runs_source
from pipelore.tables.io.files import Upload

# The fields that each format takes, beside those that all take.
_FOR_A_TABLE = (
    *("table", "target", "problem", "positive", "group", "time", "weight", "drop", "kind"),
    *("family", "name", "budget"),
)
_FIELDS = {
    "tasks": {"budget", "seed", "tables"},
    "runs": {
        *("column", "metric", "direction", "wide", "where", "skip", "openml_ids", "sheet"),
        *("header_rows", "features", "seconds", "estimator", "ignore"),
        *("table_sheet", "table_header_rows", *_FOR_A_TABLE),
    },
    "code": {"sheet", "header_rows", *_FOR_A_TABLE},
    "mlflow": {
        *("metric", "direction", "experiment", "estimator", "ignore", "sheet", "header_rows"),
        *_FOR_A_TABLE,
    },
}


def uploaded_source(
    fields: IngestionFields, uploads: Mapping[str, Sequence[Upload]], work: Path | None
) -> Source:
    """`work` is the job's folder. Without it this only checks, and reads no code or MLflow."""
    is_a_check, table = work is None, next(iter(uploads.get("table", ())), None)
    given = {*fields.model_dump(exclude_defaults=True, exclude=set(uploads))}
    given |= {name for name, files in uploads.items() if files}
    given -= _FIELDS.get(fields.format, set())
    for format, names in _FIELDS.items():
        if idle := sorted(given & names):
            raise PipeloreError(f"`{idle[0]}` is for the format {format!r}. Leave it out.")
    files = uploads["file"]
    if fields.format == "aslib":
        return aslib_source({file.name: file for file in files}, fields.source, fields.encoding)
    if fields.format == "code":
        options = fields.code_options(table)
        return (
            Source(checked_name(files, options), []) if is_a_check else code_source(files, options)
        )
    if len(files) != 1:
        raise PipeloreError("Send one `file`. A manifest's tables go in `tables`.")
    if fields.format == "mlflow":
        options_of_mlflow = fields.mlflow_options(table)
        if work is None:
            return Source(source_name(fields.source, f"mlflow:{files[0].name}"), [])
        store = TrackingStore(
            str(_unpacked_store(files[0], work / "mlflow")), uploaded_as=files[0].name
        )
        return mlflow_source(store, options_of_mlflow)
    if fields.format == "tasks":
        check_budget(fields.budget)
        if len({table.name for table in uploads["tables"]}) < len(uploads["tables"]):
            raise PipeloreError("Two of the tables have one name. Rename one, in the manifest too.")
        return manifest_source(files[0], fields.source, uploads["tables"], fields.encoding)
    others = (next(iter(uploads.get(n, ())), None) for n in ("features", "seconds", "table"))
    return runs_source(files[0], fields.runs_options(*others))


def _unpacked_store(file: Upload, folder: Path) -> Path:
    """The database or the folder of runs. Of a zip, saved models and the like are left out."""
    (inside := folder / "upload").mkdir(parents=True)
    if is_a_database(file):
        (inside / "mlflow.db").write_bytes(file.data)
    else:
        Unpacker(file.name).unpack(
            file,
            file.name,
            inside,
            lambda path: "artifacts" not in path.parts or path.name == RESULTS_FILE,
        )
    databases = [each for each in sorted(inside.rglob("*.db")) if _has_mlflows_tables(each)]
    experiments = sorted(inside.rglob("meta.yaml"), key=lambda each: len(each.parts))
    if not databases and not (experiments and experiments[0].parent != inside):
        raise PipeloreError(f"{file.name} has no MLflow store. Send mlflow.db, or a zip of mlruns.")
    return databases[0] if databases else experiments[0].parent.parent


def _has_mlflows_tables(file: Path) -> bool:
    """Views do not count, as reading one may never end."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as database:
        return names_in(database, "table") >= TABLES
    return False
