import numpy as np
import pytest

from pipelore import PipeloreError
from pipelore.competitions.reading import read_competition
from pipelore.executor.results.row_predictions import TargetPredictions
from pipelore.predictor.storage import check_destination
from pipelore.solving.output import Output
from tests.competitions.folders import written
from tests.solving.samples import competition


@pytest.fixture(scope="module")
def form(tmp_path_factory):
    competition(folder := tmp_path_factory.mktemp("given") / "renewals")
    return read_competition(folder, tmp_path_factory.mktemp("work")).prepared.submission


def chance(value):
    return {"y": TargetPredictions(np.tile([1 - value, value], (60, 1)), np.zeros(60), (0, 1))}


def last_cell(folder):
    return (folder / "submission.csv").read_text().strip().rpartition(",")[2]


def test_a_run_replaces_its_own_submission_and_no_other(form, tmp_path):
    first, second = (Output(tmp_path / "out", form, lambda notice: None) for _ in range(2))
    first.write(chance(0.25))
    first.write(chance(0.5))
    assert first.notices == []
    check_destination(tmp_path / "out")  # as a killed run leaves it
    second.write(chance(0.75))
    first.write(chance(0.125))
    kept = {each.name: last_cell(each) for each in tmp_path.iterdir()}
    assert kept == {"out": "0.125", "out-earlier-1": "0.5", "out-earlier-2": "0.75"}
    assert "out-earlier-1" in second.notices[0]


def test_a_killed_run_can_be_repeated_where_the_user_keeps_files_too(form, tmp_path):
    out = written(tmp_path / "out", {"model.json": "{}", "notes.txt": "Mine."})
    output = Output(out, form, lambda notice: None)
    output.clear()
    check_destination(out)
    output.finish()
    assert [each.name for each in out.iterdir()] == ["notes.txt"]


def test_predictions_that_fail_the_check_leave_the_last_good_submission(form, tmp_path):
    output = Output(tmp_path / "out", form, lambda notice: None)
    output.write(chance(0.25))
    with pytest.raises(PipeloreError, match="does not fit the sample"):
        output.write(chance(np.nan))
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["submission.csv"]
    assert last_cell(tmp_path / "out") == "0.25"
