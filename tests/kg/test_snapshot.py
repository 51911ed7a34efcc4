import gzip
import json
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch, PipelineRecord
from pipelore.kg.snapshot import export_graph, merge_batch, read_snapshot, write_snapshot
from pipelore.pipelines.spec import Step
from tests.kg.samples import (
    assert_identical,
    contents,
    groundwork,
    outcome,
    pipeline,
    run,
    screening,
    table,
    task,
    whole_graph,
)

NAMES = st.text(max_size=6)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
PARAMETERS = st.none() | st.booleans() | st.integers() | NUMBERS | NAMES


def mappings(values):
    return st.dictionaries(NAMES, values, max_size=3)


@st.composite
def graphs(draw):
    batch = groundwork()
    batch.tables[1] = table(name=draw(NAMES), columns=draw(mappings(NAMES)))
    batch.tasks[0] = task(profile=draw(mappings(NUMBERS)), group=draw(st.none() | NAMES))
    step = Step("trees", 1, draw(mappings(PARAMETERS)))
    batch.pipelines[0] = PipelineRecord(id="forest", description=draw(NAMES), steps=(step,))
    scores = mappings(st.lists(st.none() | NUMBERS, max_size=3).map(tuple))
    batch.outcomes = [outcome(scores=draw(scores), blend_weight=draw(st.none() | NUMBERS))]
    batch.settings = dict(sorted(draw(mappings(NAMES)).items()))
    return batch


@pytest.fixture
def path(tmp_path):
    write_snapshot(whole_graph(), tmp_path / "graph.jsonl.gz")
    return tmp_path / "graph.jsonl.gz"


def edit_lines(path, edit):
    lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
    path.write_bytes(gzip.compress(b"".join(edit(lines))))


def two_tasks_by_two_pipelines():
    batch = groundwork()
    batch.outcomes = [outcome(t.id, p.id) for t in batch.tasks for p in batch.pipelines]
    batch.settings = {"loaded": "yes"}
    return batch


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(batch=graphs())
def test_any_graph_survives_a_snapshot_and_a_store(tmp_path_factory, batch):
    folder = tmp_path_factory.mktemp("trip")
    write_snapshot(batch, folder / "first")
    assert_identical(read_snapshot(folder / "first"), batch)
    with open_store(folder / "graph.db") as store:
        merge_batch(store, read_snapshot(folder / "first"))
        export_graph(store, folder / "second")
    assert (folder / "second").read_bytes() == (folder / "first").read_bytes()


def test_a_graph_moves_from_sqlite_to_any_store_and_back(graph_location, tmp_path):
    with open_store(tmp_path / "origin.db") as origin:
        origin.write(whole_graph())
        export_graph(origin, tmp_path / "out")
    with open_store(graph_location) as middle:
        merge_batch(middle, read_snapshot(tmp_path / "out"))
        export_graph(middle, tmp_path / "back")
    with open_store(tmp_path / "end.db") as end:
        merge_batch(end, read_snapshot(tmp_path / "back"))
        assert_identical(contents(end), whole_graph())
    assert (tmp_path / "back").read_bytes() == (tmp_path / "out").read_bytes()


def test_any_json_reader_can_read_a_snapshot(path):
    header, first, *others, end = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    assert header == {"format": "pipelore-snapshot", "version": 2}
    assert first["table"]["id"] == "cars"
    assert end == {"end": {"records": 1 + len(others)}}


def test_a_snapshot_without_screenings_is_of_the_first_version(path):
    write_snapshot(groundwork(), path)
    assert json.loads(gzip.decompress(path.read_bytes()).splitlines()[0])["version"] == 1


def test_equal_content_gives_equal_bytes(tmp_path):
    one = Batch(
        outcomes=[outcome(), outcome("price")],
        runs=[run(budget=60)],
        settings={"a": "1", "b": "2"},
    )
    other = Batch(
        outcomes=[outcome("price"), outcome(predict_seconds=float("0"))],
        runs=[run(budget=60.0)],
        settings={"b": "2", "a": "1"},
    )
    write_snapshot(one, tmp_path / "one")
    write_snapshot(other, tmp_path / "other")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()
    assert (tmp_path / "one").read_bytes()[4:8] == bytes(4)  # gzip's time stamp


def test_a_failed_write_keeps_the_old_snapshot(path):
    with pytest.raises(PipeloreError, match="cannot be stored"):
        write_snapshot(Batch(tasks=[task(profile={"skew": math.nan})]), path)
    assert read_snapshot(path) == whole_graph()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["missing/graph.jsonl.gz", "folder"])
def test_an_unusable_path_is_explained(tmp_path, name):
    (tmp_path / "folder").mkdir()
    with pytest.raises(PipeloreError, match="Cannot write the snapshot"):
        write_snapshot(Batch(), tmp_path / name)
    with pytest.raises(PipeloreError, match="Cannot read the snapshot"):
        read_snapshot(tmp_path / name)
    assert list(tmp_path.iterdir()) == [tmp_path / "folder"]


def test_an_export_replaces_only_a_snapshot(tmp_path):
    (tmp_path / "table").write_text("a,b\n1,2\n")
    with open_store(tmp_path / "graph.db") as store:
        for _ in range(2):
            export_graph(store, tmp_path / "snapshot")
        with pytest.raises(PipeloreError, match="exists and is no snapshot"):
            export_graph(store, tmp_path / "table")
    assert (tmp_path / "table").read_text() == "a,b\n1,2\n"


