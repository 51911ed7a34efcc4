import json

from tests.samples import customers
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
