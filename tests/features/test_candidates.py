import numpy as np
import pandas as pd

from pipelore.features.registry import name_of
from tests.features.samples import everything, offered, rows_of, tickets


def reading(frame, column):
    return [each for each in offered(rows_of(frame)) if column in each.columns]


def test_an_identifier_that_was_made_from_the_target_is_not_read():
    frame = tickets()
    assert reading(frame, "ticket_id")
    assert not reading(frame.assign(y=frame["ticket_id"].str[0] == "N"), "ticket_id")


def test_a_serial_number_does_not_show_how_the_table_was_sorted():
    random = np.random.default_rng(0)
    y = np.sort(random.normal(size=1_500)) + random.normal(size=1_500)
    ids = [f"A{number}" for number in range(1_500)]
    frame = pd.DataFrame({"row_id": ids, "x": random.normal(size=1_500), "y": y})
    assert not reading(frame, "row_id")


def test_folds_agree_on_the_order_of_a_pair():
    frame = everything()
    for related in ("price_a", "price_c"):
        features = offered(rows_of(frame.assign(y=frame[related].fillna(0) + frame["y"])))
        names = set(map(name_of, features))
        assert {"price_a - price_c", "days from opened to closed"} <= names
        assert "price_c - price_a" not in names
