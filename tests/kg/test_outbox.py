import pytest

from pipelore.errors import GraphError
from pipelore.kg.outbox import Outbox, PendingWrite, _folder_of, deliver_waiting
from pipelore.kg.records import Batch
from pipelore.metalearn.graph.opening import open_graph
from tests.kg.samples import groundwork, screening, whole_graph
from tests.samples import customers, task_of


@pytest.fixture
def outage(store, monkeypatch):
    """Call it with True or False."""
    write, state = store.write, {"is_down": False}

    def unreliably(*arguments, **options):
        if state["is_down"]:
            raise GraphError("It is down.")
        write(*arguments, **options)

    monkeypatch.setattr(store, "write", unreliably)
    monkeypatch.setattr("pipelore.kg.outbox._SHARE_FOR_TRYING", 1.0)
    return lambda is_down: state.update(is_down=is_down)


def test_the_model_is_delivered_and_the_next_command_writes_the_outcomes(run, store, outage):
    result = run(task_of(customers()), lambda *_: outage(True), trials=3)
    assert result.record.score > 0.9
    assert result.trouble.startswith("It is down. The outcomes wait in")
    assert not deliver_waiting(store)
    assert store.stats().outcomes == 1

    with open_graph(store.location, starter=False) as later:
        weights = {each.pipeline: each.blend_weight for each in later.outcomes()}
        assert weights == pytest.approx(
            {r.pipeline: r.weight for r in result.leaderboard}, abs=1e-4
        )
        assert later.runs() == [result.record]
        assert not deliver_waiting(later)


def test_pending_writes_are_delivered_when_the_graph_is_back(store, outage):
    outbox = Outbox(store)
    outage(True)
    outbox.send(PendingWrite(whole_graph()))
    outage(False)
    outbox.send(PendingWrite(Batch()))
    assert outbox.trouble is None
    assert store.outcomes() == whole_graph().outcomes
    assert not deliver_waiting(store)


def test_screenings_wait_where_the_first_release_does_not_look(store, outage):
    outage(True)
    (outbox := Outbox(store)).send(PendingWrite(groundwork()))
    assert len(list(_folder_of(store).glob("*.json"))) == 1
    for gain in (0.25, 0.5):
        outbox.send(PendingWrite(Batch(screenings=[screening(gain=gain)])))
    assert list(_folder_of(store).glob("*.json")) == []
    outage(False)
    assert deliver_waiting(store)
    assert store.screenings() == [screening(gain=0.5)]
    assert list(_folder_of(store).iterdir()) == []


def test_an_unwritable_outbox_is_reported(store, outage, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr("pipelore.kg.outbox._folder_of", lambda _: tmp_path / "file" / "below")
    outage(True)
    (outbox := Outbox(store)).send(PendingWrite(whole_graph()))
    assert "Nor can the outcomes wait" in outbox.trouble
