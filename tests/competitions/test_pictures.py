from pathlib import Path

import pandas as pd
import pytest

from tests.competitions.folders import (
    read,
    reason,
    submitted,
    tables_of,
    tasks_of,
    usual,
    zipped,
)
from tests.pictures import encoded, stripes

WAYS = ["across", "down"] * 8
PICTURES = [encoded(stripes(way, seed, side=8)) for seed, way in enumerate(WAYS)]
TRAINING, TESTING = range(12), range(12, 16)


def pictures(name, rows):
    return {name.format(n=n, way=WAYS[n], again=n % 12): PICTURES[n] for n in rows}


def table(name, rows, column="id"):
    ids = [name.format(n=n, way=WAYS[n], again=n % 12) for n in rows]
    return pd.DataFrame({column: ids, "way": [WAYS[n] if n in TRAINING else "down" for n in rows]})


def tables(name, train="train.csv"):
    return {train: table(name, TRAINING), "sample_submission.csv": table(name, TESTING)}


LAYOUTS = {
    "a zip for each side": tables("{n}.png")
    | {"train.zip": zipped(pictures("{n}.png", TRAINING))}
    | {"test.zip": zipped(pictures("test/{n}.png", TESTING))},
    "ids without endings": tables("{n}", "labels.csv") | pictures("images/{n:04}.PNG", range(16)),
    "labels of the test rows too": tables("{n}.png")
    | {"train.csv": table("{n}.png", range(16))}
    | pictures("images/{n}.png", range(16)),
    "the same ids on both sides": tables("{again}", "train_labels.csv")
    | pictures("train/{again}.png", TRAINING)
    | pictures("test/{again}.png", TESTING),
    "paths of another machine": tables("C:\\data\\images\\{n}.png")
    | pictures("images/{n}.png", range(16))
    | {f"copies/{n}.png": PICTURES[0] for n in range(16)},
    "masks beside them": tables("{n}")
    | pictures("photos/{n}.png", range(16))
    | {f"masks/{n}.png": PICTURES[0] for n in range(16)},
    "several for each id": tables("pet{n}")
    | pictures("images/pet{n}-1.png", range(16))
    | {f"images/pet{n}-2.png": PICTURES[0] for n in range(16)},
    "a test table of ids": tables("p{n}")
    | {"test.csv": table("p{n}", TESTING)[["id"]]}
    | pictures("images/p{n}.png", range(16)),
    "an id of another name": tables("{n}.png")
    | {"train.csv": table("{n}.png", TRAINING, "file")}
    | pictures("train_images/{way}/{n}.png", TRAINING)
    | pictures("test_images/{n}.png", TESTING),
    "a folder for each class": {"sample_submission.csv": table("{n}.png", TESTING)}
    | pictures("train/{way}/{n}.png", TRAINING)
    | pictures("test/{n}.png", TESTING),
    "folders within those of the classes": {"sample_submission.csv": table("{n}.png", TESTING)}
    | pictures("train/{way}/images/p{n}.png", TRAINING)
    | pictures("test/images/{n}.png", TESTING),
    "folders for validation": {"sample_submission.csv": table("{n}.png", TESTING)}
    | pictures("train/{way}/{n}.png", range(8))
    | pictures("val/{way}/{n}.png", range(8, 12))
    | pictures("test/{n}.png", TESTING),
    "a table for validation": tables("{n}.png")
    | {"train.csv": table("{n}.png", range(8)), "val.csv": table("{n}.png", range(8, 12))}
    | pictures("train/{n}.png", range(8))
    | pictures("val/{n}.png", range(8, 12))
    | pictures("test/{n}.png", TESTING),
    "classes in the names": {"sample_submission.csv": table("{again}", TESTING)}
    | pictures("train/{way}.{n}.png", TRAINING)
    | pictures("test/{again}.png", TESTING),
    "nothing but folders": pictures("train/{way}/{n}.png", TRAINING)
    | pictures("test/{way}/{n}.png", TESTING),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_row_gets_its_own_picture(tmp_path, layout):
    competition = read(tmp_path, LAYOUTS[layout])
    [task] = tasks_of(competition)
    [column] = task.columns
    assert column.kind == "image"
    found = [PICTURES.index(Path(each.path).read_bytes()) for each in task.features[column.name]]
    assert sorted(found) == list(TRAINING)
    assert [task.classes[each] for each in task.truth.y] == [WAYS[n] for n in found]
    paths = tables_of(competition)[1][column.name]
    assert [Path(each).read_bytes() for each in paths] == PICTURES[12:]
    assert [line.split(",")[1] for line in submitted(competition, tmp_path)[1:]] == WAYS[:4]


def test_pictures_join_the_other_inputs_and_missing_ones_are_counted(tmp_path):
    files = usual() | {f"images/{n}.png": PICTURES[n % 16] for n in range(3, 29)}
    competition = read(tmp_path, files)
    assert list(tasks_of(competition)[0].features) == ["size", "town", "image"]
    assert "22 of 24 training rows" in reason(competition, "pictures").why
    assert reason(competition, "pictures").is_doubt


def test_the_figures_of_a_description_are_no_inputs(tmp_path):
    competition = read(tmp_path, usual() | pictures("figures/{n}.png", range(3)))
    assert list(tables_of(competition)[1]) == ["id", "size", "town"]


def test_a_test_row_never_gets_the_training_picture_of_its_id(tmp_path):
    competition = read(tmp_path, tables("{again}") | pictures("train/{again}.png", TRAINING))
    assert "nothing but an id" in competition.obstacle
