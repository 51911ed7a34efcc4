import subprocess
import sys

import pytest

from pipelore.encoders import cache
from pipelore.encoders.cache import cached_keys, cached_vectors, save_vectors_in, store_vectors
from pipelore.paths import cache_folder


@pytest.fixture(autouse=True)
def _nothing_unsaved(monkeypatch):
    monkeypatch.setattr(cache, "_unsaved_vectors", {})


def vectors(numbers):
    return {b"%d" % number: b"%800d" % number for number in numbers}


def test_each_known_vector_comes_with_the_place_of_its_key():
    keys = list(vectors(range(2_500)))
    assert list(cached_vectors(keys)) == []
    assert not cache_folder().exists()
    store_vectors(vectors(range(0, 2_500, 2)))
    assert [(at, int(each)) for at, each in cached_vectors(keys)] == [
        (number, number) for number in range(0, 2_500, 2)
    ]
    assert cached_keys(keys) == set(keys[::2])


def test_the_oldest_give_way_and_the_file_stops_growing(monkeypatch):
    monkeypatch.setattr(cache, "_MOST_CACHED_BYTES", 1_000_000)
    for start in range(0, 5_000, 100):
        store_vectors(vectors(range(start, start + 100)))
    known = sorted(map(int, cached_keys(list(vectors(range(5_000))))))
    assert known == list(range(known[0], 5_000))
    assert len(known) > 800
    assert (cache_folder() / "vectors.sqlite").stat().st_size < 1_200_000


def test_processes_that_write_at_once_lose_nothing():
    script = """
import sys
from pipelore.encoders.cache import store_vectors
for number in range(int(sys.argv[1]), int(sys.argv[1]) + 60):
    store_vectors({b"%d" % number: b"vector"})
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, n]) for n in ("0", "40", "80")]
    assert [each.wait() for each in writers] == [0, 0, 0]
    assert len(cached_keys(list(vectors(range(200))))) == 140


def test_where_nothing_can_be_written_the_process_remembers(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PIPELORE_CACHE", str(tmp_path / "file" / "below a file"))
    store_vectors({b"key": b"vector"})
    assert list(cached_vectors([b"other", b"key"])) == [(1, b"vector")]
    assert cached_keys([b"other", b"key"]) == {b"key"}


def test_a_damaged_file_is_begun_anew():
    store_vectors(vectors(range(3)))
    (cache_folder() / "vectors.sqlite").write_bytes(b"damage" * 1_000)
    assert cached_keys([b"1"]) == set()
    store_vectors(vectors([7]))
    assert (cached_keys([b"1", b"7"]), cache._unsaved_vectors) == ({b"7"}, {})


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such permissions")
def test_other_users_cannot_read_it():
    store_vectors(vectors([1]))
    assert (cache_folder() / "vectors.sqlite").stat().st_mode & 0o077 == 0


def test_vectors_can_be_kept_in_another_folder_or_off_the_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("PIPELORE_VECTORS", "restored afterwards")
    save_vectors_in(tmp_path / "job")
    store_vectors(vectors([1]))
    assert (tmp_path / "job" / "vectors.sqlite").exists()
    save_vectors_in(None)
    store_vectors(vectors([2]))
    assert cached_keys(list(vectors([1, 2]))) == {b"2"}
    assert not cache_folder().exists()
