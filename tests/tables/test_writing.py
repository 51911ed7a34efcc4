import csv

import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.writing import as_csv, write_csv


def written(text):
    lines = as_csv(pd.DataFrame({text: [text]})).decode().splitlines()
    [header], [cell] = csv.reader(lines)
    assert header == cell
    return cell


@pytest.mark.parametrize("formula", ["=1+1", " =A1", "@SUM(A1)", "+cmd|x!A0", "-2+3"])
def test_a_formula_stays_text(formula):
    assert written(formula) == f"'{formula}"


@pytest.mark.parametrize("label", ["-1", "+", "-ve", "+/-", "++", "-1.5e+10", ">50K", "a, b", "é"])
def test_a_label_comes_back_as_it_was(label):
    assert written(label) == label


def test_a_file_that_cannot_be_written_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(PipeloreError, match="Cannot write"):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / "taken")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


@pytest.mark.parametrize("name", ["out.xlsx", "out.PARQUET", "out.csv.gz"])
def test_csv_is_not_written_under_another_formats_name(tmp_path, name):
    with pytest.raises(PipeloreError, match="plain CSV"):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / name)
    assert list(tmp_path.iterdir()) == []
