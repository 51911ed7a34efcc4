"""Killed commands, commands that write at once, and a server that restarts."""

import json
import random
import signal
import time
from collections import Counter
from collections.abc import Callable

import httpx
import psutil

from benchmarks.faults.site import Site
from benchmarks.timing import serving
from pipelore.executor.workers.parent_watch import is_alive
from pipelore.kg.location import open_store
from pipelore.kg.snapshot import read_snapshot
from pipelore.kg.starter import starter_files
from scripts.with_neo4j import Server

_TASKS_INGESTED = 200


def kills(site: Site, count: int) -> Counter[str]:
    """Runs and ingestions take turns. Each is killed at a random moment once it is writing."""
    tally, chance = Counter[str](), random.Random(0)
    for number in range(count):
        (site.folder / "tasks.csv").write_text(f"table,target\n{site.table(number)},y\n")
        run = f"run {site.table(number)} --target y --trials 60"
        bulk = f"ingest runs {site.results(number, _TASKS_INGESTED)}"
        line = (run, "ingest tasks tasks.csv", run, bulk)[number % 4]
        before, process = site.outcomes(), site.start(line)
        _wait_for(site.outcomes, before + 1, process)
        time.sleep(chance.uniform(0, 0.3 if line == bulk else 3))
        # What another process has read counts as acknowledged too.
        seen, workers = site.outcomes() - before, process.children(recursive=True)
        process.kill()
        tally["kills"] += process.wait() == -signal.SIGKILL
        acknowledged = max(seen, site.trials_told() if line == run else 0)
        tally["acknowledged"] += acknowledged
        tally["lost"] += max(0, acknowledged - (site.outcomes() - before))
        tally["workers"] += len(workers)
        tally["workers left"] += sum(map(is_alive, psutil.wait_procs(workers, timeout=2)[1]))
        tally["scratch folders left"] += len(list(site.folder.glob("pipelore-*")))
        if line == bulk:
            site.finish(line)
            tally["lost"] += abs(site.outcomes() - before - 100 * _TASKS_INGESTED)
    site.finish("export all.jsonl.gz")
    return tally


def writers(site: Site) -> Counter[str]:
    """Three runs, two of them on one task, an ingestion and the server, on no graph yet."""
    tables = site.table(0), site.table(0), site.table(1)
    lines = [f"run {t} --target y --trials 6 --json --out model-{n}" for n, t in enumerate(tables)]
    lines.append(f"ingest runs {site.results(0, _TASKS_INGESTED)} --source bulk")
    processes = [site.start(line, f"log-{number}") for number, line in enumerate(lines)]
    statuses: list[int] = []
    with serving(site.graph, str(site.folder), site.has_starter) as url:
        while not statuses or any(process.poll() is None for process in processes):
            outcomes = [{"pipeline": f"model {len(statuses)}", "scores": [0.8]}]
            task = {"name": "churn", "problem": "binary"}
            posted = {"source": "posted", "task": task, "metric": "roc_auc", "outcomes": outcomes}
            statuses.append(httpx.post(f"{url}/v1/outcomes", json=posted, timeout=600).status_code)
            time.sleep(0.5)
    errors = sum(status >= 300 for status in statuses) + sum(bool(p.wait()) for p in processes)
    if errors:
        return Counter(errors=errors)

    runs = [json.loads(site.said(f"log-{number}.out")) for number in range(len(tables))]
    tried = {(run["task"]["id"], trial["pipeline"]) for run in runs for trial in run["trials"]}
    shipped = starter_files() if site.has_starter else []
    expected = len(tried) + 100 * _TASKS_INGESTED + len(statuses)
    expected += sum(len(read_snapshot(file).outcomes) for file in shipped)
    site.finish("stats")  # which writes what a run left in its outbox while the graph was locked
    with open_store(site.graph) as store:
        keys = [outcome.key for outcome in store.outcomes()]
    lost = abs(expected - len(set(keys)))
    return Counter(outcomes=expected, errors=0, duplicates=len(keys) - len(set(keys)), lost=lost)


def restart(site: Site, server: Server, options: str, *, is_back_in_time: bool) -> Counter[str]:
    """The server is killed after two trials. It starts again at once, or only after the run."""
    before, table = site.outcomes(), site.table(100 + is_back_in_time)
    began = time.monotonic()
    process = site.start(f"run {table} --target y {options} --out model")
    _wait_for(site.trials_told, 2, process)
    server.kill()
    if is_back_in_time:
        server.start()
    status, seconds, told = process.wait(), time.monotonic() - began, site.trials_told()
    if not is_back_in_time:
        server.start()
    late = told - (site.outcomes() - before)
    site.finish(f"predict model {table}")
    site.finish("stats")
    lost = told - (site.outcomes() - before)
    return Counter(
        errors=int(status != 0), seconds=round(seconds), outcomes=told, late=late, lost=lost
    )


def _wait_for(count: Callable[[], int], wanted: int, process: psutil.Popen) -> None:
    while count() < wanted:
        if process.poll() is not None:
            raise RuntimeError(f"It ended too soon, with status {process.returncode}.")
        time.sleep(0.1)
