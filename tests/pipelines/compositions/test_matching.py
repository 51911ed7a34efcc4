import numpy as np
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from pipelore.pipelines.build import build
from pipelore.pipelines.registry import misfit, required_kinds
from pipelore.tables.columns import Column
from tests.pipelines.compositions.samples import fitted_on, orders, spec_for
from tests.samples import task_of

TASK = task_of(orders())
BRANCHES = (
    (TfidfVectorizer(), "review"),
    (FunctionTransformer(np.log1p), ["price"]),
    (make_pipeline(SimpleImputer(), StandardScaler()), ["Age", "store"]),
    (OneHotEncoder(), ["plan", "region"]),
)


def branching(*branches, task=TASK, **options):
    return spec_for(
        make_pipeline(make_column_transformer(*branches, **options), LogisticRegression()), task
    )


def table(**kinds):
    return [Column(name, kind) for name, kind in kinds.items()]


def branches_on(spec, columns):
    """The table's columns that each branch gets, and then those that are left."""
    built = build(spec, columns, "binary", 0)
    source = {each.name or each.column: each.column for each in built["columns"].given}
    chosen = [picks for _, _, picks in built["model"].learner[0].transformers]
    named = [source[e] if isinstance(e, str) else [source[name] for name in e] for e in chosen]
    taken = {name for each in named for name in ([each] if isinstance(each, str) else each)}
    return [*named, [name for name in source.values() if name not in taken]]


def test_the_same_names_in_another_case_and_order_give_the_same_predictions():
    spec, frame = branching(*BRANCHES), orders()
    other = task_of(frame.iloc[:, ::-1].rename(columns=str.upper).assign(new=frame["price"] / 3))
    (first, rows), (second, same_rows) = fitted_on(spec, TASK), fitted_on(spec, other)
    np.testing.assert_allclose(second.predict_proba(same_rows), first.predict_proba(rows))


def test_a_renamed_column_is_found_by_its_concept_and_a_lost_one_is_left_out():
    columns = table(review="text", height="numeric", cost="numeric", age="numeric")
    columns += table(plan="categorical", region="categorical")
    spec = branching(*BRANCHES)
    assert branches_on(spec, columns) == ["review", ["cost"], ["age"], ["plan", "region"], []]


def test_on_another_table_every_column_goes_to_the_branch_that_is_most_like_it():
    columns = table(title="text", full_review="text", x="numeric", salary="numeric", z="numeric")
    columns += table(colour="categorical", when="date")
    expected = ["full_review", ["salary"], ["x", "z"], ["colour"], []]
    assert branches_on(branching(*BRANCHES), columns) == expected


def test_an_encoder_of_integer_codes_gets_another_tables_labels_and_not_its_numbers():
    spec = branching((OneHotEncoder(), ["store"]), (StandardScaler(), ["price"]))
    columns = table(store_area="numeric", colour="categorical")
    assert branches_on(spec, columns) == [["colour"], ["store_area"], []]


def test_a_remainder_takes_the_numbers_that_are_unlike_a_branchs():
    spec = branching(BRANCHES[1], remainder="passthrough")
    columns = table(x="numeric", fee="numeric", z="numeric")
    assert branches_on(spec, columns) == [["fee"], ["x", "z"]]


def test_without_a_table_the_kinds_are_those_that_the_branches_expect():
    by_dtype = (StandardScaler(), make_column_selector(dtype_include="number"))
    spec = branching(BRANCHES[0], by_dtype, (OneHotEncoder(), [0, 4]), task=None)
    columns = table(x="numeric", comment="text", colour="categorical")
    assert branches_on(spec, columns) == ["comment", ["x"], ["colour"], []]
    assert required_kinds(spec) == {"text"}


def test_positions_count_in_a_table_that_could_be_the_one_that_was_never_seen():
    spec = branching((StandardScaler(), [1]), (OneHotEncoder(), [0, 2]), task=None)
    columns = table(code="numeric", x="numeric", colour="categorical")
    assert branches_on(spec, columns) == [["x"], ["code", "colour"], []]


def test_a_vectoriser_finds_the_text_of_another_table_and_learns_from_it():
    spec = spec_for(make_pipeline(TfidfVectorizer(), LogisticRegression()), TASK)
    other = task_of(orders()[["price", "review", "y"]].set_axis(["x", "message", "y"], axis=1))
    fitted, rows = fitted_on(spec, other)
    assert (fitted.predict(rows) == other.truth.y).mean() > 0.8


@pytest.mark.parametrize(
    ("branches", "columns", "reason"),
    [
        (BRANCHES, table(x="numeric"), "kind 'text' in place of 'review'"),
        (BRANCHES, table(review="numeric", price="numeric", age="numeric"), "kind 'text'"),
        (BRANCHES[3:], table(x="numeric", photo="image"), "None of the table's columns"),
    ],
)
def test_where_nothing_matches_it_says_what_it_needs(branches, columns, reason):
    assert reason in misfit(branching(*branches), columns)


NUMBERS = make_column_transformer((StandardScaler(), ["price"]))
LABELS = make_column_transformer((OneHotEncoder(sparse_output=False), ["plan"]))
MEMBERS = [
    ("a", make_pipeline(NUMBERS, LogisticRegression())),
    ("b", make_pipeline(LABELS, GaussianNB())),
]


@pytest.mark.parametrize(
    ("estimator", "idle"),
    [
        (VotingClassifier(MEMBERS), "GaussianNB"),
        (StackingClassifier(MEMBERS), "GaussianNB"),
        (make_pipeline(make_union(NUMBERS, make_pipeline(LABELS, PCA())), GaussianNB()), "PCA"),
    ],
)
def test_it_does_not_fit_a_table_that_leaves_a_member_without_columns(estimator, idle):
    spec = spec_for(estimator, TASK)
    assert f"that its {idle} reads" in misfit(spec, table(x="numeric"))
    assert misfit(spec, table(x="numeric", colour="categorical")) is None
