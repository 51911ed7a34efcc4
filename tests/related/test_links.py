import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.related.sources import related_cells
from tests.related.shop import earlier, shop, task_of


def people(keys, name="id"):
    return pd.DataFrame({name: keys, "y": np.arange(len(keys)) * 0.5})


def calls(keys, name):
    """The nth key has n % 3 + 1 rows."""
    repeated = np.repeat(keys, np.arange(len(keys)) % 3 + 1)
    return pd.DataFrame({name: repeated, "cost": np.arange(len(repeated)) * 0.25})


NUMBERS, COUNTS = list(range(1, 31)), [1, 2, 3] * 10
CODES = [f"c-{number}" for number in NUMBERS]


@pytest.mark.parametrize(
    ("ours", "name", "theirs", "other_name"),
    [
        (NUMBERS, "person_id", [f"{each:03}" for each in NUMBERS], "PersonID"),
        (NUMBERS, "person_id", [f"{each}.0" for each in NUMBERS], "person_id"),
        (NUMBERS, "id", NUMBERS, "person_id"),
        (CODES, "code", [f" {each.upper()}" for each in CODES], "caller"),
        ([each * 977 for each in NUMBERS], "account", [each * 977 for each in NUMBERS], "payer"),
        ([2**60 + each for each in NUMBERS], "id", [str(2**60 + n) for n in NUMBERS], "person_id"),
    ],
)
def test_keys_match_as_users_save_them(ours, name, theirs, other_name):
    task = task_of(people(ours, name), {"calls": calls(theirs, other_name)})
    assert task.features["count of calls"].tolist() == COUNTS
    assert f"Linked 'calls.{other_name}={name}'." in " ".join(task.notices)


def test_keys_that_differ_only_in_case_stay_apart_where_each_has_a_row():
    keys = [f"{letter}{number}" for number in range(15) for letter in "aA"]
    task = task_of(
        people(keys), {"calls": calls(keys, "caller")}, kinds={"calls.caller": "identifier"}
    )
    assert task.features["count of calls"].tolist() == COUNTS


def test_small_numbers_that_overlap_by_chance_are_no_link():
    unrelated = pd.DataFrame({"id": range(1, 61), "store_id": [1, 2, 3] * 20, "rank": NUMBERS * 2})
    with pytest.raises(PipeloreError, match=r"'calls'.*--link calls\."):
        task_of(people(NUMBERS), {"calls": unrelated})


def test_two_likely_links_are_an_ambiguity_that_the_option_settles():
    both = calls(NUMBERS, "person_id").assign(agent_id=NUMBERS * 2)
    with pytest.raises(
        PipeloreError, match=r"--link calls.person_id=id or --link calls.agent_id=id"
    ):
        task_of(people(NUMBERS), {"calls": both})
    task = task_of(people(NUMBERS), {"calls": both}, link=["Calls.Person_ID=id"])
    assert task.features["count of calls"].tolist() == COUNTS


def test_a_child_may_have_several_links():
    payments = calls(CODES, "sender").assign(receiver=CODES[:20] * 3)
    task = task_of(people(CODES), {"payments": payments})
    assert task.features["count of payments by sender"].tolist() == COUNTS
    assert task.features["count of payments by receiver"].tolist() == [3] * 20 + [0] * 10


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("orders.customer_id", "needs CHILD.COLUMN=COLUMN"),
        ("customer_id=customer_id", "needs TABLE.COLUMN"),
        ("order.customer_id=customer_id", "Did you mean 'orders'"),
        ("orders.custmer_id=customer_id", "'orders': There is no column 'custmer_id'"),
        ("orders.status=customer_id", "matches no row"),
        ("orders.amount=y", "no column 'y'"),
    ],
)
def test_a_wrong_link_is_explained(link, message):
    with pytest.raises(PipeloreError, match=message):
        task_of(*shop(), link=[link])


