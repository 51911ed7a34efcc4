#!/usr/bin/env python3
"""Run a command beside a throwaway Neo4j server: with_neo4j.py COMMAND...

The command finds the server through PIPELORE_TEST_NEO4J_URI, NEO4J_USERNAME and NEO4J_PASSWORD.
Its exit status becomes this script's. Needs Java 17 or 21 and, the first time, Maven.
"""

import hashlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

POM = Path(__file__).resolve().with_name("neo4j-pom.xml")
DOWNLOADS = POM.parent.parent / ".neo4j"
HOST = "127.0.0.1"
START_SECONDS = 300

JAVA_OPTIONS = [
    "-Xmx1g",
    # A server that lives for a minute never earns back the optimising compiler's work.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    *(
        f"--add-opens=java.base/{name}=ALL-UNNAMED"
        for name in ("java.nio", "java.io", "sun.nio.ch")
    ),
]

CONFIGURATION = """\
server.bolt.enabled=true
server.bolt.listen_address={address}
server.bolt.advertised_address={address}
server.http.enabled=false
server.https.enabled=false
server.memory.pagecache.size=512m
dbms.security.auth_enabled=true
dbms.usage_report.enabled=false
client.allow_telemetry=false
db.tx_log.preallocate=false
"""


class SetupError(Exception):
    """The server could not be fetched or started."""


def main(command: list[str]) -> int:
    if not command or command[0] in ("-h", "--help"):
        print(__doc__, file=sys.stderr)
        return 0 if command else 2
    # Turned into exceptions, so that the server is stopped on the way out.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    try:
        require(command[0], "Check the command.")
        require("java", "Install Java 17 or 21, such as Debian's default-jre-headless.")
        with running_server(fetch_jars()) as server:
            status = subprocess.call(command, env=os.environ | server.variables)
    except SetupError as error:
        print(f"with_neo4j.py: {error}", file=sys.stderr)
        return 2
    return status if status >= 0 else 128 - status  # as a shell reports a signal


def require(program: str, remedy: str) -> str:
    if path := shutil.which(program):
        return path
    raise SetupError(f"Cannot find the program {program!r}. {remedy}")


def fetch_jars() -> Path:
    jars = DOWNLOADS / hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
    if jars.is_dir():
        return jars
    maven = require("mvn", "Install Maven, which fetches Neo4j from Maven Central.")
    print(f"Fetching Neo4j into {DOWNLOADS}, once.", file=sys.stderr)
    DOWNLOADS.mkdir(exist_ok=True)
    # Renamed when whole, so that an interrupted download is never taken for a finished one.
    with tempfile.TemporaryDirectory(dir=DOWNLOADS) as draft:
        fetched = Path(draft, "jars")
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
        run_quietly(
            "Maven could not fetch Neo4j",
            [
                maven,
                "--batch-mode",
                "--quiet",
                "-f",
                str(POM),
                *goal,
                f"-DoutputDirectory={fetched}",
            ],
        )
        if not jars.is_dir():
            fetched.rename(jars)
    return jars


@dataclass
class Server:
    command: list[str]
    log: Path
    configuration: Path
    variables: dict[str, str]  # that lead to it
    _process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("wb") as output:
            self._process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT
            )
        wait_until_started(self._process, self.log)

    def restart(self, setting: str = "") -> None:
        """`setting` holds until the next start."""
        self.kill()
        usual = self.configuration.read_text()
        self.configuration.write_text(usual + setting)
        self.start()
        self.configuration.write_text(usual)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


@contextmanager
def running_server(jars: Path, within: Path | None = None) -> Iterator[Server]:
    """A server on a fresh data folder."""
    java = ["java", *JAVA_OPTIONS, "-cp", str(jars / "*")]
    port, password = free_port(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="neo4j-", dir=within) as folder:
        home, conf, log = Path(folder), Path(folder, "conf"), Path(folder, "console.log")
        conf.mkdir()
        (conf / "neo4j.conf").write_text(CONFIGURATION.format(address=f"{HOST}:{port}"))
        run_quietly(
            "Could not set Neo4j's password",
            [*java, "org.neo4j.cli.AdminTool", "dbms", "set-initial-password", password],
            NEO4J_HOME=str(home),
            NEO4J_CONF=str(conf),
        )
        folders = [f"--home-dir={home}", f"--config-dir={conf}"]
        server = Server(
            [*java, "org.neo4j.server.CommunityEntryPoint", *folders, "--console-mode"],
            log,
            conf / "neo4j.conf",
            {
                "PIPELORE_TEST_NEO4J_URI": f"neo4j://{HOST}:{port}",
                "NEO4J_USERNAME": "neo4j",
                "NEO4J_PASSWORD": password,
                "NEO4J_DATABASE": "neo4j",
            },
        )
        try:
            server.start()
            yield server
        finally:
            server.kill()  # its data is about to be deleted, so there is nothing to flush


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def wait_until_started(server: subprocess.Popen[bytes], log: Path) -> None:
    # The log is watched rather than the port, which another program might have taken meanwhile.
    deadline = time.monotonic() + START_SECONDS
    while "Started." not in (said := log.read_text(errors="replace")):
        if server.poll() is not None or time.monotonic() > deadline:
            raise SetupError(f"Neo4j did not start:\n{said}")
        time.sleep(0.2)


def run_quietly(failure: str, command: list[str], **variables: str) -> None:
    result = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        raise SetupError(f"{failure}:\n{result.stdout}{result.stderr}")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
