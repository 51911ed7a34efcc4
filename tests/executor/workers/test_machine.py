import psutil
import pytest

from pipelore.executor.workers import machine


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    (tmp_path / "memory").mkdir()
    return tmp_path


@pytest.mark.parametrize("file", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_containers_cap_bounds_the_memory_and_the_workers(cgroup, file):
    (cgroup / file).write_text(f"{2**30}\n")
    assert (machine.total_megabytes(), machine.affordable_workers()) == (1_024, 1)


def test_with_no_cap_the_machines_memory_counts(cgroup):
    (cgroup / "memory.max").write_text("max\n")
    assert machine.total_megabytes() == psutil.virtual_memory().total / 2**20
