import json
from dataclasses import replace

from pipelore.tasks.metrics import METRICS


def test_the_browser_is_told_of_a_new_metric(client, monkeypatch):
    new = replace(METRICS["mae"], name="new", label='A "new" one')
    monkeypatch.setattr("pipelore.api.app.METRICS", {**METRICS, "new": new})
    module = client.get("/metrics.js").text
    assert json.loads(module.removeprefix("export default ").rstrip(";"))["new"] == 'A "new" one'
