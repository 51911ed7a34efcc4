"""Start worker processes. On Linux one imports the libraries, and each worker is a copy of it.

That saves seconds at the start and after every kill. `multiprocessing` has the same idea, but it
imports the user's main script again, which breaks notebooks and scripts with no main guard.
"""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import psutil

# Importing takes a sixth less time without the cycle collector, which `serve` starts again.
_PRELUDE = "import gc; gc.disable(); from pipelore.executor.workers.worker import serve; "
_WORKER = _PRELUDE + "serve()"
_TEMPLATE = (
    _PRELUDE + "import lightgbm, pipelore.executor.workers.launcher as l; l.serve_copies(serve)"
)
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_LONGEST_MESSAGE = 20


@dataclass(frozen=True)
class Child:
    process: psutil.Process
    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]  # a file, so that it never fills up
    wait: Callable[[], int | None]

    def kill(self) -> int | None:
        """Kill the process, and return its exit status if that is still available."""
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        with suppress(OSError, ValueError):
            return self.wait()
        return None

    def last_error_line(self) -> str:
        self.stderr.seek(max(0, self.stderr.seek(0, os.SEEK_END) - 1_000))
        return self.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]

    def close(self) -> None:
        for pipe in (self.stdin, self.stdout, self.stderr):
            with suppress(OSError):
                pipe.close()


class Launcher:
    def __init__(self, count: int) -> None:
        """The imports for `count` workers begin at once."""
        self._template = _Template() if sys.platform == "linux" else None
        self._spares = [] if self._template else [_started() for _ in range(count)]

    def take(self) -> Child:
        if self._template:
            # If the template has died, a worker of the usual kind will work, or tell why not.
            with suppress(OSError, ValueError, psutil.NoSuchProcess):
                return self._template.copy()
        with suppress(IndexError):
            return self._spares.pop()
        return _started()

    def close(self) -> None:
        """End the template and the spare workers. Callers end the workers that they took."""
        if self._template:
            self._template.close()
        while self._spares:
            (spare := self._spares.pop()).kill()
            spare.close()


class _Template:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = _python(_TEMPLATE, theirs, subprocess.DEVNULL, subprocess.DEVNULL)

    def copy(self) -> Child:
        (their_input, jobs), (replies, their_output) = os.pipe(), os.pipe()
        files = os.fdopen(jobs, "wb"), os.fdopen(replies, "rb"), tempfile.TemporaryFile()  # noqa: SIM115
        try:
            pid = self._ask(0, their_input, their_output, files[-1].fileno())
        finally:
            os.close(their_input)
            os.close(their_output)
        return Child(psutil.Process(pid), *files, wait=partial(self._ask, pid))

    def close(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._process.wait()
        with self._lock:
            self._channel.close()

    def _ask(self, pid: int, *streams: int) -> int:
        with self._lock:
            socket.send_fds(self._channel, [b"%d" % pid], streams)
            return int(self._channel.recv(_LONGEST_MESSAGE))


def serve_copies(serve: Callable[[], None]) -> None:
    """The template's loop, a fork server.

    A request with three streams forks a worker and is answered with its process id. A request with
    a process id is answered with that worker's exit status.
    """
    channel = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    while (request := socket.recv_fds(channel, _LONGEST_MESSAGE, 3))[0]:
        pid, streams, *_ = request
        if not streams:
            answer = os.waitstatus_to_exitcode(os.waitpid(int(pid), 0)[1])
        elif not (answer := os.fork()):
            channel.close()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
                os.close(stream)
            serve()
            break
        for stream in streams:
            os.close(stream)
        channel.send(b"%d" % answer)


def _started() -> Child:
    errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
    process = _python(_WORKER, subprocess.PIPE, subprocess.PIPE, errors)
    return Child(process, process.stdin, process.stdout, errors, process.wait)


def interpreter() -> tuple[str, dict[str, str]]:
    """The program that starts this Python as a direct child, and the variables that it needs.

    In a virtual environment on Windows, `sys.executable` only starts the real interpreter and
    waits for it. Limits would watch, and a kill would end, the wrong process.
    """
    real = getattr(sys, "_base_executable", None) or sys.executable
    if sys.platform == "win32" and os.path.normcase(real) != os.path.normcase(sys.executable):
        return real, {"__PYVENV_LAUNCHER__": sys.executable}  # which names the environment
    return sys.executable, {}


def _python(code: str, stdin: Any, stdout: Any, stderr: Any) -> psutil.Popen:
    program, variables = interpreter()
    environment = os.environ | variables | dict.fromkeys(_THREAD_VARIABLES, "1")
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    return psutil.Popen(
        # -P keeps a user's own `numpy.py` or `random.py` in the working folder off the path.
        [program, "-P", "-c", code, str(os.getpid())],
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        env=environment,
        # Ctrl-C is for the parent, which then stops the workers. Windows has only the second.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
