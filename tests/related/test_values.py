from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.related.plan import AGGREGATES
from pipelore.related.sources import related_cells
from tests.related.shop import DAY, earlier, shop, task_of


def first_to_lead(labels):
    counts, leader = Counter(), np.nan
    for label in labels:
        counts[label] += 1
        if counts[label] > counts[leader]:
            leader = label
    return leader


def by_brute_force(join, row, related):
    name, source = join.aggregate, join.source and join.source.column
    if name == "lookup":
        return related["customers"].set_index("customer_id").loc[row.customer_id, source]
    every = rows = earlier(related["orders"], row)
    ages = (row.day - rows["placed"]) / DAY
    if name.endswith("in_window"):
        rows = rows[ages <= join.size]
    if name.endswith("by_category"):
        rows = rows[rows[join.category.column] == join.label]
    values = rows[source].dropna() if source else None
    formulas = {
        "count": lambda: len(rows),
        "share": lambda: len(rows) / len(every) if len(every) else np.nan,
        "time_since_last": ages.min,
        "time_since_first": ages.max,
        "mean_gap": lambda: -ages.diff().mean(),
        "distinct": lambda: values.nunique(),
        "commonest": lambda: first_to_lead(values),
        "latest": lambda: values.iloc[-1] if len(values) else np.nan,
        "mean_of_latest": lambda: values.tail(int(join.size)).mean(),
        "trend": lambda: values.tail(int(join.size)).mean() - values.mean(),
        "share_of_category": lambda: (values == join.label).mean(),
    }
    plain = name.removesuffix("_in_window").removesuffix("_by_category")
    return formulas[plain]() if plain in formulas else values.agg(plain)


def joined(task, main, related):
    return related_cells(task.joined.plan, related).added_to(main)[list(task.joins)]


@pytest.fixture(scope="module")
def task():
    return task_of(*shop())


@pytest.mark.parametrize("seed", [0, 1])
def test_every_aggregate_is_what_brute_force_gives(seed):
    main, related = shop(seed, rows=40)
    task = task_of(main, related)
    assert set(task.joins.values()) == set(AGGREGATES)
    for join in task.joined.plan.joins:
        expected = [by_brute_force(join, row, related) for row in main.itertuples()]
        found = task.inputs[join.column.name].tolist()
        assert found == pytest.approx(expected, nan_ok=True, abs=1e-9), join.column.name


def test_a_row_alone_gets_the_values_of_training(task):
    main, related = shop()
    cells = related_cells(task.joined.plan, related)
    rows = [cells.added_to(main.iloc[[at]])[list(task.joins)] for at in range(12)]
    expected = task.inputs[list(task.joins)].head(12)
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True), expected, check_exact=True)


def test_later_rows_do_not_even_change_the_rounding(task):
    main, related = shop()
    orders, main = related["orders"], main[main["day"] <= main["day"].median()]
    is_past = orders["placed"] < main["day"].max()
    wild = orders.assign(amount=orders["amount"].where(is_past, 1e18))
    found = [joined(task, main, related | {"orders": each}) for each in (wild, orders[is_past])]
    pd.testing.assert_frame_equal(*found, check_exact=True)


def test_a_row_without_a_key_or_a_time_or_a_match_has_no_rows(task):
    main, related = shop()
    last = main["day"].max()
    odd = pd.DataFrame({"customer_id": [np.nan, 3, 999, 3], "day": [last, pd.NaT, last, last]})
    found = joined(task, odd, related)
    assert (found["count of orders"] > 0).tolist() == [False, False, False, True]
    assert found["customers.age"].notna().tolist() == [False, True, False, True]


def test_a_child_with_no_usable_row_gives_no_values(task):
    main, related = shop()
    empty = related["orders"].head(2).assign(placed=None, amount=None, status=None)
    found = joined(task, main, related | {"orders": empty})
    assert found["count of orders"].eq(0).all()
    assert found["commonest orders.status"].isna().all()


def test_a_newer_table_may_spell_its_labels_in_another_way(task):
    main, related = shop()
    shouted = related["orders"].assign(status=related["orders"]["status"].str.upper())
    name = "share of orders.status with its commonest label"
    assert joined(task, main, related | {"orders": shouted})[name].equals(task.inputs[name])


def test_no_name_holds_a_label(task):
    assert "paid" in {join.label for join in task.joined.plan.joins}
    assert not [name for name in task.joins if "paid" in name]


def test_only_the_tables_that_are_read_are_needed(task):
    main, related = shop()
    plan = task.joined.plan.only({"count of orders"})
    cells = related_cells(plan, {"orders": related["orders"][["customer_id", "placed"]]})
    assert list(cells.added_to(main)) == [*main, "count of orders"]
    assert related_cells(replace(plan, joins=()).only(()), {}) is None


def test_mistakes_in_later_tables_are_named(task):
    main, related = shop()
    twice = pd.concat([related["customers"]] * 2)
    for tables, message in [
        ({"orders": related["orders"]}, "needs the related table 'customers'"),
        (related | {"orders": main}, "'orders': The table lacks the columns 'placed'"),
        (related | {"customers": twice}, "one row for each 'customer_id' in training, but row 41"),
        (related | {"ordres": main}, "Did you mean 'orders'"),
    ]:
        with pytest.raises(PipeloreError, match=message):
            joined(task, main, tables)
