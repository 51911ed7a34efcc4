from dataclasses import replace

from pipelore.tasks.metrics import METRICS


def test_the_browser_is_told_of_a_new_metric(client, monkeypatch):
    new = replace(METRICS["mae"], name="new", label='A "new" one')
    monkeypatch.setattr("pipelore.api.app.METRICS", {**METRICS, "new": new})
    assert r'"new": {"label": "A \"new\" one"' in client.get("/names.js").text
