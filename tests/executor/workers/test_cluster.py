"""A real Dask cluster whose workers are threads of this process, so that tests can look inside."""

import threading
import time
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest

from pipelore.errors import PipeloreError
from pipelore.executor.workers import cluster, dask_worker
from pipelore.executor.workers.combined import CombinedPool
from pipelore.executor.workers.jobs import Failure, Fit, Job, TrainingData
from pipelore.executor.workers.pool import Limits
from pipelore.features.training_rows import TrainingRows
from pipelore.pipelines.catalog import REFERENCE
from tests.samples import customers, task_of
from tests.serving import wait_for

JOB = Job(REFERENCE, np.arange(100), np.arange(100, 200), seed=0)
FIT = Fit(None, {}, None, 0.0, 0.0, 0.0, None)


class Processes:
    """Stands for a machine's worker processes. Like them, it holds the latest table."""

    size, megabytes = 1, 1_000

    def __init__(self, work):
        self.work, self.tables = work, []

    def submit(self, training_data, job, limits):
        self.tables.append(training_data)
        future = Future()
        threading.Thread(target=lambda: future.set_result(self.work(job, limits))).start()
        return future


@pytest.fixture
def table():
    return TrainingData(TrainingRows.of(task_of(customers()), None), "binary", 2)


@pytest.fixture
def dask(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.05)
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    options |= {"protocol": "tcp", "scheduler_port": 0, "memory_limit": "2000MiB"}
    with LocalCluster(n_workers=1, processes=False, **options) as local:
        yield local


@pytest.fixture
def remote(monkeypatch):
    processes = Processes(lambda job, limits: FIT)
    monkeypatch.setattr(dask_worker, "_local_pool", lambda worker, threads: processes)
    return processes


@pytest.fixture
def sent(monkeypatch):
    """For each request to a worker, whether the task went with it and whether the table did."""
    sent, ask = [], cluster.ClusterPool._ask

    def counting(pool, order, task, table, limits, **where):
        sent.append((task is not None, table is not None))
        return ask(pool, order, task, table, limits, **where)

    monkeypatch.setattr(cluster.ClusterPool, "_ask", counting)
    return sent


def test_workers_that_join_are_used_within_their_own_memory(dask, remote, table):
    both_at_work = threading.Barrier(2, timeout=60)
    remote.work = lambda job, limits: replace(FIT, best_iteration=both_at_work.wait())
    with cluster.ClusterPool(dask.scheduler_address) as pool:
        assert pool.size == 1
        dask.scale(2)
        wait_for(lambda: pool.size == 2)
        futures = [pool.submit(table, JOB, Limits()) for _ in range(2)]
        assert {future.result().best_iteration for future in futures} == {0, 1}
    assert remote.megabytes == pytest.approx(0.8 * min(2000, dask_worker.total_megabytes() / 2))


def test_only_the_first_job_needs_the_table_and_each_sends_its_fit_back(
    dask, remote, table, tmp_path, sent
):
    def work(job, limits):
        job.save_to.write_bytes(b"%d" % job.seed)
        return replace(FIT, clock_seconds=job.deadline - time.monotonic())

    remote.work = work
    with cluster.ClusterPool(dask.scheduler_address) as pool:
        for seed in range(3):
            job = replace(JOB, seed=seed, save_to=tmp_path / "fit", deadline=time.monotonic() + 1e4)
            assert 9e3 < pool.submit(table, job, Limits()).result().clock_seconds <= 1e4
            assert job.save_to.read_bytes() == b"%d" % seed
    assert np.sum(sent, axis=0).tolist() == [1, 1]


def test_targets_share_their_table_and_other_inputs_do_not(dask, remote, table, sent):
    rows, truth = table.rows, replace(table.rows.truth, y=1 - table.rows.truth.y)
    other_target = replace(table, rows=replace(rows, frame=rows.frame.copy(), truth=truth))
    other_rows = replace(table, rows=rows[np.arange(len(rows))[::-1]])
    given = [table, other_target, table, other_rows]
    with cluster.ClusterPool(dask.scheduler_address) as pool:
        assert [pool.submit(each, JOB, Limits()).result() for each in given] == [FIT] * 4
    assert [has_table for has_task, has_table in sent if has_task] == [True, False, True]
    for arrived, wanted in zip(remote.tables, given, strict=True):
        assert arrived.rows.frame.equals(wanted.rows.frame)
        assert (arrived.rows.truth.y == wanted.rows.truth.y).all()


def test_an_overdue_job_is_ended_on_its_worker(dask, remote, table):
    began, ended = threading.Event(), threading.Event()

    def work(job, limits):
        began.set()
        wait_for(limits.is_overdue, 60)
        ended.set()

    remote.work = work
    with cluster.ClusterPool(dask.scheduler_address) as pool:
        assert pool.submit(table, JOB, Limits(is_overdue=began.is_set)).result() is None
        assert ended.wait(60)


@pytest.mark.parametrize("status", ["failed", "out_of_memory"])
def test_a_fit_that_fails_on_the_cluster_is_made_here(dask, remote, table, status):
    has_failed = threading.Event()
    remote.work = lambda job, limits: has_failed.set() or Failure(status, "Error", "")
    local = Processes(lambda job, limits: has_failed.wait(60) and FIT)
    with CombinedPool(local, dask.scheduler_address) as pool:
        futures = [pool.submit(table, JOB, Limits()) for _ in range(pool.size)]
        assert [future.result() for future in futures] == [FIT, FIT]
        assert (len(remote.tables), pool.summary) == (1, "The cluster made 0 of the 2 fits.")


def test_jobs_that_only_this_machine_may_take_do_not_pile_up(dask, remote, table):
    may_end, timed = threading.Event(), replace(JOB, times_a_row=True)
    local = Processes(lambda job, limits: may_end.wait(60) and FIT)
    with CombinedPool(local, dask.scheduler_address) as pool:
        futures = [pool.submit(table, timed, Limits()) for _ in range(2)]
        assert pool.size == 1
        may_end.set()
        assert [future.result() for future in futures] == [FIT, FIT]
        assert (pool.size, remote.tables) == (2, [])


def test_the_table_is_sent_again_after_dask_has_cancelled_it(dask, remote, table):
    with cluster.ClusterPool(dask.scheduler_address) as pool:
        pool._held(table)[1].cancel()
        assert pool.submit(table, JOB, Limits()).result() == FIT


@pytest.mark.usefixtures("remote")
def test_a_run_refuses_workers_whose_fits_it_could_not_load(dask, monkeypatch):
    here, real = threading.current_thread(), dask_worker.installed_version

    def version(library):
        is_other = library == "lightgbm" and threading.current_thread() is not here
        return "0.1" if is_other else real(library)

    monkeypatch.setattr(dask_worker, "installed_version", version)
    with pytest.raises(PipeloreError, match=f"lacks lightgbm {real('lightgbm')}"):
        CombinedPool(Processes(None), dask.scheduler_address)
    with cluster.ClusterPool(dask.scheduler_address) as for_a_batch:
        assert for_a_batch.threads == 1


@pytest.mark.parametrize(
    ("own", "on_machine", "allowed"),
    [(100, [100, 300], 80), (1000, [1000] * 4, 200), (0, [0, 0], 400), (0, [], 800)],
)
def test_the_workers_of_a_machine_share_its_memory(monkeypatch, own, on_machine, allowed):
    monkeypatch.setattr(dask_worker, "total_megabytes", lambda: 1000)
    limits = [each * 2**20 for each in on_machine]
    assert dask_worker.allowed_megabytes(own * 2**20, limits) == pytest.approx(allowed)
