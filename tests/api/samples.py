import json

from pipelore.metalearn.graph.derived_edges import derive
from tests.kg.samples import column as profile
from tests.kg.samples import feature, screening
from tests.metalearn.graph.test_derived_edges import tasks
from tests.samples import PROTOCOL, customers
from tests.serving import wait_for


def upload(frame=None, name="customers.csv"):
    return {"file": (name, (customers() if frame is None else frame).to_csv(index=False))}


def refusal(response):
    """The status and message of an error, whose shape is checked."""
    [(key, error)] = response.json().items()
    assert (key, error.keys()) == ("error", {"status", "code", "message"})
    assert error["status"] == response.status_code
    return response.status_code, error["message"]


def events_of(client, job, **headers):
    blocks = client.get(f"/v1/jobs/{job}/events", headers=headers).text.strip().split("\n\n")
    fields = (dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks)
    return [(f["id"], f["event"], json.loads(f["data"])) for f in fields if "event" in f]


def ended(client, response):
    assert response.status_code == 202, response.text
    place = response.headers["Location"]
    return wait_for(lambda: (job := client.get(place).json())["finished"] and job)


def column(client, address, name):
    return [row[name] for row in client.get(f"/v1/{address}").json()["items"]]


def remembering(store, count):
    """Fill `store` with solved tasks, in which ratios of amounts helped and products did not."""
    batch = tasks(range(count))
    features = (
        feature("ratio", 0, 1),
        feature("ratio", 0, 1, kept=False, stands_for=4.0),
        feature("product", 0, 1, kept=False, stands_for=15.0),
    )
    columns = profile("Debt", amount=1.0), profile("income", amount=1.0)
    batch.screenings = [
        screening(each.id, protocol=PROTOCOL.id, source="test", columns=columns, features=features)
        for each in batch.tasks
    ]
    store.write(batch)
    derive(store)
