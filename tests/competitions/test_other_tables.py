import numpy as np
import pandas as pd

from pipelore.related.sources import related_cells
from tests.competitions.folders import read, reason, tables_of, tasks_of, usual

TOWNS = pd.DataFrame({"town": ["Bree", "Dale", "Esgaroth"], "people": [900, 4_000, 2_500]})


def orders(ids, amount):
    """Two orders for each id."""
    return pd.DataFrame({"id": np.repeat(ids, 2), "amount": amount + np.arange(2 * len(ids))})


def joined_to_test(competition):
    [task], related = tasks_of(competition), competition.prepared.options.related
    return related_cells(task.join_plan(), related).added_to(tables_of(competition)[1])


def test_a_lookup_is_linked_and_a_table_that_nothing_links_is_left_out(tmp_path):
    competition = read(
        tmp_path, usual() | {"towns.csv": TOWNS, "moons.csv": "moon,n\nIo,1\nRhea,5"}
    )
    assert "towns.town=town" in reason(competition, "related table").why
    assert reason(competition, "not used").value == "moons.csv"
    assert joined_to_test(competition).iloc[:, -1].tolist() == [900, 4_000, 2_500, 900]
    assert not read(tmp_path, {}, related=["none"]).prepared.options.related


def test_a_list_with_ids_of_its_own_is_linked_and_not_taken_for_the_rows(tmp_path):
    files = usual() | {"owners.csv": pd.DataFrame({"id": range(1, 29), "age": range(31, 59)})}
    for name in ("train.csv", "test.csv"):
        files[name] = files[name].assign(owner_id=files[name]["id"] % 3 + 1)
    assert joined_to_test(read(tmp_path, files)).iloc[:, -1].tolist() == [32, 33, 31, 32]


def test_a_pair_with_one_row_for_each_id_adds_columns(tmp_path):
    files = {"train_owner.csv": "id,age-1\n2,31\n1,45\n", "test_owner.csv": "id,age_1\n26,58\n"}
    train, test = tables_of(read(tmp_path, usual() | files))
    assert train["age-1"][:3].fillna("").tolist() == ["45", "31", ""]
    assert test["age-1"].fillna("").tolist() == ["", "58", "", ""]


def test_each_side_of_a_pair_serves_its_own_rows_even_if_the_ids_repeat(tmp_path):
    files = usual()
    for name in ("test.csv", "sample_submission.csv"):
        files[name] = files[name].assign(id=[1, 2, 3, 4])
    files["train_orders.csv"] = orders(range(1, 25), 10)
    files["test_orders.csv"] = orders(range(1, 5), 500)
    competition = read(tmp_path, files)
    [task] = tasks_of(competition)
    [mean] = [name for name in task.features if "mean" in name]
    assert task.features[mean][:2].tolist() == [10.5, 12.5]
    assert joined_to_test(competition)[mean].tolist() == [500.5, 502.5, 504.5, 506.5]


def test_rows_that_are_only_ids_are_predicted_from_their_events(tmp_path):
    files = {"X_train.csv": orders(range(1, 25), 10), "X_test.csv": orders(range(25, 29), 500)}
    files["y_train.csv"] = usual()["train.csv"][["id", "sold"]]
    competition = read(tmp_path, files | {"sample.csv": usual()["sample_submission.csv"]})
    assert tasks_of(competition)[0].rows == 24
    assert 500.5 in joined_to_test(competition).iloc[0].tolist()


def test_dated_events_need_a_cutoff_only_where_the_main_rows_have_times(tmp_path):
    events = orders(range(1, 29), 10).assign(day=pd.date_range("2024-01-01", periods=56))
    competition = read(tmp_path, usual() | {"orders.csv": events})
    assert competition.prepared.options.cutoff == ["orders=none"]
    files = usual()
    for name in ("train.csv", "test.csv"):
        days = pd.date_range("2024-02-01", periods=len(files[name]))
        files[name] = files[name].assign(opened=days, checked=days + pd.Timedelta(days=3))
    doubt = reason(read(tmp_path, files), "not used")
    assert doubt.is_doubt
    assert "--cutoff" in doubt.why
    related = read(tmp_path, files, cutoff=["orders.day=checked"]).prepared.options.related
    assert list(related) == ["orders"]


def test_a_table_about_one_side_alone_is_no_input(tmp_path):
    files = {"train_notes.csv": orders(range(1, 25), 1), "orders.csv": orders(range(1, 25), 1)}
    files["ratings.csv"] = "id,stars\n25,1\n26,4\n"
    competition = read(tmp_path, usual() | files)
    assert not competition.prepared.options.related
    assert list(tables_of(competition)[1]) == ["id", "size", "town"]
