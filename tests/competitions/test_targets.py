from itertools import compress

import numpy as np
import pandas as pd
import pytest

from pipelore.competitions.submission import Predicted, write_submission
from tests.competitions.folders import (
    numbers_in,
    read,
    reason,
    scored_by,
    shop,
    submitted,
    tasks_of,
)


def asking(tmp_path, names, columns, shown=0, says="", **given):
    train, test = shop(**columns)
    files = {"train.csv": train, "test.csv": test}
    files["sample_submission.csv"] = test[["id"]].assign(**dict.fromkeys(names, shown))
    return read(tmp_path, files | ({"description.md": says} if says else {}), **given)


COSTS = {"cost": (1.5, 2.5, 4), "net_cost": (1.5, 0.5, 7)}


@pytest.mark.parametrize(
    ("names", "columns", "targets"),
    [
        (["Net Cost"], COSTS, ("net_cost",)),
        (["net_cost", "cost"], COSTS, ("net_cost", "cost")),
        (["pred_net_cost", "pred_cost"], COSTS, ("net_cost", "cost")),
        (["Prediction"], {"cost": (1.5, 2), "train_id": range(24)}, ("cost",)),
        (["Predicted cost"], {"cost": (1.5, 2), "tax": (1, 2)}, ("cost",)),
        (["Prediction"], COSTS | {"target": (0.5, 1, 3)}, ("target",)),
        (["open"], COSTS | {"state": ("open", "shut")}, ("state",)),
    ],
)
def test_the_targets_are_found_however_the_sample_spells_them(tmp_path, names, columns, targets):
    competition = asking(tmp_path, names, columns)
    assert competition.targets == targets
    assert all(list(task.features) == ["size", "town"] for task in tasks_of(competition))
    assert submitted(competition, tmp_path)[0] == ",".join(["id", *names])


def test_a_target_that_is_not_plain_is_not_guessed(tmp_path):
    obstacle = asking(tmp_path, ["Prediction"], COSTS).obstacle
    assert "'cost' and 'net_cost'" in obstacle
    assert "--target" in obstacle
    says = "Your task is to predict `net_cost` for each shop."
    assert asking(tmp_path, ["Prediction"], COSTS, says=says).targets == ("net_cost",)


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["tea", "ale", "rum"], ("ale", "rum", "tea")),
        (["Tea", "Pale Ale", "Rum"], ("pale_ale", "rum", "tea")),
        (["Class_12", "Class_10", "Class_11"], (10, 11, 12)),
        (["kind_D", "kind_C", "kind_CL"], ("C", "CL", "D")),
        (["2", "0", "1"], ("c0", "c1", "c2")),
        (["p(2)", "p(0)", "p(1)"], (0.0, 1.0, 2.0)),
    ],
)
def test_each_class_gets_its_own_column(tmp_path, names, classes):
    competition = asking(tmp_path, names, COSTS | {"kind": classes})
    assert (competition.targets, competition.form) == (("kind",), "classes")
    # The first test row is given the first class, which the sample has second.
    assert numbers_in(submitted(competition, tmp_path)[1]) == pytest.approx([0.15, 0.7, 0.15])


def test_a_class_that_no_training_row_has_gets_almost_nothing(tmp_path):
    competition = asking(tmp_path, ["ale", "gin", "rum", "tea"], {"kind": ("ale", "rum", "tea")})
    chances = numbers_in(submitted(competition, tmp_path)[1])
    assert 0 < chances[1] < 1e-5
    assert sum(chances) == pytest.approx(1)


ONE_HOT = {"tea": (1, 0, 0), "ale": (0, 1, 0), "rum": (0, 0, 1)}


def test_one_hot_columns_are_the_classes_of_one_target(tmp_path):
    competition = asking(tmp_path, list(ONE_HOT), ONE_HOT, says=scored_by("log loss"))
    [task] = tasks_of(competition)
    assert (task.classes, list(task.features)) == (("ale", "rum", "tea"), ["size", "town"])
    assert numbers_in(submitted(competition, tmp_path)[1]) == pytest.approx([0.15, 0.7, 0.15])
    assert competition.targets == tuple(ONE_HOT)
    assert "Exactly one" in reason(competition, "target").why


def test_one_hot_columns_get_labels_under_a_metric_of_labels(tmp_path):
    competition = asking(tmp_path, list(ONE_HOT), ONE_HOT, metric="accuracy")
    assert submitted(competition, tmp_path)[1:3] == ["25,0,1,0", "26,0,0,1"]


def test_labels_that_overlap_stay_several_targets(tmp_path):
    competition = asking(tmp_path, list(ONE_HOT), ONE_HOT | {"rum": (1, 1, 0)}, metric="roc_auc")
    assert (competition.targets, competition.form) == (("tea", "ale", "rum"), "probability")
    assert numbers_in(submitted(competition, tmp_path)[2]) == pytest.approx([0.7, 0.7, 0.7])


def test_inputs_that_are_named_as_the_classes_stay_inputs(tmp_path):
    competition = asking(tmp_path, ["size", "town"], {"kind": ("size", "town")})
    assert (competition.targets, competition.form) == (("kind",), "classes")


def test_listed_tags_are_several_targets_where_the_sample_has_a_column_for_each(tmp_path):
    stock = {"stock": ("tea, pale ale", "rum", "pale ale", "rum,tea")}
    tasks = tasks_of(asking(tmp_path, ["tea", "pale ale", "rum"], stock, shown=0.5))
    assert {task.target: task.truth.y[:4].tolist() for task in tasks} == {
        "tea": [1, 0, 0, 1],
        "pale ale": [1, 0, 1, 0],
        "rum": [0, 1, 0, 1],
    }


def many(tmp_path, name, labels, says=""):
    rows = pd.DataFrame(
        {"id": range(500), "size": np.arange(500) % 7, name: np.resize(labels, 500)}
    )
    files = {"train.csv": rows[:498], "test.csv": rows[498:].drop(columns=name)}
    files["sample_submission.csv"] = rows[498:][["id", name]]
    return read(tmp_path, files | {"description.md": says})


def test_too_many_lists_of_tags_to_be_classes_are_several_targets_in_one_column(tmp_path):
    lists = [" ".join(compress("abcdefgh", map(int, f"{n:08b}"))) for n in range(1, 256)]
    competition = many(tmp_path, "stock", lists)
    assert competition.targets == ("stock",)
    assert competition.prepared.options.metric == "f1"
    predictions = {
        tag: Predicted([int(tag in "bg"), 0], (0, 1), np.full((2, 2), 0.1 + (tag == "c") / 5))
        for tag in "abcdefgh"
    }
    write_submission(competition.prepared.submission, predictions, path := tmp_path / "out.csv")
    assert path.read_text() == "id,stock\n498,b g\n499,c\n"


@pytest.mark.parametrize(("name", "says"), [("brand_id", ""), ("brand", scored_by("accuracy"))])
def test_codes_of_too_many_classes_are_not_taken_for_amounts(tmp_path, name, says):
    assert "limit of 200 classes" in many(tmp_path, name, range(240), says).obstacle
