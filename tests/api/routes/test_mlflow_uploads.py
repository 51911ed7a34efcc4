import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pipelore.ingest.sources.mlflow.store import TrackingStore
from tests.api.samples import ended
from tests.ingest.sources.mlflow.test_store import made

__all__ = ["made"]
pytest.importorskip("mlflow")
pytestmark = pytest.mark.slow


def test_a_database_and_a_zip_of_runs_are_ingested(client, made, tmp_path):
    packed = Path(shutil.make_archive(tmp_path / "runs", "zip", made / "folder"))
    for file in (made / "mlflow.db", packed):
        files, fields = (
            {"file": (file.name, file.read_bytes())},
            {"format": "mlflow", "dry_run": True},
        )
        result = ended(client, client.post("/v1/ingestions", files=files, data=fields))["result"]
        assert (result["source"], result["pipelines"]) == (f"mlflow:{file.name}", 1)


def test_an_uploaded_store_names_no_file_of_the_server_s(made, tmp_path):
    (tmp_path / "cv_results.csv").write_text("private")
    (inside := tmp_path / "a" / "b").mkdir(parents=True)
    with closing(sqlite3.connect(file := shutil.copy(made / "mlflow.db", inside))) as store, store:
        store.execute("UPDATE runs SET artifact_uri = ?", [str(tmp_path)])
    for name, expected in ((None, b"private"), ("mlflow.db", None)):
        opened = TrackingStore(file, uploaded_as=name)
        experiment = opened.experiments()["007"]
        assert opened.artifact(experiment, opened.runs(experiment)[0], "cv_results.csv") == expected


def test_a_database_whose_tables_are_views_is_refused(client, made, tmp_path):
    with closing(sqlite3.connect(file := shutil.copy(made / "mlflow.db", tmp_path))) as store:
        store.executescript("ALTER TABLE tags RENAME TO t; CREATE VIEW tags AS SELECT * FROM t")
    files, fields = {"file": ("mlflow.db", Path(file).read_bytes())}, {"format": "mlflow"}
    job = ended(client, client.post("/v1/ingestions", files=files, data=fields))
    assert "has no MLflow store" in job["error"]
