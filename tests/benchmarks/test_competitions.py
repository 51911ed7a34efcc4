import math

import pytest

from benchmarks import competitions
from benchmarks.ledger import Ledger
from benchmarks.submissions import listed_in

FILES = {
    "index.csv": (
        "name,target,metric,gold,silver,bronze,median\n"
        "boats,sank,accuracy,,,,\n"
        "birds,kind,multiclass log loss,0.1,0.2,0.5,0.7\n"
        "metals,a|b,mean column-wise RMSLE,0.1,0.2,0.3,0.6\n"
        "ferns,is_fern,ROC AUC,1.0,1.0,1.0,0.75\n"
    ),
    "boats/train.csv": "id,sank\n1,0\n2,1\n",
    "boats/my_submission.csv": "id,sank\n3,0\n",
    "birds/sample_submission.csv": "id,wren,crow\n07,0.5,0.5\n08,0.5,0.5\n",
    "metals/sample_submission.csv": "id,a,b\n1,0,0\n",
    "ferns/sample_submission.csv": "id,is_fern\nx,0\ny,0\nz,0\n",
    "answers/birds.csv": "id,crow,wren\n08,1,0\n07,0,1\n",
    "answers/metals/test.csv": "id,b,a\n1,3,0\n",
    "answers/ferns.csv": "id,is_fern\nz,1\ny,0\nx,0\n",
}
BIRDS = "id,wren,crow\n07,0.8,0.2\n08,0.5,0.5\n"


@pytest.fixture
def listed(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return {each.name: each for each in listed_in(tmp_path)}


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("boats", "id,sank\n3,1.0\n", "label"),
        ("birds", "id,crow,wren\n07,0.5,0.5\n08,0.5,0.5\n", "columns"),
        ("birds", BIRDS.replace("07", "7"), "ids"),
        ("birds", BIRDS.replace("0.2", "0.3"), "add up"),
        ("metals", "id,a,b\n1,,2\n", "finite"),
        ("metals", "id,a,b\n1,-1,2\n", "negative"),
        ("ferns", "id,is_fern\nx,0\ny,0\nz,2\n", "above 1"),
    ],
)
def test_an_invalid_submission_is_found(listed, tmp_path, name, text, fault):
    (file := tmp_path / "made.csv").write_text(text)
    [found] = listed[name].faults(file)
    assert fault in found


@pytest.mark.parametrize(
    ("name", "text", "score", "lines"),
    [
        ("birds", BIRDS, -math.log(0.8 * 0.5) / 2, ["bronze", "median"]),
        ("metals", "id,a,b\n1,0,1\n", math.log(2) / 2, ["median"]),
        ("ferns", "id,is_fern\nx,0.1\ny,0.9\nz,0.9\n", 0.75, []),
    ],
)
def test_scores_by_id_and_the_lines_that_they_reach(listed, tmp_path, name, text, score, lines):
    (file := tmp_path / "made.csv").write_text(text)
    each = listed[name]
    assert list(each.faults(file)) == []
    assert each.score(file) == pytest.approx(score)
    assert [line for line in each.lines if each.reaches(score, line)] == lines


@pytest.mark.usefixtures("listed")
def test_every_scoring_is_counted_and_a_resumed_benchmark_adds_none(tmp_path, capsys):
    (tmp_path / "submissions").mkdir()
    ledger, scorings = Ledger(tmp_path / "pipelore.jsonl"), tmp_path / "scorings.jsonl"
    for budget in (30, 1_800):
        (tmp_path / "submissions" / f"{budget}.csv").write_text(BIRDS)
        ledger.add(task="birds", budget=budget, faults=[], submission=str(budget))
    command = [*[str(tmp_path)] * 3, "--only", "birds", "--results", str(tmp_path)]
    competitions.main([*command, "--unscored"])
    assert not scorings.exists()
    for more in (["--budget", "30"], [], []):
        competitions.main([*command, *more])
    assert [row["budget"] for row in Ledger(scorings).rows] == [30, 1_800]
    *_, row, _, _, total = capsys.readouterr().out.splitlines()
    assert row.endswith("| 0.45815 | bronze |  |  | 2 |")
    assert "2 of Pipelore" in total
