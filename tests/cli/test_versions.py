import pytest
from msgspec import structs

from pipelore.kg.records import Batch
from pipelore.kg.snapshot import write_snapshot
from pipelore.kg.starter import starter_model
from pipelore.metalearn.gnn.inference import PROMOTED


@pytest.mark.slow
def test_forgetting_a_starter_task_makes_the_packaged_network_stale(pipelore):
    packaged = starter_model()
    before = pipelore("stats --json").json
    forgotten = pipelore(f"forget {packaged.tasks[0]} --json").json
    after = pipelore("stats --json").json
    assert forgotten["stale_versions"] == [packaged.id]
    assert before["outcomes"] - after["outcomes"] == forgotten["outcomes"] > 0
    assert "pipelore learn" in pipelore("recommend customers.csv --target y").err
    assert pipelore("learn --list").out.rstrip().endswith("in use, stale")


def test_without_the_train_extra_the_install_command_is_named(pipelore, monkeypatch):
    monkeypatch.setattr("pipelore.errors.find_spec", lambda name: None)
    for command in ("learn", "evaluate"):
        reply = pipelore(command)
        assert reply.status == 2
        assert "pip install 'pipelore[train]'" in reply.err


def test_a_snapshot_chooses_the_network_only_if_the_graph_has_not(pipelore):
    for name in ("mine", "theirs"):
        version = structs.replace(starter_model(), id=name)
        write_snapshot(Batch(model_versions=[version], settings={PROMOTED: name}), name)
    assert "network is now in use" in pipelore("ingest snapshot mine --no-starter").err
    assert "network" not in pipelore("ingest snapshot theirs").err
    versions = pipelore("learn --list --json").json["versions"]
    assert [each["id"] for each in versions if each["in_use"]] == ["mine"]
