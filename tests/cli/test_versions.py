from pipelore.kg.starter import starter_model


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
