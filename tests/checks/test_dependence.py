import numpy as np
import pandas as pd
import pytest

from pipelore.checks.dependence import dependences
from pipelore.checks.sample import Sample
from tests.related_rows import daily_sales, visits
from tests.samples import customers, task_of


def found_in(frame, **options):
    found = dependences(Sample.of(task_of(frame.reset_index(drop=True), **options))).found
    return [(each.case.kind, *each.case.columns) for each in found]


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize("problem", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("arrange", [lambda frame: frame, shuffled])
def test_an_entity_is_found_whatever_its_column_is_called(problem, arrange):
    assert found_in(arrange(visits(problem))) == [("new_entities", "who")]


@pytest.mark.parametrize("number_of", [lambda n: n + 1, lambda n: 7_919 * (n + 1) % 100_003])
def test_a_key_may_be_a_number(number_of):
    frame = visits("regression")
    frame["who"] = number_of(pd.factorize(frame["who"])[0])
    [(kind, key)] = found_in(frame)
    assert kind == "new_entities"
    assert frame.groupby(key)["who"].nunique().mean() < 1.1


def test_a_key_that_was_dropped_is_still_found_while_features_give_the_entity_away():
    frame = visits("regression")
    frame["height"] += np.random.default_rng(0).normal(0, 0.05, len(frame))
    assert found_in(frame, drop=["who"]) == [("new_entities", "who")]
    assert found_in(frame.drop(columns="height"), drop=["who"]) == []


def test_entities_without_an_id_are_found_by_columns_that_repeat_together():
    frame = visits("regression", entities=150)
    person, random = pd.factorize(frame.pop("who"))[0], np.random.default_rng(1)
    del frame["height"]
    for name, count in {"age": 30, "town": 12, "job": 10, "size": 20}.items():
        frame[name] = random.integers(count, size=150)[person]
    [(kind, *columns)] = found_in(shuffled(frame))
    assert kind == "new_entities"
    assert frame.groupby(columns).ngroups > 140


def test_entities_that_do_not_flatter_the_score_get_none_of_their_own():
    assert found_in(visits("regression", effect=0.0)) == []


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days,
        lambda days: days.dt.strftime("%d.%m.%Y"),
        lambda days: (days - pd.Timestamp(0)).dt.total_seconds(),
        lambda days: 500 + np.arange(len(days)),
    ],
)
def test_time_order_is_found_however_the_time_is_written(spell):
    frame = daily_sales()
    assert found_in(frame.assign(when=spell(frame["when"]))) == [("later_rows", "when")]


def test_dates_need_not_be_sorted():
    assert found_in(shuffled(daily_sales())) == [("later_rows", "when")]


def test_a_time_may_be_in_parts():
    frame = daily_sales(900)
    days = frame.pop("when").dt
    frame = frame.assign(a=days.year, b=days.month, c=days.day)
    assert found_in(shuffled(frame)) == [("later_rows", "a", "b", "c")]


def test_rows_may_be_in_time_order_with_no_column_to_say_so():
    frame = daily_sales().drop(columns="when")
    frame["sensor"] = np.cumsum(np.random.default_rng(5).normal(size=len(frame)))
    frame["other"] = np.cumsum(np.random.default_rng(6).normal(size=len(frame)))
    assert found_in(frame) == [("later_rows",)]


def test_a_panel_has_both_cases():
    shops = [daily_sales(60, seed=0).assign(shop=f"s{number}") for number in range(30)]
    frame, random = pd.concat(shops, ignore_index=True), np.random.default_rng(0)
    frame["y"] += np.repeat(random.normal(0, 10, 30), 60) + random.normal(size=len(frame))
    assert sorted(found_in(frame)) == [("later_rows", "when"), ("new_entities", "shop")]


@pytest.mark.parametrize("problem", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("order", ["joined", "y", "spend", "plan"])
def test_independent_rows_have_one_score_however_they_are_sorted(problem, order):
    frame = customers(problem, 600).sort_values(order)
    assert found_in(frame.assign(number=np.arange(600) + 1_001)) == []


def test_a_calendar_that_flatters_nothing_is_still_known():
    task = task_of(customers("regression", 600))
    assert (
        dependences(Sample.of(task)).calendar.argsort() == task.features["joined"].argsort()
    ).all()


def test_options_overrule_what_would_be_found():
    assert found_in(visits(), group="none") == []
    assert found_in(visits(), group="who") == []
    assert found_in(daily_sales(), time="none") == []
    assert found_in(daily_sales(), group="none") == [("later_rows", "when")]


@pytest.mark.parametrize("arrange", [lambda frame: frame, shuffled])
def test_account_numbers_of_ten_digits_are_no_unix_times(arrange):
    frame = visits("regression")
    numbers = np.sort(np.random.default_rng(0).integers(1e9, 2e9, 70))
    frame["who"] = numbers[pd.factorize(frame["who"])[0]]
    assert found_in(arrange(frame)) == [("new_entities", "who")]


def test_a_key_may_be_a_long_text_and_stays_a_feature():
    frame = visits("regression", entities=300).groupby("who").head(2).drop(columns="height")
    frame["who"] = "The Royal Society of " + frame["who"] + " and its friends in the north"
    task = task_of(shuffled(frame).reset_index(drop=True))
    assert task.table.column("who").kind == "text"
    [found] = dependences(Sample.of(task)).found
    assert (found.case.columns, found.case.dropped) == (("who",), ())


@pytest.mark.parametrize(
    ("spelling", "is_a_key"),
    [("{}@example.org", True), ("{:032x}", True), ("region {}", False)],
)
def test_few_labels_are_a_key_if_they_are_spelt_as_ids(spelling, is_a_key):
    random = np.random.default_rng(0)
    who = random.choice(40, 800, p=random.dirichlet(np.full(40, 3)))
    labels = [spelling.format(10**30 + 7_919 * each) for each in who.tolist()]
    y = random.normal(size=40)[who] + random.normal(size=800)
    frame = pd.DataFrame({"who": labels, "x": random.normal(size=800), "y": y})
    assert found_in(frame) == [("new_entities", "who")] * is_a_key


def test_a_series_that_stays_level_at_its_end_is_still_in_time_order():
    frame = daily_sales(200, walk=0.0)
    frame["y"] += np.repeat([30, -30, 0, 0, 0], 40)
    assert found_in(frame) == [("later_rows", "when")]


@pytest.mark.parametrize(("effect", "found"), [(2.0, [("new_entities", "who")]), (0.0, [])])
def test_a_rare_class_that_lies_in_few_entities_shows_them(effect, found):
    frame = visits("regression", entities=400, effect=effect)
    assert found_in(frame.assign(y=frame["y"] > frame["y"].quantile(0.985))) == found
