"""OpenML ingestion, against the loopback server of `openml_server.py`."""

import os
import threading
from pathlib import Path

import pytest

from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import catalog
from tests.ingest.openml_server import PREFIX, Server
from tests.ingest.samples import published, stored_outcomes


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("pipelore.ingest.sources.openml.client.EVALUATIONS_PER_PAGE", 4)
    monkeypatch.setattr("pipelore.ingest.sources.openml.transport.PAUSES", (0, 0))
    with Server() as started:
        (tmp_path / "openml").mkdir()
        (tmp_path / "openml" / "config").write_text(
            f"server={started.address}{PREFIX}\napikey = k1"
        )
        threading.Thread(target=started.serve_forever, args=[0.01], daemon=True).start()
        yield started
        started.released.set()
        started.shutdown()


@pytest.fixture
def ingest(pipelore, server):
    server.add_made_up_work()
    address = server.address + PREFIX
    return lambda options: pipelore(f"ingest openml --server {address} --no-starter {options}")


def losses():
    return dict(stored_outcomes()[["description", "loss"]].values.tolist())


def test_every_page_is_read_and_an_empty_result_is_no_error(ingest, server):
    reply = ingest("--suite small --json")
    assert (reply.json["source"], reply.json["runnable"]) == ("openml:suite/8", 4)
    assert "task 2 (customers) has no evaluation" in reply.err
    assert any("offset/4" in path for path in server.asked)
    found = losses()
    assert found.pop("weka.J48 (C 0.9, M 2)") == pytest.approx(0.3)
    assert sorted(found.values()) == pytest.approx([0.15, 0.2, 0.25, 0.3])
    assert all(name.endswith("StandardScaler") for name in found)
    with open_store() as store:
        [task] = store.tasks()
    assert (task.name, task.problem, task.rows) == ("customers:y", "binary", 90)


def test_a_study_asks_for_its_own_runs_alone(ingest, server):
    assert ingest("--study 9 --json").json["outcomes"] == 5
    assert all("/study/9" in path for path in server.asked if path.startswith("evaluation"))


def test_a_legacy_study_is_the_tagged_runs_that_it_lists(ingest):
    assert ingest("--study 14 --json").json["outcomes"] == 2
    assert sorted(losses().values()) == pytest.approx([0.15, 0.2])


@pytest.mark.parametrize("code", [362, 363, 364])
def test_a_data_set_without_qualities_keeps_its_task(ingest, server, code):
    server.refusals = {"data/qualities/7": code}
    reply = ingest("1 --json")
    assert (reply.json["outcomes"], "no meta-features" in reply.err) == (5, True)
    assert server.asked.count("data/qualities/7") == 1


def test_the_key_goes_only_to_the_server_that_it_is_for(ingest, server):
    ingest("1 --dry-run")
    assert server.keys == {"k1"}
    server.keys.clear()
    Path("openml/config").write_text("apikey=for-the-public-server")
    ingest("1")
    assert server.keys == {""}


def test_a_dry_run_leaves_no_graph_and_no_cache(ingest):
    assert ingest("1 --solve --dry-run --json").json["outcomes"] > 5
    assert not list(Path(os.environ["PIPELORE_GRAPH"]).parent.iterdir())


def test_a_damaged_download_is_not_kept(ingest, server):
    whole = server.replies["/download/7.arff"]
    server.replies["/download/7.arff"] = whole[:-200]
    assert "did not give the table of data set 7" in ingest("1 --solve --budget 1").err
    server.replies["/download/7.arff"] = whole
    assert ingest("1 --solve --dry-run --json").json["tasks"] == 2


def test_a_502_and_a_stall_are_tried_again(ingest, server):
    server.faults = {"offset/4": [502, "stall"], "task/1": [502], "flow/11": [502]}
    assert ingest("1 --timeout 2 --json").json["outcomes"] == 5
    assert not any(server.faults.values())


def test_after_an_outage_it_resumes_without_repeating_requests(ingest, server):
    server.faults = {"offset/4": [502] * 3}
    reply = ingest("1,2")
    assert reply.status == 2
    assert "OpenML task 1: OpenML did not give a list of evaluations in 3 tries" in reply.err

    server.asked.clear()
    assert ingest("1 2 --json").json["outcomes"] == 5
    assert not [p for p in server.asked if p.startswith(("task", "data")) or "0/task" in p]
    server.asked.clear()
    assert (ingest("1 2 --json").json["known"], server.asked) == (5, [])


def test_a_bad_record_is_reported_and_the_others_load(ingest, server):
    server.evaluations += [(1, 77, 0.5), (1, 1, 3.0)]
    reply = ingest("404 1")
    assert reply.status == 2
    assert "OpenML task 404: OpenML cannot give task 404: Unknown id." in reply.err
    assert "setup 77: OpenML lists no such setup" in reply.err
    assert "setup 1: 3 is not a possible accuracy" in reply.err
    assert len(losses()) == 4


def test_solving_joins_the_published_results_in_one_family(ingest, monkeypatch):
    monkeypatch.setattr(
        "pipelore.ingest.solver.catalog", lambda problem, kinds: catalog(problem)[:2]
    )
    assert ingest("1 --solve --dry-run --json").json["outcomes"] == 7
    assert ingest("1 --solve --json").json["outcomes"] == 7
    with open_store() as store:
        assert (store.stats().tasks, store.stats().families) == (2, 1)
        assert any("probe_trees" in task.profile for task in store.tasks())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give either task ids"),
        ("--suite 9", "Give it as --study"),
        ("--study small", "Give it as --suite"),
        ("1 --metric kb_relative_information_score", "--direction higher"),
    ],
)
def test_bad_options_are_explained(ingest, options, message):
    reply = ingest(options)
    assert (reply.status, message in reply.err) == (2, True), reply.err


def test_recorded_replies(pipelore, server, monkeypatch):
    recorded = published("openml")
    files = {
        "task/1882": "replies/tasks/1882/task.xml",
        "data/2": "replies/datasets/2/description.xml",
        "data/qualities/2": "replies/datasets/2/qualities.xml",
        "flow/16": "replies-r/flows/16/flow.xml",
        "flow/75243": "replies-r/flows/75243/flow.xml",
    }
    for path, file in files.items():
        server.replay(path, (recorded / file).read_text(encoding="utf-8"))
    arff = (recorded / "replies/datasets/2/dataset.arff").read_bytes().decode()
    server.replies["/data/download/1666876/phpFsFYVN"] = arff
    server.setups = {n: (16, [(16, "cp", f"0.0{n}")]) for n in range(1, 6)}
    server.setups[6] = (75243, [(75243, "ntree", "50")])
    server.evaluations = [(1882, setup, 0.9 + setup / 100) for setup in server.setups]
    server.faults = {"qualities": [502], "offset/4": ["stall"]}
    monkeypatch.setattr(
        "pipelore.ingest.solver.catalog", lambda problem, kinds: catalog(problem)[:1]
    )

    assert pipelore("ingest openml 1882 --solve --timeout 2 --no-starter --json").json["tasks"] == 2
    with open_store() as store:
        assert {(t.name, t.problem, t.rows) for t in store.tasks()} == {
            ("anneal:class", "multiclass", 898)
        }
        assert {"decision_tree", "random_forest"} <= {o.algorithm for o in store.operators()}
        assert (store.stats().outcomes, store.stats().families) == (7, 1)
