import logging
import re

import pytest

from pipelore.api.logs import JsonLines
from pipelore.errors import GraphError
from tests.api.samples import refusal, upload


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "ML.team.test"}, 200),
        ({"Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "elsewhere.test"}, 403),
        ({"Host": "127.0.0.1.elsewhere.test"}, 403),
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_host_and_origin(client_of, headers, status):
    client = client_of(allowed_hosts=["ml.team.test"])
    assert client.get("/v1/stats", headers=headers).status_code == status


def test_one_key_writes_and_the_other_only_reads(client_of):
    client = client_of(key="full", read_key="look")

    def statuses(**headers):
        return [
            client.get("/v1/stats", headers=headers).status_code,
            client.post("/v1/columns", files=upload(), headers=headers).status_code,
            client.post("/v1/outcomes", json={}, headers=headers).status_code,
            client.post(f"/v1/jobs/{'0' * 16}/cancel", headers=headers).status_code,
        ]

    assert statuses() == statuses(Authorization="Bearer ful") == [401] * 4
    assert statuses(Authorization="Bearer look") == [200, 200, 403, 403]
    assert statuses(**{"X-API-Key": "full"}) == [200, 200, 422, 404]
    assert client.get("/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "''"])
def test_another_address_needs_a_key(pipelore, monkeypatch, host):
    monkeypatch.delenv("PIPELORE_API_KEY", raising=False)
    monkeypatch.delattr("socket.create_server")
    reply = pipelore(f"serve --host {host}")
    assert (reply.status, "Set PIPELORE_API_KEY" in reply.err) == (2, True)


def test_every_error_has_one_shape(client, store, monkeypatch):
    assert refusal(client.get("/v1/nothing"))[0] == 404
    assert refusal(client.delete("/v1/stats"))[0] == 405
    assert refusal(client.post("/v1/outcomes", content=b"{"))[0] == 422
    assert refusal(client.get("/v1/tasks?limit=0")) == (
        422,
        "limit: Input should be greater than or equal to 1.",
    )

    def lost():
        raise GraphError("Cannot reach it.")

    monkeypatch.setattr(store, "revision", lost)
    assert refusal(client.get("/healthz")) == (503, "Cannot reach it.")


def test_the_log_holds_nothing_that_a_user_sent(client, store, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "pipelore.api")
    client.post(
        "/v1/recommendations?secret", files=upload(name="secret.csv"), data={"target": "secret"}
    )
    monkeypatch.setattr(store, "revision", lambda: int("secret"))
    status, message = refusal(client.get("/v1/tasks/secret"))
    lines = [JsonLines().format(each) for each in caplog.records if each.name == "pipelore.api"]
    assert (status, len(lines)) == (500, 2)
    assert '"type": "ValueError"' in lines[1]
    assert "secret" not in " ".join([*lines, message])


@pytest.mark.parametrize("page", ["/", "/docs"])
def test_pages_load_everything_from_the_server(client, page):
    addresses = re.findall(r'(?:src|href)="([^"#]+)"', client.get(page).text)
    assert addresses
    assert not any("//" in address for address in addresses)
    assert all(client.get(f"/{address.lstrip('/')}").is_success for address in addresses)
