import pytest

from tests.api.samples import ended, refusal
from tests.ingest.code.samples import IMPORTS, loans, notebook

CODE = "from settings import C\ndf['r'] = df.debt / df.wages\nLogisticRegression(C=C).fit(X, y)"
FILES = [("file", ("work.ipynb", notebook(IMPORTS, CODE))), ("file", ("settings.py", "C = 2"))]
TABLE = ("table", ("loans.csv", loans(200).to_csv(index=False)))


@pytest.mark.parametrize(
    ("files", "form", "message"),
    [
        ([("file", ("notes.txt", "x"))], {}, "notes.txt is not a notebook"),
        (FILES, {"target": "bad"}, "`target` is for `table`"),
        ([*FILES, TABLE], {"target": "bda"}, "Did you mean 'bad'?"),
        (FILES, {"wide": True}, "`wide` is for the format 'runs'"),
    ],
)
def test_a_mistake_is_answered_and_not_queued(client, files, form, message):
    answer = client.post("/v1/ingestions", files=files, data={"format": "code", **form})
    assert message in refusal(answer)[1]


@pytest.mark.slow
def test_uploaded_code_is_measured_on_its_table(client):
    answer = client.post("/v1/ingestions", files=[*FILES, TABLE], data={"format": "code"})
    result = ended(client, answer)["result"]
    [pipeline], [feature] = result["code"][0]["pipelines"], result["code"][0]["features"]
    assert pipeline["description"] == "LogisticRegression(C=2.0)"
    assert result["comparisons"][0]["pipelines"][0]["pipeline"] == pipeline["pipeline"]
    assert feature["gain"] is not None
