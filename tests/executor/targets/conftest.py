import time

import pytest

from pipelore.executor.options import RunOptions
from pipelore.executor.targets.steps import execute_set, plan_set


@pytest.fixture(scope="session")
def run_set(pool):
    def carry_out(tasks, store, hooks=None, **options):
        tasks, plans = plan_set(tasks, RunOptions(**options), lambda options, _: options)
        return execute_set(tasks, plans, store, pool, time.monotonic(), **(hooks or {}))

    return carry_out
