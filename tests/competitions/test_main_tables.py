import pandas as pd
import pytest

from pipelore.competitions.reading import read_competition
from pipelore.errors import TooLargeError
from pipelore.tables.io.files import Upload
from pipelore.tables.io.limits import TableLimits, limited_to
from tests.competitions.folders import (
    read,
    reason,
    scored_by,
    shop,
    submitted,
    tables_of,
    tasks_of,
    usual,
    zipped,
)

TRAIN, TEST = shop(sold=(0, 1, 1))
SAMPLE = TEST[["id"]].assign(sold=0)
VALUES, LABELS = TRAIN.drop(columns="sold"), TRAIN[["id", "sold"]][::-1]
ANSWERS = TEST.assign(sold=[1, 1, 0, 1])
USUAL = usual((0, 1, 1))
LAYOUTS = {
    "values and labels": {
        "train_values.csv": VALUES,
        "train_labels.csv": LABELS,
        "test_values.csv": TEST,
        "submission_format.csv": SAMPLE,
    },
    "labels under another id": USUAL
    | {"train.csv": VALUES, "labels.csv": LABELS.rename(columns={"id": "shop"})},
    "features and labels of all rows": {
        "features.csv": pd.concat([VALUES, TEST]),
        "labels.csv": pd.concat([TRAIN, ANSWERS])[["id", "sold"]],
        "sample_submission.csv": SAMPLE,
    },
    "labels by order": {
        "X_train.csv": VALUES,
        "y_train.csv": TRAIN[["sold"]],
        "X_test.csv": TEST,
        "y_test.csv": ANSWERS[["sold"]],
        "y_test_random.csv": SAMPLE,
    },
    "labels named as the training table": {
        "train.csv": LABELS,
        "train_features.csv": VALUES,
        "test_features.csv": TEST,
        "sampleSubmission.csv": SAMPLE,
    },
    "the training table named labels": {"labels.csv": TRAIN, "test.csv": TEST, "ss.csv": SAMPLE},
    "capitals and a dictionary": {
        "Train.csv": TRAIN,
        "Test.csv": TEST,
        "SampleSubmission.csv": SAMPLE,
        "VariableDefinitions.csv": "Variable,Definition\nsize,Floor area\ntown,Where it is\n",
    },
    "other names": {"past.csv": TRAIN, "future.csv": TEST, "gender_submission.csv": SAMPLE},
    "a folder for each side": {
        "train/data.csv": TRAIN,
        "test/data.csv": TEST,
        "sample.csv": SAMPLE,
    },
    "one table with empty targets": {
        "data.csv": pd.concat([TRAIN, TEST]),
        "sample_submission.csv": SAMPLE,
    },
    "features of all rows": {
        "features.csv": pd.concat([TEST, VALUES]),
        "labels.csv": TRAIN[["id", "sold"]],
        "sample_submission.csv": SAMPLE,
    },
    "no sample": {"train.csv": TRAIN, "test.csv": TEST},
    "answers in a file": USUAL | {"solution.csv": ANSWERS, "test_labels.csv": ANSWERS},
    "answers under a plain name": USUAL | {"extra.csv": pd.concat([TRAIN, ANSWERS])},
    "answers under another column": USUAL
    | {"extra.csv": pd.concat([TRAIN, ANSWERS])[["id", "sold"]].rename(columns={"sold": "z"})},
    "answers in other words": USUAL
    | {"extra.csv": pd.concat([TRAIN, ANSWERS]).eval("z = sold > 0")[["id", "z"]]},
    "answers in the test table": USUAL | {"test.csv": ANSWERS},
    "answers in the test table and the sample": USUAL
    | {"test.csv": ANSWERS, "sample_submission.csv": ANSWERS[["id", "sold"]]},
    "answers in the training table": USUAL | {"train.csv": pd.concat([TRAIN, ANSWERS])},
    "predictions for other rows": {"train.csv": VALUES, "y.csv": LABELS, "test.csv": TEST}
    | {"sample_solution.csv": SAMPLE, "guess.csv": SAMPLE.assign(id=[1, 2, 3, 4])},
    "test rows named for validation": {"train.csv": TRAIN, "val.csv": TEST, "sample.csv": SAMPLE},
    "a table for validation": USUAL | {"valid.csv": TRAIN[:5]},
    "more rows for validation": USUAL | {"train.csv": TRAIN[:18], "valid.csv": TRAIN[18:]},
    "validation rows that are numbered anew": USUAL
    | {"train.csv": TRAIN[:18], "dev.csv": TRAIN[18:].assign(id=range(1, 7))},
    "validation rows and their labels": {
        "X_train.csv": VALUES[:18],
        "y_train.csv": TRAIN[["sold"]][:18],
        "X_val.csv": VALUES[18:],
        "y_val.csv": TRAIN[["sold"]][18:],
        "X_test.csv": TEST,
    },
    "answers named for validation": USUAL | {"valid.csv": ANSWERS},
    "another version of the rows": USUAL | {"train_v2.csv": TRAIN.assign(id=TRAIN["id"] + 100)},
    "both tables in parts": {"train_1.csv": TRAIN[:9], "train_2.csv": TRAIN[9:]}
    | {"test_a.csv": TEST[:2], "test_b.csv": TEST[2:], "sample_submission.csv": SAMPLE},
    "names that say nothing": {"a.csv": SAMPLE, "b.csv": TRAIN, "c.csv": TEST},
    "no sample, and names that say nothing": {"history.csv": TRAIN, "new_shops.csv": TEST},
    "an empty target in a table of any name": {"past.csv": TRAIN, "template.csv": SAMPLE}
    | {"to_score.csv": TEST.assign(sold="")},
    "named for other stages": {"dev.csv": TRAIN, "eval.csv": TEST, "answer_template.csv": SAMPLE},
    "a private test table": {"public_train.csv": TRAIN, "private_test.csv": ANSWERS}
    | {"sample_submission.csv": SAMPLE},
    "a test table without labels": {"labelled.csv": TRAIN, "test_no_labels.csv": TEST},
    "a sample of one row": USUAL | {"sample_submission.csv": "id,sold\n1,0\n"},
    "a sample that is only a header": USUAL | {"sample_submission.csv": "id,sold\n"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_rows_and_no_answer(tmp_path, layout):
    competition = read(tmp_path, LAYOUTS[layout] | {"description.md": scored_by("accuracy")})
    train, test = tables_of(competition)
    pd.testing.assert_frame_equal(train.astype(str), TRAIN.astype(str), check_like=True)
    pd.testing.assert_frame_equal(test.astype(str), TEST.astype(str), check_like=True)
    assert not competition.prepared.options.related
    assert submitted(competition, tmp_path) == ["id,sold", "25,0", "26,1", "27,0", "28,1"]


def test_rows_without_a_label_are_counted(tmp_path):
    competition = read(tmp_path, LAYOUTS["values and labels"] | {"train_labels.csv": LABELS[2:]})
    assert "2 training rows without a label" in reason(competition, "labels").why
    assert tasks_of(competition)[0].rows == 22


def test_a_table_past_the_limits_is_thinned_unless_it_is_an_upload(tmp_path):
    rows = pd.DataFrame(
        {"id": range(100, 2100), "size": 0.5, "town": "Bree", "sold": [0, 1] * 1000}
    )
    files = USUAL | {"train.csv": rows}
    with limited_to(TableLimits(rows=500)):
        competition = read(tmp_path, files)
        ids = tables_of(competition)[0]["id"].astype(int)
        with pytest.raises(TooLargeError, match="500 rows"):
            read_competition(Upload("shops.zip", zipped(files)), tmp_path / "other")
    assert 150 < len(ids) < 250
    assert ids.is_monotonic_increasing
    assert ids.min() < 300 < 1900 < ids.max()
    assert reason(competition, "training table").is_doubt


@pytest.mark.parametrize(
    ("files", "given"),
    [
        ({"valid.csv": TRAIN[18:].assign(id=range(3, 9))}, {}),
        ({}, {"train": "train.csv"}),
        ({"train_visits.csv": LABELS[["id"]], "test_visits.csv": TEST[["id"]]}, {}),
    ],
)
def test_validation_rows_stay_out_if_they_would_not_fit_or_are_not_wanted(tmp_path, files, given):
    files = USUAL | {"train.csv": TRAIN[:18], "valid.csv": TRAIN[18:]} | files
    competition = read(tmp_path, files, **given)
    assert len(tables_of(competition)[0]) == 18
    assert any("valid.csv" in e.value for e in competition.reasons if e.point == "not used")


@pytest.mark.parametrize(
    ("shown", "header"), [("", "shop_no,sold"), ("shop_no,chance\n1,0.5\n", "shop_no,chance")]
)
def test_without_a_sample_the_submission_still_has_an_id(tmp_path, shown, header):
    train = TRAIN.rename(columns={"id": "shop_no"})
    files = {"train.csv": train[:12], "test.csv": train[12:].drop(columns="sold")}
    files["description.md"] = f"{scored_by('AUC')}\n## Submission\n\n{shown}"
    assert submitted(read(tmp_path, files), tmp_path)[:2] == [header, "13,0.3"]


def test_an_id_of_padded_digits_is_no_input(tmp_path):
    files = {
        name: each.assign(id=[f"{37 * n % 100:04}" for n in each["id"]]).rename(
            columns={"id": "no"}
        )
        for name, each in USUAL.items()
    }
    assert [each.name for each in tasks_of(read(tmp_path, files))[0].columns] == ["size", "town"]


def test_test_rows_that_only_share_ids_with_training_rows_remove_none(tmp_path):
    test = TEST.assign(id=[1, 2, 3, 4])
    files = USUAL | {"test.csv": test, "sample_submission.csv": test[["id"]].assign(sold=0)}
    assert tasks_of(read(tmp_path, files))[0].rows == 24


@pytest.mark.parametrize(
    ("files", "option"),
    [
        (USUAL | {"train.csv": None, "train_a.csv": TRAIN, "train_b.csv": TRAIN}, "--train"),
        (USUAL | {"train.csv": None}, "--train"),
        (USUAL | {"train.csv": ANSWERS}, "--train"),
        (USUAL | {"train.csv": VALUES}, "--labels"),
        (USUAL | {"test.csv": None}, "--test"),
        (USUAL | {"test.csv": TEST[:3]}, "lacks 1 of the 4 ids"),
        (USUAL | {"sample_submission.csv": None, "test.csv": None}, "--test and --sample"),
        (
            USUAL | {"sample_submission.csv": None, "submit_a.csv": SAMPLE, "submit_b.csv": SAMPLE},
            "--sample",
        ),
    ],
)
def test_what_the_files_leave_open_names_its_option(tmp_path, files, option):
    competition = read(tmp_path, {name: each for name, each in files.items() if each is not None})
    assert competition.prepared is None
    assert option in competition.obstacle


def test_a_date_alone_is_an_input_where_the_sample_is_all_there_is(tmp_path):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=28), "visits": range(50, 78)})
    competition = read(tmp_path, {"train.csv": days[:24], "sample_submission.csv": days[24:]})
    assert list(tables_of(competition)[1]) == ["day"]
    assert submitted(competition, tmp_path)[:2] == ["day,visits", "2024-01-25,0.25"]
