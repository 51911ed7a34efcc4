import numpy as np
import pandas as pd

from pipelore.checks.inspection import inspect
from pipelore.checks.leaks import leaks
from pipelore.checks.sample import Sample
from pipelore.executor.follow_up_plans import cases_of
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.tasks.case_tasks import task_for
from tests.related.shop import shop, task_of


def billed():
    """The target is the sum of a child's amounts, which their count and mean do not give alone."""
    random = np.random.default_rng(0)
    lines = pd.DataFrame(
        {
            "bill_id": random.integers(0, 400, 1_500),
            "amount": random.gamma(1, 20, 1_500).round(2),
            "weight": random.random(1_500),
        }
    )
    bills = lines.groupby("bill_id", as_index=False).agg(y=("amount", "sum"))
    return bills.assign(age=random.normal(size=len(bills))), {"lines": lines}


def test_a_join_that_only_derived_features_read_is_checked_too():
    task = task_of(*billed())
    [finding] = (each for each in inspect(Sample.of(task)) if each.kind == "leak")
    assert finding.columns == ("sum of lines.amount",)
    assert finding.columns[0] not in task.features
    assert "--drop lines.amount." in finding.action
    assert list(leaks(Sample.of(task_of(*billed(), drop=["lines.amount"])))) == []


def test_the_score_without_the_leak_lacks_every_column_from_its_source():
    task = task_of(*billed())
    [case] = cases_of(plan_run(task, RunOptions()), [], list(leaks(Sample.of(task))))
    left = task_for(task, case).inputs.columns
    assert "mean of lines.weight" in left
    assert not left.str.contains("amount").any()


def test_sound_joins_are_no_leak():
    main, related = shop(rows=400)
    main["y"] += np.random.default_rng(0).normal(0, 15, len(main))
    assert list(leaks(Sample.of(task_of(main, related)))) == []
