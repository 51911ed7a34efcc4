import pytest
from msgspec import structs

from pipelore.kg.records import Batch
from pipelore.kg.snapshot import write_snapshot
from pipelore.kg.starter import starter_feature_model, starter_model
from pipelore.metalearn.features import ranker
from pipelore.metalearn.gnn.inference import PROMOTED


@pytest.mark.slow
def test_forgetting_a_starter_task_makes_the_packaged_network_stale(pipelore):
    packaged = starter_model()
    before = pipelore("stats --json").json
    forgotten = pipelore(f"forget {packaged.tasks[0]} --json").json
    after = pipelore("stats --json").json
    assert set(forgotten["stale_versions"]) - {starter_feature_model().id} == {packaged.id}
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


def test_the_feature_networks_versions_are_listed_apart_and_chosen_alike(pipelore):
    def in_use():
        listed = pipelore("learn --list --json").json
        return {key: [each["id"] for each in listed[key] if each["in_use"]] for key in listed}

    packaged = starter_feature_model()
    theirs = structs.replace(packaged, id="theirs", created="9999")
    write_snapshot(Batch(model_versions=[theirs], settings={ranker.PROMOTED: "theirs"}), "theirs")
    told = pipelore("ingest snapshot theirs --no-starter").err
    assert told.count("is now in use") == 1
    assert "feature network is now in use" in told
    assert f"pipelore learn --use {packaged.id}" in told
    assert in_use() == {"versions": [starter_model().id], "feature_versions": ["theirs"]}
    assert "theirs" not in pipelore("learn --list").out
    assert pipelore("learn --list-features").out.startswith("theirs")

    told = pipelore(f"learn --use {packaged.id}").err
    assert told == f"The feature network is now version {packaged.id}, and was theirs.\n"
    assert in_use()["feature_versions"] == [packaged.id]
    assert pipelore("learn --rollback").status == 0
    assert in_use() == {"versions": [starter_model().id], "feature_versions": ["theirs"]}


def test_a_promotion_of_the_first_release_is_rolled_back(pipelore):
    version = structs.replace(starter_model(), id="old", rival=starter_model().id)
    write_snapshot(Batch(model_versions=[version], settings={PROMOTED: "old"}), "old")
    pipelore("ingest snapshot old --no-starter")
    assert f"now version {starter_model().id}, and was old" in pipelore("learn --rollback").err
    assert pipelore("learn --rollback").status == 2
