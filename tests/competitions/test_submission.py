import numpy as np
import pytest

from pipelore.competitions.submission import Predicted, check_submission, write_submission
from pipelore.errors import PipeloreError
from tests.competitions.folders import read, usual

RIGHT = "id,sold\n25,0\n26,1\n27,0.5\n28,1e-9\n"


@pytest.fixture(scope="module")
def form(tmp_path_factory):
    return read(tmp_path_factory.mktemp("shops"), usual(says="AUC")).prepared.submission


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (RIGHT.replace("id,sold", "sold,id"), "header differs"),
        (RIGHT.replace(",", ";"), "header differs"),
        ("", "header differs"),
        (RIGHT + "29,0\n", "it has 5 rows, and the sample has 4"),
        (RIGHT.replace("26,1", "26,1,1"), "row 2 does not have 2 cells"),
        (RIGHT.replace("25", "25.0"), "row 1 differs from the sample in its id"),
        (RIGHT.replace("26,1", "26,"), "row 2 has no probability"),
        (RIGHT.replace("26,1", "26,nan"), "row 2 has no probability"),
        (RIGHT.replace("0.5", "1.5"), "row 3 has no probability"),
    ],
)
def test_a_file_that_differs_from_the_sample_is_refused(form, tmp_path, text, fault):
    (path := tmp_path / "submission.csv").write_text(RIGHT)
    check_submission(form, path)
    path.write_text(text)
    with pytest.raises(PipeloreError, match=fault):
        check_submission(form, path)


@pytest.mark.parametrize("chances", [np.full((3, 2), 0.5), np.full((4, 2), np.nan), None])
def test_bad_predictions_leave_the_earlier_submission(form, tmp_path, chances):
    (path := tmp_path / "submission.csv").write_text(RIGHT)
    with pytest.raises(PipeloreError, match="does not fit the sample"):
        write_submission(form, {"sold": Predicted([0] * 4, (0, 1), chances)}, path)
    assert [each.read_text() for each in tmp_path.iterdir() if each.is_file()] == [RIGHT]


def test_a_label_that_is_no_class_is_refused(tmp_path):
    form = read(tmp_path, usual(says="accuracy")).prepared.submission
    with pytest.raises(PipeloreError, match="row 3 has no label that 'sold' can take"):
        write_submission(form, {"sold": Predicted([0, 1.0, 2, 1])}, tmp_path / "submission.csv")


def test_a_folder_that_cannot_be_written_is_named(form, tmp_path):
    predictions = {"sold": Predicted([0] * 4, (0, 1), np.full((4, 2), 0.5))}
    with pytest.raises(PipeloreError, match="Cannot write"):
        write_submission(form, predictions, tmp_path / "none" / "submission.csv")
