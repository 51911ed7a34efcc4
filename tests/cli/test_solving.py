import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from pipelore.predictor.storage import check_destination
from tests.serving import wait_for
from tests.solving.samples import agreement, competition, zipped


def test_a_dry_run_gives_each_point_with_its_reason_and_writes_nothing(pipelore, tmp_path):
    competition(tmp_path / "renewals")
    Path("renewals.zip").write_bytes(zipped(tmp_path / "renewals"))
    before = sorted(tmp_path.rglob("*"))
    read = pipelore("solve renewals --dry-run --json --graph new.db").json
    assert (read["metric"], read["targets"], read["id"]) == ("roc_auc", ["y"], "id")
    assert (read["form"], read["budget"], read["obstacle"]) == ("probability", 60, None)
    reasons = {each["point"]: each["reason"] for each in read["reasons"]}
    assert reasons.keys() >= {"id", "target", "metric", "validation"}
    printed = " ".join(pipelore("solve renewals --dry-run").out.split())
    assert all(each in printed for each in reasons.values())
    assert pipelore("solve renewals.zip --dry-run --json").json == read
    assert sorted(tmp_path.rglob("*")) == before

    with Path("renewals/description.md").open("a") as description:
        description.write("The time budget is 2 hours.")
    assert pipelore("solve renewals --dry-run --json").json["budget"] == 7_200
    other = pipelore("solve renewals --dry-run --json --metric f1 --submit labels --budget 9").json
    assert (other["metric"], other["form"], other["budget"]) == ("f1", "labels", 9)
    assert [each["value"] for each in other["reasons"] if each["point"] == "budget"] == ["9 s"]


def test_a_description_alone_gives_what_it_can_and_is_not_run(pipelore, tmp_path):
    (tmp_path / "text").mkdir()
    Path("text/description.md").write_text("Submissions are scored by mean absolute error.")
    read = pipelore("solve text --dry-run --json").json
    assert (read["metric"], read["targets"], read["id"]) == ("mae", [], None)
    assert "CANNOT RUN" in pipelore("solve text --dry-run").out
    refused = pipelore("solve text")
    assert (refused.status, refused.err) == (2, f"Error: {read['obstacle']}\n")
    assert not Path("pipelore-model").exists()


def test_the_folder_itself_is_refused_as_the_output(pipelore, tmp_path):
    competition(tmp_path / "renewals")
    refused = pipelore("solve renewals --out renewals")
    assert (refused.status, "Choose another --out" in refused.err) == (2, True)


@pytest.mark.slow
def test_a_second_solution_keeps_the_first(pipelore, tmp_path, monkeypatch):
    answers = competition(tmp_path / "renewals")
    monkeypatch.chdir("renewals")
    first = pipelore("solve . --trials 2 --no-starter --json").json
    assert (first["reading"]["metric"], first["task"]["name"]) == ("roc_auc", "renewals:y")
    assert agreement(first["submission"], answers) > 0.8
    served = pipelore("predict pipelore-model test.csv --proba --keep id --json").json["columns"]
    submitted = pd.read_csv(first["submission"], index_col="id")["y"]
    assert submitted[served["id"]].tolist() == pytest.approx(served["1"])

    Path("pipelore-model/notes.txt").write_text("Mine.")
    saved = {file.name: file.read_bytes() for file in Path("pipelore-model").glob("*.*")}
    second = pipelore("solve . --trials 1 --no-starter --submit labels")
    assert second.status == 0
    assert "pipelore-model-earlier-1" in second.err
    assert set(pd.read_csv("pipelore-model/submission.csv")["y"]) == {0, 1}
    assert Path("pipelore-model/notes.txt").read_bytes() == saved.pop("notes.txt")
    assert {f.name: f.read_bytes() for f in Path("pipelore-model-earlier-1").glob("*.*")} == saved
    assert pipelore("predict pipelore-model-earlier-1 test.csv").status == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_killed_run_leaves_a_submission_for_every_target(tmp_path, monkeypatch):
    answers, out = competition(tmp_path / "costs", "RMSE", is_several=True), tmp_path / "out"
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "pipelore", "solve", tmp_path / "costs", "--no-starter"]

    def is_good():
        with suppress(FileNotFoundError):
            return (pd.read_csv(out / "submission.csv").nunique() > 1).all()

    with psutil.Popen(
        [*command, "--budget", "900", "--out", out], stdout=subprocess.DEVNULL
    ) as run:
        try:
            wait_for(is_good)
        finally:
            run.send_signal(signal.SIGKILL)
    assert agreement(out / "submission.csv", answers) > 0.8
    assert not (out / "model.json").exists()
    check_destination(out)
