import threading

from pipelore.solving.workspace import workspace
from tests.serving import wait_for


def test_it_is_removed_after_the_block():
    with workspace() as folder:
        (folder / "table.csv").touch()
    assert wait_for(lambda: not folder.exists(), 30)


def test_a_slow_removal_is_finished_by_another_process(monkeypatch):
    released = threading.Event()
    with monkeypatch.context() as patch, workspace() as folder:
        patch.setattr("shutil.rmtree", lambda *_: released.wait())
        (folder / "table.csv").touch()
    released.set()
    assert wait_for(lambda: not folder.exists(), 30)
