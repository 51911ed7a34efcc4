"""Graphs and workers for tests to use, and a fence around the user's own graph."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from neo4j import Driver

# Tests run side by side, and OpenMP is a hundred times slower when its threads share cores.
os.environ["OMP_NUM_THREADS"] = "1"


class Neo4jRequirement:
    """Fails a session in which the Neo4j tests did not all run, since a skip looks like a pass."""

    def __init__(self) -> None:
        self.ran = 0
        self.skipped = 0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if "needs_neo4j" in dict(report.user_properties):
            self.skipped += report.skipped
            self.ran += report.when == "call" and not report.skipped

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_unmet() and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._is_unmet():
            terminalreporter.write_line(
                f"--require-neo4j: {self.ran} Neo4j tests ran and {self.skipped} were skipped. "
                "`make test-neo4j` starts a server for them.",
                red=True,
            )

    def _is_unmet(self) -> bool:
        return self.skipped > 0 or self.ran == 0


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--require-neo4j", action="store_true", help="fail unless every Neo4j test runs"
    )


def pytest_configure(config: pytest.Config) -> None:
    if os.environ.get("PIPELORE_TEST_NEO4J_URI") and config.getoption("numprocesses", None):
        raise pytest.UsageError("The Neo4j tests share one database: run them without -n.")
    if config.getoption("--require-neo4j"):
        config.pluginmanager.register(Neo4jRequirement())


def pytest_itemcollected(item: pytest.Item) -> None:
    # A report's keywords would also match a test that is merely named "neo4j".
    if item.get_closest_marker("neo4j"):
        item.user_properties.append(("needs_neo4j", True))


@pytest.fixture(scope="session", autouse=True)
def _private_session(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Covers fixtures of a wider scope, which are set up before `_private_test`."""
    with pytest.MonkeyPatch.context() as patch:
        _keep_data_in(tmp_path_factory.mktemp("user"), patch)
        yield


@pytest.fixture(autouse=True)
def _private_test(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> None:
    _keep_data_in(tmp_path_factory.mktemp("user"), monkeypatch)


def _keep_data_in(folder: Path, patch: pytest.MonkeyPatch) -> None:
    patch.setenv("PIPELORE_GRAPH", str(folder / "graph.db"))
    patch.setenv("PIPELORE_CACHE", str(folder / "cache"))
    patch.setenv("XDG_DATA_HOME", str(folder / "data"))


@pytest.fixture(scope="session")
def neo4j_driver() -> Iterator["Driver"]:
    """The plain driver, for tests that look at the test server as a person would."""
    uri = os.environ.get("PIPELORE_TEST_NEO4J_URI")
    if not uri:
        pytest.skip("needs the server that `make test-neo4j` starts")
    from neo4j import GraphDatabase

    login = os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"]
    with GraphDatabase.driver(uri, auth=login, notifications_min_severity="OFF") as driver:
        yield driver


@pytest.fixture
def neo4j_location(neo4j_driver: "Driver", monkeypatch: pytest.MonkeyPatch) -> str:
    """The URI of the test server, whose default database has just been emptied."""
    monkeypatch.delenv("NEO4J_DATABASE", raising=False)
    with neo4j_driver.session() as session:
        session.run("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 100 ROWS").consume()
    return os.environ["PIPELORE_TEST_NEO4J_URI"]


@pytest.fixture(params=["sqlite", pytest.param("neo4j", marks=pytest.mark.neo4j)])
def graph_location(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    """Where no graph exists yet, once for each store."""
    if request.param == "neo4j":
        return request.getfixturevalue("neo4j_location")
    return str(tmp_path / "graph.db")


@pytest.fixture
def store(tmp_path):
    from pipelore.kg.location import open_store

    with open_store(tmp_path / "own.db") as opened:
        yield opened


@pytest.fixture(scope="session")
def pool():
    """Workers take seconds to warm up, so tests share them."""
    from pipelore.executor.workers.pool import WorkerPool

    with WorkerPool(2) as workers:
        yield workers


@pytest.fixture
def install_plugin(tmp_path):
    """Installs a distribution with one entry point, and with a module if its source is given."""
    from pipelore.pipelines import catalog, registry
    from pipelore.pipelines.operators.libraries.lookup import library_classes
    from pipelore.pipelines.operators.plugins import offers

    site, modules = tmp_path / "site", []

    def forget_operators():
        for cached in (offers, library_classes, registry.operators, catalog.general):
            cached.cache_clear()

    def install(name, target, source=None):
        (metadata := site / f"{name.replace('-', '_')}-1.0.dist-info").mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[pipelore.operators]\nmine = {target}\n")
        if source is not None:
            modules.append(target.partition(":")[0])
            (site / f"{modules[-1]}.py").write_text(source)
        patch.syspath_prepend(site)
        forget_operators()
        return site

    with pytest.MonkeyPatch.context() as patch:
        yield install
    for module in modules:
        sys.modules.pop(module, None)
    forget_operators()


@pytest.fixture
def unruly(install_plugin):
    """The operator of `tests/unruly.py`, installed as another package would install it."""
    from pipelore.pipelines.registry import operators

    install_plugin("unruly", "tests.unruly:unruly")
    return operators()["unruly"]


@pytest.fixture
def run(store, pool):
    from pipelore.executor.options import RunOptions
    from pipelore.executor.plan import plan_run
    from pipelore.executor.run import execute

    def carry_out(task, on_trial=None, **options):
        plan = plan_run(task, RunOptions(**options))
        return execute(plan, store, pool, time.monotonic(), on_trial)

    return carry_out
