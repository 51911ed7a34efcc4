"""What every registered recipe must do."""

import pickle
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from pipelore.features.expressions import Evaluator, Strings, as_arrays
from pipelore.features.feature import Feature
from pipelore.features.registry import expression_of, is_known, name_of, recipes
from pipelore.tables.columns import parse_columns
from tests.features.samples import as_list, everything, offered, rows_of, with_every_aggregate

each_recipe = pytest.mark.parametrize("recipe", recipes())


@pytest.fixture(scope="module")
def rows():
    return with_every_aggregate(rows_of(everything()))


@pytest.fixture(scope="module")
def examples(rows):
    """By recipe, its first and its last candidate."""
    found = defaultdict(list)
    for feature in offered(rows[np.arange(360)]):
        found[feature.recipe].append(feature)
    return {recipe: [own[0], own[-1]] for recipe, own in found.items()}


@pytest.fixture(scope="module")
def arrays(rows):
    """The training rows and the new ones, of which the last three are odd, and some alone."""
    columns, new = (*rows.columns, *rows.spare), rows[np.arange(360, 400)]
    cells = new.frame.astype(object)
    cells.iloc[-1] = None
    for column in columns:
        odd = {"numeric": (1e300, -np.inf), "date": ("1700-02-28", "2250-12-31 23:59:59")}
        texts = "", f"9{'9' * 400}:{'1' * 400} {{0}} 'é', (\0"
        cells.loc[cells.index[-3:-1], column.name] = odd.get(column.kind, texts)

    def parsed(part):
        return as_arrays(columns, parse_columns(columns, part))

    alone = {row: parsed(cells.iloc[[row]]) for row in (0, 1, 2, -3, -2, -1)}
    return rows[np.arange(360)], parsed(cells), alone


@each_recipe
@pytest.mark.filterwarnings("error")
def test_a_row_alone_gets_its_value_in_a_batch_also_after_pickling(recipe, examples, arrays):
    training, batch, alone = arrays
    for expression in map(expression_of, examples[recipe]):
        own = as_list(training.evaluator(fitted := {}, learns=True)(expression))
        assert len(own) == len(training)
        together = as_list(Evaluator(batch, fitted)(expression))
        assert any(each is not None for each in together)
        expression, fitted = pickle.loads(pickle.dumps((expression, fitted)))
        for row, values in alone.items():
            assert as_list(Evaluator(values, fitted)(expression)) == [together[row]]


@each_recipe
@pytest.mark.filterwarnings("error")
def test_it_can_be_fitted_where_its_columns_are_empty(recipe, examples, arrays):
    """A feature that one fold kept is also fitted on other rows."""
    training, batch, alone = arrays
    empty = {name: _repeated(values, len(training)) for name, values in alone[-1].items()}
    expression = expression_of(examples[recipe][0])
    own = Evaluator(empty, fitted := {}, training.target)(expression)
    assert len(as_list(own)) == len(training)
    assert len(as_list(Evaluator(batch, fitted)(expression))) == 40


def _repeated(values, count):
    if isinstance(values, Strings):
        return values._replace(codes=values.codes.repeat(count))
    return values.repeat(count)


@each_recipe
def test_its_name_is_readable(recipe, examples):
    for feature in examples[recipe]:
        name = name_of(feature, "churn")
        assert len(name) < 150
        assert not set(name) & set("{}[]'")
        assert all(column in name for column in feature.columns[:3]) or " more" in name
        assert ("churn" in name) == recipes()[recipe].is_supervised
        assert not feature.setting or str(feature.setting) in name


@pytest.mark.parametrize("recipe", [n for n, each in recipes().items() if not each.is_supervised])
def test_only_a_supervised_recipe_reads_the_target(recipe, examples, arrays):
    training, expression = arrays[0], expression_of(examples[recipe][0])
    other = replace(training, truth=replace(training.truth, y=training.truth.y[::-1]))
    first, second = (as_list(e.evaluator({}, learns=True)(expression)) for e in (training, other))
    assert first == second


@pytest.mark.parametrize("recipe", [n for n, each in recipes().items() if each.is_supervised])
def test_a_training_row_does_not_see_its_own_label(recipe, examples, arrays):
    # These keys have levels of a dozen rows: enough to count, and too few to skip cross-fitting.
    by_customer = {
        "target_mean": Feature("target_mean", ("customer",)),
        "entity_target": Feature("entity_target", ("opened", "customer"), 10),
    }
    training, expression = arrays[0], expression_of(by_customer.get(recipe, examples[recipe][-1]))
    before = training.evaluator({}, learns=True)(expression)
    others_moved = 0
    for row in range(0, 360, 45):
        y = training.target.y.copy()
        y[row] += 1
        changed = training.target._replace(y=y, is_strict=False)
        arrays_now = as_arrays((*training.columns, *training.spare), training.frame)
        moved = np.abs(Evaluator(arrays_now, {}, changed)(expression) - before)
        # The overall mean, which every row has a share in, is all that may move it.
        assert not moved[row] > 1.001 / len(y)
        others_moved += (moved > 2 / len(y)).sum()
    assert others_moved


def test_names_nest_and_take_any_column_name():
    weekday = Feature("weekday", ("sold {0} 'at'",))
    assert name_of(Feature("ratio", ("{n}", "a}"))) == "{n} / a}"
    assert name_of(Feature("frequency", (weekday,))) == (
        "rows with the same (weekday of (sold {0} 'at'))"
    )
    assert name_of(Feature("total", tuple("abcdef"))) == "total of a, b, c and 3 more"


def test_a_class_is_quoted_only_if_the_classes_are_given():
    feature = Feature("target_mean", ("town",), label=2)
    assert name_of(feature, "size", ["S", "M", "L"]) == "mean (size is L) by town"
    assert name_of(feature) == "mean (target is class 3) by town"


def test_a_recipe_of_a_later_version_is_not_known():
    assert is_known(Feature("frequency", (Feature("weekday", ("sold",)),)))
    assert not is_known(Feature("frequency", (Feature("moon_phase", ("sold",)),)))
