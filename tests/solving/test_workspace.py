import subprocess
import sys
from pathlib import Path

from pipelore.solving.workspace import workspace
from tests.serving import wait_for

KILLED = """
import os
from pipelore.solving.workspace import workspace
with workspace() as folder:
    (folder / "table.csv").touch()
    print(folder, flush=True)
    os._exit(9)
"""


def test_it_is_removed_after_the_block():
    with workspace() as folder:
        (folder / "table.csv").touch()
    assert wait_for(lambda: not folder.exists(), 30)


def test_it_is_removed_when_its_process_dies():
    ended = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, check=False)
    assert ended.returncode == 9
    assert wait_for(lambda: not Path(ended.stdout.decode().strip()).exists(), 30)
