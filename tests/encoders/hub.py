"""Run Python as on another machine: with empty caches, and with no Hub or a local one."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def run_elsewhere(folder, *arguments, **variables):
    """The output of `python ARGUMENTS`. It is offline unless `HF_ENDPOINT` names a local Hub."""
    inherited = {k: v for k, v in os.environ.items() if not k.upper().endswith("_PROXY")}
    inherited = {k: v for k, v in inherited.items() if not k.startswith(("HF_", "HUGGINGFACE_"))}
    own = {"HF_HOME": str(folder / "hub"), "PIPELORE_CACHE": str(folder / "cache")}
    own["HF_HUB_OFFLINE"] = "0" if "HF_ENDPOINT" in variables else "1"
    own["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    command = [sys.executable, *map(str, arguments)]
    ended = subprocess.run(
        command, env=inherited | own | variables, cwd=folder, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@contextmanager
def local_hub(content=None, *, is_silent=False):
    """Gives a server's address and the requests that it gets. Every file on it is `content`."""
    requests, has_ended = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            if is_silent:
                has_ended.wait()
                return
            self.send_response(404 if content is None else 200)
            if content is not None:
                self.send_header("X-Repo-Commit", self.path.split("/")[4])
                self.send_header("ETag", sha256(self.path.encode()).hexdigest())
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()

        def do_GET(self):
            if "/resolve/" in self.path:
                self.do_HEAD()
                self.wfile.write(content or b"")
            else:
                self.send_error(404)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            has_ended.set()
            server.shutdown()
