import json

import pytest

from tests.pipelines.operators.libraries.samples import without


def test_it_lists_what_matches(pipelore):
    header, *rows, _, count = pipelore("operators scaler --library sklearn").out.splitlines()
    assert header.split() == ["Name", "Stage", "Library", "Description"]
    assert rows[0].split() == [
        *("StandardScaler", "transform", "scikit-learn", "sklearn.preprocessing.StandardScaler")
    ]
    assert count == "4 operators."
    assert pipelore("operators no such thing").out.startswith("No operator matches")


def test_an_exact_name_adds_its_parameters(pipelore):
    assert "n_components " in pipelore("operators PCA").out
    found = json.loads(pipelore("operators PCA --json").out)
    assert "KernelPCA" in [each["name"] for each in found["operators"]]
    assert found["operator"]["parameters"][0] == {
        "name": "n_components",
        "default": "None",
        "stored": True,
        "note": "options",
    }
    assert json.loads(pipelore("operators pca --json").out)["operator"] is None


def test_it_says_what_is_not_installed(pipelore):
    with without("imblearn"):
        shown = pipelore("operators imblearn.ADASYN").out
        counts = json.loads(pipelore("operators --stage resample --json").out)
    assert "not installed" in shown
    assert "Not installed: 1. To add them: pip install imbalanced-learn" in shown
    assert (counts["total"] > 10, counts["installed"]) == (True, 0)


@pytest.mark.parametrize("option", ["--stage", "--library", "--problem"])
def test_an_unknown_filter_is_a_mistake(pipelore, option):
    reply = pipelore(f"operators {option} zzz")
    assert (reply.status, reply.out) == (2, "")
    assert "There is no" in reply.err
