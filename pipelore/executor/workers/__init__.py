"""The processes that fit pipelines, under limits of time and memory.

pool          local workers, and the watchdog that enforces the limits
cluster       the same interface on a Dask cluster
dask_worker   what runs on that cluster's workers
combined      the local workers and a cluster's together, for a run
jobs          the messages between a run and its workers
worker        what a worker process does with a job
launcher      starts worker processes, by forking where it can
machine       how many cores and how much memory there are
parent_watch  ends a worker whose parent has died
openmp        explains a missing OpenMP library
"""
