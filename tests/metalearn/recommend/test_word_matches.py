from pipelore.metalearn.recommend.evidence import evidence_for
from tests.metalearn.recommend.graphs import RIVAL, add, context_of, evenly


def test_a_task_with_the_descriptions_words_counts_for_more_and_is_cited_with_them(store):
    add(store, evenly(20, 0.1, 0.3) | {"telecom_churn": 0.15})
    plain, described = (
        context_of(store, description=each).recommender
        for each in (None, "predict which customers have churned")
    )
    [past] = [e for e in evidence_for(described, described.score({}), RIVAL) if e.shared_words]
    assert (past.name, past.shared_words) == ("telecom_churn", ("churned",))
    row = [each.name for each in plain.past_tasks.results].index("telecom_churn")
    before, after = (e.attention(e.score({}), RIVAL)[row].sum() for e in (plain, described))
    assert after > 2 * before
    assert not any(plain.shared_words)


def test_words_that_match_nothing_change_nothing(store):
    add(store, evenly(5, 0.1, 0.3) | {"test data": 0.2})
    plain, described = (
        context_of(store, description=each).recommend(3, 0)
        for each in (None, "predict the tides in the test data")
    )
    assert plain == described
