import os
import socket
from pathlib import Path

import pytest


@pytest.fixture
def closed_port():
    """A port of this test's own, bound so that nothing else listens there."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.mark.parametrize("command", ["recommend", "run"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.csv --target y", "gone.csv"),
        ("customers.csv --target plna", "Did you mean 'plan'?"),
        ("empty.csv --target y", "empty.csv"),
        ("header.csv --target y", "header.csv has no rows"),
        ("customers.csv --target y --metric rmse", "does not apply to a binary task"),
        ("customers.csv --target y --only lgbm", "Did you mean 'lightgbm'?"),
        ("customers.csv --target y --only mlp --exclude mlp", "leave no algorithm"),
        ("customers.csv --target y --seed -1", "--seed must be"),
        ("customers.csv --target y --graph neo4j://127.0.0.1:PORT", "127.0.0.1:PORT"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(
    pipelore, closed_port, command, arguments, message
):
    Path("empty.csv").touch()
    Path("header.csv").write_text("x,y\n")
    files = set(Path().iterdir())
    reply = pipelore(f"{command} {arguments}".replace("PORT", str(closed_port)))
    [line] = reply.err.splitlines()
    assert (reply.status, reply.out) == (2, "")
    assert message.replace("PORT", str(closed_port)) in line
    assert set(Path().iterdir()) == files
    assert not Path(os.environ["PIPELORE_GRAPH"]).exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run customers.csv --target y --out .", "is not a saved model"),
        ("run customers.csv --target y --budget -5", "above 0"),
        ("run customers.csv --target y --kind age", "is not COLUMN=KIND"),
        ("run customers.csv", "Missing option '--target'"),
        ("predict nowhere customers.csv", "nowhere is not a saved model"),
        ("ingest snapshot customers.csv", "not a Pipelore snapshot"),
        ("ingest tasks customers.csv", "no column 'table'"),
        ("export", "Name a file"),
        ("export scores.csv", "give --outcomes scores.csv"),
    ],
)
def test_other_mistakes_are_found_before_the_graph_is_opened(pipelore, line, message):
    reply = pipelore(line)
    assert reply.status == 2
    assert message in reply.err
    assert not Path(os.environ["PIPELORE_GRAPH"]).exists()
