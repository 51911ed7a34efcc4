import json
import shlex
import sys
from contextlib import nullcontext
from typing import NamedTuple

import pytest

from pipelore.cli.main import main
from tests.samples import customers


class Reply(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def pipelore(tmp_path, monkeypatch, capsys, pool):
    """Runs a command line in a folder that holds `customers.csv`, on workers that are warm."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda *_: nullcontext(pool))
    customers().to_csv("customers.csv", index=False)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["pipelore", *shlex.split(line)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Reply(stopped.value.code or 0, *capsys.readouterr())

    return command
