import pytest

from pipelore.api.routes.models import PredictionForm
from pipelore.api.routes.submissions import IngestionForm, RunForm, SolutionForm
from pipelore.api.wording import CONTROLS, WORDINGS
from tests.api.samples import ended, refusal, upload
from tests.samples import customers

IN_A_BROWSER = {"Pipelore-Wording": "browser"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Pass --drop invoice if so.", "Set “Leave out” to 'invoice' if so."),
        ("Name it with --metric.", "Name it with “Metric”."),
        ("To change that, pass --link.", "To change that, use “Links”."),
        ("Train it with `pipelore refit`.", "Train it with “Refit on these rows”."),
        ("Remove it: pipelore forget --source 'a b'", "Remove it under “Bring in”."),
        ("Try --seed.", "Try `seed`."),
        ("There is no column '--drop x'.", "There is no column '--drop x'."),
    ],
)
def test_advice_names_the_browser_s_control(message, expected):
    assert WORDINGS["browser"].reword(message) == expected


def test_every_control_is_a_field():
    forms = RunForm, SolutionForm, IngestionForm, PredictionForm
    assert CONTROLS.keys() <= {name for each in forms for name in each.model_fields}


@pytest.mark.slow
def test_a_job_keeps_its_settings_and_is_worded_for_whoever_asks(client):
    leaky = upload(customers("regression").assign(invoice=lambda rows: 2 * rows["y"]))
    fields = {"target": "y", "trials": 1, "only": "linear", "drop": "age", "time": "none"}
    job = ended(client, client.post("/v1/runs", files=leaky, data=fields, headers=IN_A_BROWSER))
    assert job["settings"] == fields | {"target": ["y"], "only": ["linear"], "drop": ["age"]}
    [listed] = client.get("/v1/jobs").json()["items"]
    assert (listed["files"], listed["score"]) == (
        {"file": ["customers.csv"]},
        job["result"]["score"],
    )
    assert "drop='invoice'" in job["result"]["findings"][0]["action"]
    shown = client.get(f"/v1/jobs/{job['id']}", headers=IN_A_BROWSER).json()["result"]
    assert "“Leave out”" in shown["findings"][0]["action"]
    report = client.get(f"/v1/jobs/{job['id']}/report").text
    assert ("“Leave out”" in report, "--drop" in report) == (True, False)
    assert "pipelore rerun FOLDER --table TABLE</code>" in report
    assert "left out: <bdi>age</bdi>" in report
    wrong = client.post(
        "/v1/runs", files=leaky, data=fields | {"cost": "fp=1,fn=2"}, headers=IN_A_BROWSER
    )
    assert "“Costs of errors”" in refusal(wrong)[1]
