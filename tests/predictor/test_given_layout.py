import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pipelore.errors import PipeloreError
from pipelore.predictor.given_layout import GivenLayout
from pipelore.tables.table import read_cells

X = pd.DataFrame(
    {
        "count": [1, 2, -999],
        "Unit  Price": np.array([0.5, np.nan, 2.25], dtype="float32"),
        "maybe": pd.array([1, None, 3], dtype="Int64"),
        "flag": [True, False, True],
        "vague": [True, np.nan, False],
        "zip": ["01234", "NA", np.nan],
        "note": ["fine ", "", "good"],
        "size": pd.Categorical(["S", "L", None], ["S", "M", "L"], ordered=True),
        "grade": pd.Categorical([3, 1, 3]),
        "at": pd.to_datetime(["2024-01-31 10:00", None, "2024-03-01 00:00"]),
        "zoned": pd.date_range("2024-01-20", periods=3, tz="Europe/Paris"),
        "day": [datetime.date(2024, 5, day) for day in (20, 21, 22)],
        7: [0.1, 0.2, 0.3],
    }
)


@pytest.mark.parametrize("separator", [",", ";"])
def test_the_rows_of_a_file_get_their_names_and_dtypes_back(tmp_path, separator):
    saved = X[X.columns[::-1]].assign(other="x")
    saved.to_csv(tmp_path / "new.csv", index=False, sep=separator, decimal=".,"[separator == ";"])
    pd.testing.assert_frame_equal(GivenLayout.of(X).arrange(read_cells(tmp_path / "new.csv")), X)


def test_a_frame_keeps_its_index_and_no_value_is_lost_to_a_dtype():
    new = X.set_axis([9, 8, 7]).assign(count=[1.5, np.nan, 2], size=["XL", "S", "S"])
    before = new.copy()
    arranged = GivenLayout.of(X).arrange(new)
    assert arranged.index.tolist() == [9, 8, 7]
    assert arranged["count"].equals(new["count"])
    assert arranged["size"].cat.categories.tolist() == ["S", "M", "L", "XL"]
    pd.testing.assert_frame_equal(new, before)
    with pytest.raises(PipeloreError, match="lacks the column 'zip'"):
        GivenLayout.of(X).arrange(X.drop(columns="zip"))


def test_an_array_and_a_polars_frame_stay_what_they_were(tmp_path):
    frame = pl.DataFrame({"n": [1, 2], "day": X["day"][:2].tolist(), "word": ["a", None]})
    frame.write_csv(tmp_path / "new.csv")
    for new in (frame[:, ::-1], read_cells(tmp_path / "new.csv")):
        assert GivenLayout.of(frame).arrange(new).equals(frame)
    array = np.array([[1.5, 2]], dtype="float32")
    arranged = GivenLayout.of(array).arrange(pd.DataFrame({"1": ["2"], "0": ["1.5"]}))
    np.testing.assert_array_equal(arranged, array, strict=True)
