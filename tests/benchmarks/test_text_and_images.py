import zipfile
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.rich_sets import text_and_image_sets
from benchmarks.text_and_images import accuracy_standing, hidden_with

LISTED = pd.read_csv(Path(__file__).parents[2] / "data" / "rich_sets.csv")


@pytest.fixture
def sets(tmp_path):
    """The listed text sets, which are never opened, and one image set."""
    index = LISTED[(LISTED.kind == "text") | (LISTED.name == "mnist")].assign(path="set.zip")
    index.to_csv(tmp_path / "index.csv")
    names = [f"images/{number}.png" for number in range(20)]
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        labels = pd.DataFrame({"image": names, "label": ["a", "b"] * 10})
        archive.writestr("labels.csv", labels.to_csv(index=False))
        features = pd.DataFrame({"image": names, "number": range(20)})[::-1]
        archive.writestr("features.csv", features.to_csv(index=False))
        for number, name in enumerate(names):
            archive.writestr(name, str(number))
    return list(text_and_image_sets(tmp_path, tmp_path / "pictures"))


def test_the_tuning_sets_are_the_listed_ones(sets):
    listed = set(LISTED.name[LISTED.tuning & LISTED.kind.isin(["text", "images"])])
    assert {each.name for each in sets if each.is_for_tuning} == listed != set()


def test_an_image_set_joins_its_other_columns_and_names_its_pictures_from_anywhere(sets):
    exam = sets[-1].exam()
    assert (len(exam.train), len(exam.test)) == (15, 5)
    for rows in (exam.train, exam.test):
        assert [int(Path(path).read_text()) for path in rows.image] == rows.number.tolist()


def test_each_set_gets_one_of_four_graphs_that_lacks_its_family(sets):
    assert all(each.family in hidden_with(each, sets) for each in sets)
    assert len({frozenset(hidden_with(each, sets)) for each in sets}) == 4


@pytest.mark.parametrize(("ours", "verdict"), [(0.895, "met"), (0.89, "missed"), (None, "missed")])
def test_a_point_of_accuracy_less_or_no_model_misses_the_target(ours, verdict):
    results = {"pipelore": [0.99, ours, None], "resnet": [0.5, 0.9, None]}
    rows = [
        {"task": task, "kind": "images", "system": system, "accuracy": accuracy}
        for system, accuracies in results.items()
        for task, accuracy in zip(["easy", "hard", "regression"], accuracies, strict=True)
    ]
    line = accuracy_standing(pd.DataFrame(rows))
    assert "on 2 image sets" in line
    assert "(hard)" in line
    assert line.endswith(verdict)
