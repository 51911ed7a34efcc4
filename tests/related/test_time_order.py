import numpy as np
import pandas as pd
import pytest

from pipelore.tasks.splits import split
from tests.related.shop import shop, task_of


def trains_on_the_past_alone(task, days):
    days = days.to_numpy()
    folds = split(task, folds=3, seed=0).folds
    return all(days[each.train].max() < days[each.validation].min() for each in folds)


def test_a_customers_later_rows_do_not_train_for_the_earlier_ones():
    main, related = shop()
    task = task_of(main, related)
    assert trains_on_the_past_alone(task, main["day"])
    assert task.id == task_of(main, related, time="day").id
    assert any("The folds follow 'day'" in each for each in task.notices)


def test_a_cutoff_from_a_lookup_orders_the_folds_too():
    main, related = shop()
    mailings = pd.DataFrame({"mailing_id": [f"m{n}" for n in range(12)]})
    mailings["sent"] = pd.date_range("2023-02-01", periods=12, freq="MS")
    own = mailings.iloc[np.arange(len(main)) % 12].reset_index(drop=True)
    main = main.drop(columns="day").assign(mailing_id=own["mailing_id"])
    task = task_of(main, related | {"mailings": mailings}, cutoff=["orders.placed=mailings.sent"])
    assert trains_on_the_past_alone(task, own["sent"])


@pytest.mark.parametrize(
    "options", [{"time": "none"}, {"group": "customer_id"}, {"cutoff": ["orders=none"]}]
)
def test_the_users_choice_prevails(options):
    task = task_of(*shop(), **options)
    assert task.times is None
    assert not any("The folds follow" in each for each in task.notices)


def test_one_row_for_each_customer_keeps_random_folds():
    main, related = shop()
    assert task_of(main.drop_duplicates("customer_id"), related).times is None