def test_an_export_never_overwrites_its_own_graph(tmp_path):
    with open_store(tmp_path / "graph.db") as store, pytest.raises(PipeloreError, match="itself"):
        export_graph(store, tmp_path / "graph.db")


@pytest.mark.parametrize(
    "content",
    [b"", b"age,bad\n", gzip.compress(b"age,bad\n"), gzip.compress(b'{"format":"x","version":1}')],
    ids=["empty", "text", "packed text", "other format"],
)
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(PipeloreError, match="not a Pipelore snapshot"):
        read_snapshot(path)


def test_a_snapshot_cut_at_any_byte_is_refused(path):
    whole = path.read_bytes()
    for length in range(2, len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(PipeloreError, match="cut short"):
            read_snapshot(path)


def test_a_failed_checksum_is_refused(path):
    packed = bytearray(path.read_bytes())
    packed[-8] ^= 1
    path.write_bytes(packed)
    with pytest.raises(PipeloreError, match="does not unpack"):
        read_snapshot(path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: lines[:-2] + lines[-1:], "19 records where its end line says 20"),
        (lambda lines: lines + lines[1:2], "line 23 comes after the end"),
        (lambda lines: [lines[0], b"{oops\n", *lines[2:]], "line 2 is not a valid record"),
        (lambda lines: [lines[0], b'{"pickle":{}}\n', *lines[2:]], "line 2.*pickle"),
        (lambda lines: [each.replace(b'"timeout"', b'"late"') for each in lines], "late.*status"),
        (
            lambda lines: [lines[0].replace(b"2", b"3"), *lines[1:]],
            "newer Pipelore.*Upgrade",
        ),
    ],
)
def test_a_damaged_snapshot_writes_nothing(path, edit, message):
    edit_lines(path, edit)
    with open_store() as store:
        with pytest.raises(PipeloreError, match=message):
            merge_batch(store, read_snapshot(path))
        assert contents(store) == Batch()


def test_a_dangling_reference_in_the_last_outcome_writes_nothing(path):
    batch = two_tasks_by_two_pipelines()
    batch.outcomes.append(outcome("price", "zombie"))
    write_snapshot(batch, path)
    with open_store() as store:
        with pytest.raises(PipeloreError, match="pipeline 'zombie'"):
            merge_batch(store, read_snapshot(path))
        assert contents(store) == Batch()


@pytest.mark.parametrize(
    ("sound", "spoilt", "message"),
    [
        (b"[0,0,2]", b"[0,0,3]", "among its screening's columns"),
        (b"[0,0,2]", b"[-1]", "among its screening's columns"),
        (b"[0,0,2]", b"[]", "among its screening's columns"),
        (b"false,2.5", b"false,-2.5", "must stand for"),
        (b"false,2.5", b"false,1e300", "must stand for"),
        (b":0.3}", b":30}", "from 0 to 1"),
    ],
)
def test_a_screening_that_makes_no_sense_is_refused(path, sound, spoilt, message):
    edit_lines(path, lambda lines: [each.replace(sound, spoilt) for each in lines])
    with pytest.raises(PipeloreError, match=f"line 15 is not a valid record.*{message}"):
        read_snapshot(path)


def test_screenings_arrive_in_parts_unless_one_dangles(store, monkeypatch):
    monkeypatch.setattr("pipelore.kg.snapshot._SCREENINGS_PER_WRITE", 1)
    batch, progress = groundwork(), []
    batch.screenings = [screening(), screening("price"), screening("zombie")]
    with pytest.raises(PipeloreError, match="task 'zombie'"):
        merge_batch(store, batch)
    assert contents(store) == Batch()
    batch.screenings.pop()
    merge_batch(store, batch, on_progress=lambda done, _: progress.append(done))
    assert (contents(store), progress) == (batch, [10, 11, 12])


def test_a_snapshot_may_refer_to_the_graph_and_leave_its_records_alone(path):
    write_snapshot(Batch(pipelines=[pipeline(depth=9)], outcomes=[outcome()]), path)
    with open_store() as store:
        store.write(groundwork())
        merge_batch(store, read_snapshot(path), replace=False)
        assert store.pipelines() == groundwork().pipelines
        assert store.outcomes() == [outcome()]


def test_an_interrupted_import_has_no_settings_and_can_be_finished(path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    write_snapshot(two_tasks_by_two_pipelines(), path)
    progress = []
    with open_store() as store:
        with pytest.raises(KeyboardInterrupt):
            merge_batch(store, read_snapshot(path), on_progress=interrupt)
        assert store.settings() == {}
        merge_batch(store, read_snapshot(path), on_progress=lambda *counts: progress.append(counts))
        assert contents(store) == two_tasks_by_two_pipelines()
    assert progress == [(13, 15), (14, 15), (15, 15)]


def test_a_line_without_end_or_without_a_record_is_refused(path, monkeypatch):
    edit_lines(path, lambda lines: [lines[0], b"{}" + b" " * 5_000 + b"\n", *lines[1:]])
    with pytest.raises(PipeloreError, match="line 2 holds no record"):
        read_snapshot(path)
    monkeypatch.setattr("pipelore.kg.snapshot._LONGEST_LINE", 5_000)
    with pytest.raises(PipeloreError, match="line 2 is past the limit of 5,000 bytes"):
        read_snapshot(path)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    write_snapshot(groundwork(), "~/graph.jsonl.gz")
    assert read_snapshot("~/graph.jsonl.gz") == read_snapshot(tmp_path / "graph.jsonl.gz")
