import sys
from types import SimpleNamespace

import pytest

from pipelore.executor.workers import launcher


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_the_process_that_is_watched_is_the_one_that_works(platform, monkeypatch, tmp_path):
    """A virtual environment's `python.exe` starts another process, as this script does."""
    redirector = tmp_path / "python"
    redirector.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    redirector.chmod(0o755)
    executable, base = str(redirector), sys.executable
    if platform != "win32":
        executable, base = base, executable
    system = {"platform": platform, "executable": executable, "_base_executable": base}
    monkeypatch.setattr(launcher, "sys", SimpleNamespace(path=sys.path, **system))
    monkeypatch.setattr(launcher, "_WORKER", "import os; print(os.getpid())")
    child = launcher.Launcher(0).take()
    assert int(child.stdout.read()) == child.process.pid
    child.wait()
    child.close()
    expected = {"__PYVENV_LAUNCHER__": executable} if platform == "win32" else {}
    assert launcher.interpreter()[1] == expected