def test_two_hops():
    main, related = shop()
    orders, random = related["orders"], np.random.default_rng(0)
    names = ["north", "south", "east", "west", "isles"]
    orders["product_id"] = random.integers(1, 9, len(orders))
    main["product_id"] = random.integers(1, 9, len(main))
    products = pd.DataFrame({"id": range(1, 9), "mass": random.random(8), "line": list("abababcc")})
    regions = pd.DataFrame({"name": names, "rain": random.random(5)})
    depots = pd.DataFrame({"area": random.choice(names, 30), "size": random.random(30)})
    items = pd.DataFrame(
        {"order_id": random.choice(orders["order_id"], 900), "tax": random.random(900)}
    )
    more = {"products": products, "regions": regions, "depots": depots, "items": items}
    task = task_of(
        main,
        related | more,
        link=["depots.area=customers.region", "orders.customer_id=customer_id"],
    )

    region = related["customers"].set_index("customer_id")["region"]
    line, mass = (products.set_index("id")[name] for name in ("line", "mass"))
    for row in main.head(25).itertuples():
        past, home = earlier(orders, row), region[row.customer_id]
        alike = past[past["product_id"].map(line) == line[row.product_id]]
        expected = {
            "regions.rain": regions.set_index("name")["rain"][home],
            "mean of depots.size": depots["size"][depots["area"] == home].mean(),
            "mean of products.mass in orders": past["product_id"].map(mass).mean(),
            "mean of items.tax": items["tax"][items["order_id"].isin(past["order_id"])].mean(),
            "mean of orders.amount with the same line": alike["amount"].mean(),
        }
        found = task.inputs.loc[row.Index, list(expected)].to_dict()
        assert found == pytest.approx(expected, nan_ok=True)


def panel(first, second):
    """Every pair of keys in shuffled order, and a price that needs both to be told."""
    pairs = pd.MultiIndex.from_product([first, second], names=["store", "item"])
    prices = pairs.to_frame(index=False).assign(price=np.arange(len(pairs)) * 0.25)
    main = prices.sample(frac=0.8, random_state=0).reset_index(drop=True)
    return main.rename(columns={"price": "y"}), prices


def test_a_table_with_a_row_for_each_pair_of_keys_is_looked_up_by_both():
    main, prices = panel(range(1, 9), CODES)
    prices["store"], prices["item"] = (
        prices["store"].map("{:03}".format),
        prices["item"].str.upper(),
    )
    task = task_of(main, {"prices": prices})
    assert task.features["prices.price"].tolist() == main["y"].tolist()
    assert "'prices.store+item=store+item'" in " ".join(task.notices)
    assert "prices.item" not in task.inputs


def test_the_row_of_the_same_day_is_read_only_through_a_link_that_says_so():
    main, prices = panel(CODES[:8], pd.date_range("2024-01-01", periods=30))
    main, prices = main.rename(columns={"item": "date"}), prices.rename(columns={"item": "day"})
    unasked = task_of(main, {"prices": prices})
    assert not any(own.tolist() == main["y"].tolist() for _, own in unasked.inputs.items())

    task = task_of(main, {"prices": prices}, link=["prices.Store+day=store+date"])
    assert task.features["prices.price"].tolist() == main["y"].tolist()

    new = pd.DataFrame({"store": ["C-2", "c-2", None], "date": ["2024-01-03", "2025-01-03", None]})
    joined = related_cells(task.join_plan(), {"prices": prices}).added_to(new)
    np.testing.assert_array_equal(joined["prices.price"], [8.0, np.nan, np.nan])
    with pytest.raises(PipeloreError, match=r"one row for each 'store\+day'.*'c-1\+2024-01-01"):
        related_cells(task.join_plan(), {"prices": pd.concat([prices, prices])}).added_to(new)


def test_children_are_aggregated_by_a_compound_key():
    main, prices = panel(range(1, 9), CODES)
    sales = pd.concat([prices, prices.assign(price=prices["price"] + 2)])
    task = task_of(main, {"sales": sales}, link=["sales.store+item=store+item"])
    assert task.features["mean of sales.price"].tolist() == (main["y"] + 1).tolist()


def test_a_compound_link_needs_equally_many_columns():
    main, prices = panel(range(1, 9), CODES)
    with pytest.raises(PipeloreError, match="equally many columns"):
        task_of(main, {"prices": prices}, link=["prices.store+item=store"])
