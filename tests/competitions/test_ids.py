import pandas as pd
import pytest

from tests.competitions.folders import read, reason, shop, submitted

TRAIN, TEST = shop(price=[n * 1.5 for n in range(24)])


def lines(tmp_path, sample, test=TEST, train=TRAIN, **given):
    files = {"train.csv": train, "test.csv": test, "sample_submission.csv": sample}
    return submitted(read(tmp_path, files, **given), tmp_path)


@pytest.mark.parametrize(
    ("header", "ids"),
    [
        ("id", ["28", "25", "27"]),
        ("ID", ["028", "025", " 027"]),
        ("id", ["28.0", "25.0", "27.0"]),
        ("ShopNumber", ["28", "25", "27"]),
        ("key", ["Bree_28", "Bree_25", "Esgaroth_27"]),
        ("ID", ["28 X Bree", "25 X Bree", "27 X Esgaroth"]),
        ("town,id", ["Bree,28", "Bree,25", "Esgaroth,27"]),
    ],
)
def test_ids_stay_as_the_sample_has_them_and_in_its_order(tmp_path, header, ids):
    sample = f"{header},price\n" + "".join(f"{each},0\n" for each in ids)
    expected = [f"{each},{row}.25" for each, row in zip(ids, (2, 0, 1), strict=True)]
    assert lines(tmp_path, sample) == [f"{header},price", *expected]


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("RowId,price\n2,0\n1,0\n3,0\n4,0\n", ["RowId,price", "2,1.25", "1,0.25"]),
        (",price\n0,0\n1,0\n2,0\n3,0\n", [",price", "0,0.25", "1,1.25"]),
        ("price\n1\n2\n3\n4\n", ["price", "0.25", "1.25"]),
    ],
)
def test_rows_without_an_id_are_matched_by_their_order(tmp_path, sample, expected):
    test = TEST.drop(columns="id").assign(floor=[4, 3, 2, 1])
    assert lines(tmp_path, sample, test)[:3] == expected


def test_a_sample_without_a_header_gets_none(tmp_path):
    test = pd.concat([TEST] * 3).assign(id=range(101, 113))
    sample = "".join(f"{n},0.5\n" for n in test["id"])
    assert lines(tmp_path, sample, test)[:2] == ["101,0.25", "102,1.25"]


def test_inputs_that_the_sample_repeats_are_copied_even_if_rows_repeat(tmp_path):
    test = TEST.drop(columns="id").iloc[[0, 0, 1]]
    sample = test.assign(price=0)[["price", "town", "size"]]
    assert lines(tmp_path, sample, test)[1:] == ["0.25,Bree,3.5", "1.25,Bree,3.5", "2.25,Dale,10.5"]


def test_several_test_rows_of_one_id_are_averaged(tmp_path):
    test = TEST.assign(id=[30, 31, 30, 32])
    assert lines(tmp_path, "id,price\n30,0\n32,0\n", test)[1:] == ["30,0.75", "32,2.25"]


def test_a_sample_may_have_a_row_for_each_target(tmp_path):
    train = TRAIN.assign(net_price=TRAIN["price"] - 9)
    sample = "ID,Target\n26_price,0\n26_net_price,0\n25_net_price,0\n25_price,0\n"
    assert lines(tmp_path, sample, train=train)[1:] == [
        *("26_price,1.25", "26_net_price,1.25", "25_net_price,0.25", "25_price,0.25")
    ]


def test_ids_that_match_nothing_are_never_paired_by_their_order(tmp_path):
    files = {"train.csv": TRAIN, "test.csv": TEST}
    files["sample_submission.csv"] = "code,price\nk9,0\nb2,0\nx4,0\nq7,0\n"
    assert "--id" in read(tmp_path, files).obstacle


def test_the_id_may_be_named_in_the_test_table(tmp_path):
    files = {"train.csv": TRAIN, "test.csv": TEST.assign(floor=[4, 3, 2, 1])}
    files["sample_submission.csv"] = "n,price\n1,0\n2,0\n3,0\n4,0\n"
    competition = read(tmp_path, files, id=["floor"])
    assert "'floor'" in reason(competition, "id").why
    assert submitted(competition, tmp_path)[1] == "1,3.25"


def test_the_id_need_not_come_first(tmp_path):
    assert lines(tmp_path, "price,shop_id\n7,26\n8,25\n")[1:] == ["1.25,26", "0.25,25"]


def test_other_columns_of_the_sample_are_copied_if_they_are_empty_or_named(tmp_path):
    assert lines(tmp_path, "id,price,\n25,0,\n26,0,\n")[:2] == ["id,price,", "25,0.25,"]
    sample = "id,price,Usage\n25,0,Public\n26,0,Private\n"
    assert "--id" in read(tmp_path, {"sample_submission.csv": sample}).obstacle
    assert lines(tmp_path, sample, id=["id", "Usage"])[2] == "26,1.25,Private"


def test_a_sample_of_ids_alone_gets_the_target_beside_them(tmp_path):
    assert lines(tmp_path, "id\n26\n25\n") == ["id,price", "26,1.25", "25,0.25"]


def test_row_numbers_that_pandas_saved_are_copied_and_match_nothing(tmp_path):
    sample = ",id,price\n0,26,0\n1,25,0\n"
    assert lines(tmp_path, sample, TEST.to_csv())[1:] == ["0,26,1.25", "1,25,0.25"]


def test_an_id_like_a_formula_is_kept_with_a_warning(tmp_path):
    test = TEST.assign(id=["=A1", "b", "c", "d"])
    assert lines(tmp_path, test[["id"]].assign(price=0), test)[1] == "=A1,0.25"
    assert reason(read(tmp_path, {}), "formula").is_doubt
