"""Where the score depends on the new rows, each interface gives one for each case."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from pipelore import PipeloreClassifier

RUN = "run visits.csv --target y --no-starter --only lightgbm --trials 1"


def visits(people=80, each=8):
    """Each person has an outcome of their own, which says nothing about anyone else."""
    random = np.random.default_rng(0)
    who = random.permutation(np.repeat(np.arange(people), each))
    return pd.DataFrame(
        {
            "who": [f"p{number}" for number in who],
            "height": random.normal(170, 10, people).round()[who],
            "age": random.integers(20, 80, people)[who],
            "pulse": random.normal(70, 8, len(who)).round(1),
            "y": random.integers(2, size=people)[who],
        }
    )


@pytest.mark.slow
def test_the_command_line(pipelore):
    visits().to_csv("visits.csv", index=False)
    result = pipelore(f"{RUN} --json").json
    scores = {each["case"]: each["score"] for each in result["scores"]}
    assert result["score"] == pytest.approx(scores["new_entities"], abs=1e-4)
    assert scores["usual"] - scores["new_entities"] > 0.2
    shown = " ".join(pipelore(RUN).out.split())
    assert all(each["applies"] in shown for each in result["scores"])
    overruled = pipelore(f"{RUN} --group none --time none --json").json
    assert overruled["score"] == pytest.approx(scores["usual"], abs=0.05)
    assert "new_entities" not in [each["case"] for each in overruled["scores"]]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.slow
def test_an_estimator(pool, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))
    y = (X := visits()).pop("y")
    model = PipeloreClassifier(trials=1, only="lightgbm", starter=False).fit(X, y)
    assert [each.case for each in model.scores_] == ["usual", "new_entities"]
    assert model.score_ == pytest.approx(min(each.score for each in model.scores_), abs=1e-4)
    assert model.set_params(group="none", time="none").fit(X, y).score_ > 0.9
