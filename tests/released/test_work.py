"""All that a person's work with a release left on disk opens whole and predicts the same."""

import json
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipelore.kg import outbox
from pipelore.kg.location import open_store
from pipelore.pipelines.registry import can_run
from pipelore.pipelines.spec import PipelineSpec
from tests.cli.conftest import pipelore
from tests.released.test_promises import holds, opens_pickles, records_of

__all__ = ["pipelore"]
ARCHIVES = sorted(Path(__file__).parent.glob("work-*.tar.xz"))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # notices, such as of drift


def expected_of(archive):
    with tarfile.open(archive) as packed:
        return json.load(packed.extractfile("expected.json"))


EXPECTED = {archive: expected_of(archive) for archive in ARCHIVES}


def each(part):
    cases = [(archive, name) for archive in ARCHIVES for name in EXPECTED[archive][part]]
    names = [f"{archive.name.removesuffix('.tar.xz')}-{name}" for archive, name in cases]
    return pytest.mark.parametrize(("archive", "name"), cases, ids=names)


each_archive = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folders = {archive: tmp_path_factory.mktemp("released") for archive in ARCHIVES}
    for archive, folder in folders.items():
        shutil.unpack_archive(archive, folder, filter="data")
    return folders


@pytest.fixture
def work(archive, unpacked, pipelore, tmp_path):
    """Copies the work, but for its pickles, to where commands run, and gives what is expected."""
    without = shutil.ignore_patterns("pickles")
    shutil.copytree(unpacked[archive], tmp_path, ignore=without, dirs_exist_ok=True)
    return EXPECTED[archive]


def assert_same(found, expected):
    if np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)
    else:
        assert json.dumps(found) == json.dumps(expected)  # which tells 1 from "1" and True


def test_there_is_work_to_open():
    assert ARCHIVES


@each("models")
@opens_pickles
def test_a_model_folder_predicts_the_same(work, name, pipelore):
    for command, expected in work["models"][name]["predictions"].items():
        found = pipelore(f"{command} --json").json["columns"]
        assert list(found) == list(expected)
        for column, values in expected.items():
            assert_same(found[column], values)
    recorded = json.loads(Path("models", name, "run.json").read_text())
    assert holds(pipelore(f"runs models/{name} --json").json, recorded)


@each("pickles")
@opens_pickles
def test_a_pickled_estimator_predicts_the_same(archive, name, unpacked):
    fitted = pickle.loads((unpacked[archive] / "pickles" / f"{name}.pkl").read_bytes())
    expected = EXPECTED[archive]["pickles"][name]
    rows = (pd.DataFrame if isinstance(expected["rows"], dict) else np.array)(expected["rows"])
    for method, values in expected["results"].items():
        assert_same(getattr(fitted, method)(rows).tolist(), values)
    assert type(fitted).__name__ in repr(fitted)  # which reads every parameter


@each_archive
@opens_pickles
def test_a_pickled_estimator_saves_a_model_folder(work, archive, unpacked, pipelore):
    pickle.loads((unpacked[archive] / "pickles" / "regressor.pkl").read_bytes()).save("saved")
    found = pipelore("predict saved new-spellings.csv --json").json["columns"]["prediction"]
    assert_same(found, work["pickles"]["regressor"]["results"]["predict"])


@each_archive
@pytest.mark.parametrize("graph", ["graph.db", "restored.db"])
def test_a_graph_and_its_snapshot_are_whole(work, graph, pipelore):
    options = f"--graph {graph} --no-starter --json"
    if graph == "restored.db":
        assert pipelore(f"ingest snapshot snapshot.jsonl.gz {options}").json["outcomes"]
    for command, expected in work["commands"].items():
        assert holds(pipelore(f"{command} {options}").json, expected), command
    assert pipelore(f"export again.jsonl.gz {options}").status == 0
    assert holds(records_of(Path("again.jsonl.gz")), records_of(Path("snapshot.jsonl.gz")))


@each_archive
def test_ids_stay_and_the_graph_still_advises(work, pipelore):
    """A task's id is made from its table's. These tables are clean, so their reading is settled."""
    for name in ("binary", "multiclass", "regression", "time", "group", "text", "parquet"):
        model = work["models"][name]
        advice = pipelore(f"recommend {model['task']} --graph graph.db --json").json
        assert advice["task"]["id"] == model["task_id"], name
        assert advice["past_tasks"]
    assert not pipelore("ingest runs results.csv --source study --graph graph.db --json").json[
        "outcomes"
    ]


@each_archive
def test_stored_tables_protocols_and_pipelines_keep_their_ids(work):
    with open_store("graph.db") as store:
        specs = {each.id: PipelineSpec(each.steps) for each in store.pipelines() if each.steps}
        assert {each.id for each in store.protocols()} == set(work["protocols"])
        assert {each.protocol for each in store.outcomes()} <= set(work["protocols"])
        assert {each.id: each.table for each in store.tasks()} == work["tables"]
    catalogued = specs.keys() & set(work["catalog"]["binary"])
    assert catalogued
    for id in catalogued:
        assert specs[id].id == id
        assert can_run(specs[id], "binary")


@each_archive
def test_an_outbox_is_delivered(work, pipelore):
    with open_store("graph.db") as store:
        (folder := outbox._folder_of(store)).mkdir(parents=True)
    shutil.copy("outbox.json", folder)
    runs = pipelore("runs --graph graph.db --json").json["runs"]
    assert work["waiting_run"] in [run["id"] for run in runs]
    assert not list(folder.glob("*.json"))
