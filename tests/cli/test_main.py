import json
import sys

import pytest

from pipelore.cli.main import main
from pipelore.executor.config import SearchConfig
from tests.samples import customers


def test_a_config_reaches_the_run(pipelore, monkeypatch, capsys):
    customers("regression").assign(invoice=lambda rows: 2 * rows["y"]).to_csv("t.csv", index=False)
    line = "run t.csv --target y --trials 1 --only linear --no-starter --no-write --json"
    [leak] = [each for each in pipelore(line).json["findings"] if each["kind"] == "leak"]
    assert "--drop invoice" in leak["action"]

    monkeypatch.setattr(sys, "argv", ["pipelore", *line.split()])
    with pytest.raises(SystemExit):
        main(SearchConfig(checks_data=False))
    assert json.loads(capsys.readouterr().out)["findings"] == []
