import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.predictor.loading import load_model
from pipelore.predictor.model import Model
from pipelore.predictor.storage import check_destination, save_model
from tests.predictor.test_model import model

__all__ = ["model"]
ARTIFACTS = {"pipeline.py": "# code\n", "report.html": "<p>é</p>"}


@pytest.fixture
def folder(tmp_path, model):
    save_model(model, tmp_path / "model", ARTIFACTS)
    return tmp_path / "model"


def changed(model, **fields):
    return Model(structs.replace(model.record, **fields), model.pickles)


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_an_untouched_model_of_the_task_is_replaced_and_other_files_stay(model, folder):
    (folder / "notes.txt").write_text("mine")
    assert save_model(changed(model, run="later"), folder, ARTIFACTS) is None
    assert load_model(folder).record.run == "later"
    assert (folder / "notes.txt").read_text() == "mine"
    assert list(folder.parent.iterdir()) == [folder]
    assert len(list(folder.glob("fitted-*"))) == 1


@pytest.mark.parametrize(
    "touch",
    [
        lambda folder: (folder / "pipeline.py").write_text("# edited\n"),
        lambda folder: (folder / "report.html").write_text("annotated"),
        lambda folder: (folder / "run.json").write_text("mine"),
        lambda folder: (next(folder.glob("fitted-*")) / "mine.txt").write_text("mine"),
        lambda folder: next(folder.glob("*/*.pkl.zst")).write_bytes(b"tuned"),
        lambda folder: next(folder.glob("*/checksums.json")).unlink(),  # as the first release saved
    ],
)
def test_a_model_that_may_have_been_edited_is_moved_aside_whole(model, folder, touch):
    touch(folder)
    before, aside = contents(folder), folder.with_name("model-earlier-1")
    assert save_model(model, folder, ARTIFACTS).endswith(f"edited, so it is now in {aside}.")
    assert contents(aside) == before
    assert save_model(model, folder, ARTIFACTS) is None


def test_each_model_of_another_task_is_kept(model, folder):
    for task in ("second", "third"):
        assert "is for another task" in save_model(changed(model, task=task), folder, ARTIFACTS)
    tasks = [load_model(each).record.task for each in sorted(folder.parent.iterdir())]
    assert tasks == ["third", model.record.task, "second"]


def test_runs_that_save_at_once_lose_nothing(model, tmp_path):
    runs = {f"run-{n}": check_destination(tmp_path / "model") for n in range(6)}
    with ThreadPoolExecutor(len(runs)) as threads:
        list(threads.map(lambda run: runs[run].save(changed(model, run=run), ARTIFACTS), runs))
    assert {load_model(each).record.run for each in tmp_path.iterdir()} == runs.keys()


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_links_are_followed_to_the_folder_and_never_written_through(model, folder, tmp_path):
    (mine := tmp_path / "mine.py").write_text("# mine\n")
    (folder / "pipeline.py").unlink()
    (folder / "pipeline.py").symlink_to(mine)
    (link := tmp_path / "latest").symlink_to(folder)
    save_model(changed(model, run="later"), link, ARTIFACTS)
    assert (mine.read_text(), load_model(folder).record.run) == ("# mine\n", "later")
    shutil.rmtree(folder)
    save_model(model, link, ARTIFACTS)
    assert link.is_symlink()
    assert load_model(folder).record.run == model.record.run


def test_a_save_that_fails_leaves_the_earlier_model(model, folder, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(Path, "write_bytes", full)
    for place in (folder, folder.with_name("new")):
        with pytest.raises(PipeloreError, match="No space left"):
            save_model(changed(model, task="another"), place, ARTIFACTS)
    assert contents(folder) == before
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("is_taken_away", [False, True])
def test_a_models_predictions_go_with_it(folder, model, is_taken_away):
    save_model(model, folder, {"predictions.csv": b"old"})
    if is_taken_away:
        (folder / "predictions.csv").unlink()
    assert save_model(model, folder, ARTIFACTS) is None
    assert not (folder / "predictions.csv").exists()


def test_the_users_own_predictions_stay_or_are_kept_aside(folder, model):
    (folder / "predictions.csv").write_text("mine")
    assert save_model(model, folder, ARTIFACTS) is None
    assert (folder / "predictions.csv").read_text() == "mine"
    assert "model-earlier-1" in save_model(model, folder, {"predictions.csv": b"new"})
    assert (folder.parent / "model-earlier-1" / "predictions.csv").read_text() == "mine"
    assert (folder / "predictions.csv").read_text() == "new"


def test_a_folder_with_only_a_submission_is_taken(tmp_path, model):
    (tmp_path / "submission.csv").write_text("mine")
    assert save_model(model, tmp_path, ARTIFACTS) is None
    assert (tmp_path / "submission.csv").read_text() == "mine"


def test_predictions_that_come_later_go_with_their_model_and_replace_nothing(folder, model):
    (folder / "predictions.csv").write_text("mine")
    destination = check_destination(folder)
    assert "model-earlier-1" in destination.save(model, ARTIFACTS, later=["predictions.csv"])
    assert (folder.parent / "model-earlier-1" / "predictions.csv").read_text() == "mine"
    with pytest.raises(PipeloreError, match="meanwhile"):
        destination.add(changed(model, run="another"), {"predictions.csv": b"theirs"})
    destination.add(model, {"predictions.csv": b"new"})
    with pytest.raises(PipeloreError, match="meanwhile"):
        destination.add(model, {"predictions.csv": b"newer"})
    assert (folder / "predictions.csv").read_text() == "new"
    assert save_model(model, folder, ARTIFACTS) is None
    assert not (folder / "predictions.csv").exists()
