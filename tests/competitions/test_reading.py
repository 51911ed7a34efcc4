import pandas as pd
import pytest

from pipelore.competitions.reading import read_competition
from pipelore.errors import PipeloreError
from tests.competitions.folders import (
    read,
    reason,
    scored_by,
    shop,
    submitted,
    tables_of,
    tasks_of,
    usual,
    written,
)


def test_a_usual_folder_is_read_with_a_reason_for_each_point(tmp_path):
    competition = read(tmp_path, usual(says="accuracy", refunds=(3, 1, 4, 1, 5)))
    assert (competition.name, competition.id, competition.targets) == ("shops", ("id",), ("sold",))
    assert (competition.problem, competition.metric) == ("binary", "accuracy")
    assert [each.point for each in competition.reasons] == [
        *("description", "sample", "test table", "training table", "id", "target", "problem"),
        *("metric", "submission", "left out"),
    ]
    assert all(each.why.endswith(".") and not each.is_doubt for each in competition.reasons)
    assert reason(competition, "left out").value == "'refunds'"
    assert list(tasks_of(competition)[0].features) == ["size", "town"]
    assert submitted(competition, tmp_path) == ["id,sold", "25,0", "26,1", "27,0", "28,1"]


def test_nothing_is_written_into_the_folder(tmp_path):
    read(tmp_path, files := usual())
    assert {path.name for path in (tmp_path / "shops").rglob("*")} == set(files)


def test_a_description_alone_gives_what_it_can(tmp_path):
    text = scored_by("log loss") + "\n## Submission File\n\n```\nshop_id,sold\n1,0.5\n2,0.5\n```\n"
    competition = read(tmp_path, {"description.md": text})
    assert (competition.metric, competition.id) == ("log_loss", ("shop_id",))
    assert competition.targets == ("sold",)
    with pytest.raises(PipeloreError, match=r"There are no tables.* --train"):
        competition.require_prepared()
    assert read_competition(tmp_path / "shops" / "description.md", tmp_path).metric == "log_loss"


def test_a_metric_that_is_lacking_gets_a_stand_in_and_names_the_option(tmp_path):
    competition = read(tmp_path, usual((1.5, 2.5, 9), says="the Kendall tau correlation"))
    assert (competition.metric, competition.prepared.options.metric) == (None, "rmse")
    assert reason(competition, "metric").is_doubt
    assert "--metric" in reason(competition, "metric").why


def test_the_description_may_be_left_unread(tmp_path):
    competition = read(tmp_path, usual(says="log loss"), description="none")
    assert (competition.metric, competition.prepared.options.describe) == (None, None)


def test_what_the_user_gives_prevails(tmp_path):
    train, test = shop(sold=(0, 1, 2), visits=(3, 5, 8), share=(1, 2))
    files = usual(says="accuracy") | {"a.csv": train, "b.csv": test}
    files["c.csv"] = test[["id"]].assign(sold=0)
    given = {"train": "a.csv", "test": tmp_path / "shops" / "b.csv", "sample": "c"}
    competition = read(
        tmp_path, files, target="Visits", metric="neg_mean_absolute_error", weight="share", **given
    )
    [task] = tasks_of(competition)
    assert (task.target, task.metric.name, task.weight) == ("visits", "mae", "share")
    assert list(task.features) == ["size", "town"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"target": ["slod"]}, "Did you mean 'sold'"),
        ({"id": ["idd"]}, "Did you mean 'id'"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"train": "trian.csv"}, "Did you mean 'train.csv'"),
        ({"submit": "label"}, "Did you mean 'labels'"),
        ({"submit": "classes"}, "which the sample lacks"),
        ({"target": ["sold", "size"]}, "--target names 2 columns"),
        ({"metric": "rmse", "problem": "binary"}, "does not apply"),
    ],
)
def test_a_bad_option_is_an_error(tmp_path, given, message):
    with pytest.raises(PipeloreError, match=message):
        read(tmp_path, usual(), **given)


def test_a_path_that_is_no_competition_is_an_error(tmp_path):
    written(tmp_path, {"a.csv": "x\n1\n", "b.zip": b"no zip", "empty/.keep": ""})
    for name, message in [
        ("none", "There is no folder"),
        ("a.csv", "is one table"),
        ("b.zip", "is damaged"),
        ("empty", "holds no description and no table"),
    ]:
        with pytest.raises(PipeloreError, match=message):
            read_competition(tmp_path / name, tmp_path / "workspace")


def test_files_of_a_european_spreadsheet_keep_their_numbers_and_their_layout(tmp_path):
    files = usual(("1,250", "2,500", "0,125"), shown="0,5", says="RMSE")
    for name in ("train.csv", "test.csv", "sample_submission.csv"):
        frame = files[name].rename(columns={"sold": "Größe"})
        files[name] = frame.to_csv(index=False, sep=";", decimal=",").encode("cp1252")
    competition = read(tmp_path, files)
    assert tasks_of(competition)[0].truth.y[:3].tolist() == [1.25, 2.5, 0.125]
    with pytest.raises(UnicodeDecodeError):
        submitted(competition, tmp_path)
    assert (tmp_path / "submission.csv").read_bytes().startswith(b"id;Gr\xf6\xdfe\n25;0,25\n")


def _of_ids(column, files=None):
    ids = pd.DataFrame({"id": [f"clip{n}" for n in range(28)], column: [0, 1] * 14})
    return {"train.csv": ids[:24], "sample_submission.csv": ids[24:]} | (files or {})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (_of_ids("EncodedPixels"), r"masks \(segmentation\)"),
        (_of_ids("PredictionString"), r"\(detection\)"),
        (_of_ids("bird", {f"audio/clip{n}.wav": "" for n in range(3)}), r"audio \(3 .wav files\)"),
        (_of_ids("cat", {"train.7z": ""}), "'train.7z'.* unpack"),
        (_of_ids("y", {f"train/{n}.csv": "" for n in range(101)}), "a file for each row"),
        (_of_ids("y"), "nothing but an id"),
    ],
)
def test_a_kind_of_task_that_cannot_be_solved_is_named(tmp_path, files, message):
    with pytest.raises(PipeloreError, match=message):
        read(tmp_path, files).require_prepared()


def test_free_text_is_refused_as_a_target(tmp_path):
    rows = pd.DataFrame({"id": range(300), "text": "a b", "reply": [f"to {n}" for n in range(300)]})
    files = {"train.csv": rows[:290], "test.csv": rows[290:][["id", "text"]]}
    competition = read(tmp_path, files | {"sample_submission.csv": rows[290:][["id", "reply"]]})
    assert "asks for text or lists" in competition.obstacle
    assert competition.targets == ("reply",)


def test_a_column_that_the_test_rows_leave_empty_is_no_input(tmp_path):
    files = usual(refunds=(3, 1, 4))
    files["test.csv"] = files["test.csv"].assign(refunds="", sold="?").rename(columns=str.upper)
    train, test = tables_of(read(tmp_path, files))
    assert (list(train), list(test)) == (["id", "size", "town", "sold"], ["id", "size", "town"])


def test_an_error_names_a_file_by_its_place_in_the_folder(tmp_path):
    with pytest.raises(PipeloreError, match=r"^Row 3 of train\.csv has 2 cells"):
        read(tmp_path, usual() | {"train.csv": "id,size,sold\n1,2,0\n2,3\n3,4,1\n"})
