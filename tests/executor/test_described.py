from pipelore.executor.described import described_run
from pipelore.executor.options import RunOptions
from pipelore.metalearn.recommend.candidates import Restrictions

TEXT = "predict churn with an explainable model, within 2 minutes and under 20 ms a row"


def test_constraints_become_options_with_a_reason_each():
    options, notices = described_run(RunOptions(), TEXT)
    assert (options.budget, options.max_latency, options.single) == (120, 20, True)
    assert options.restrictions.allowed_algorithms() == {"linear"}
    assert len(notices) == 3


def test_options_prevail():
    given = RunOptions(trials=3, max_latency=5, restrictions=Restrictions(only="lightgbm"))
    options, _ = described_run(given, TEXT)
    assert (options.budget, options.max_latency) == (None, 5)
    assert options.restrictions == given.restrictions
    excluding = Restrictions(exclude="linear")
    assert described_run(RunOptions(restrictions=excluding), TEXT)[0].restrictions == excluding


def test_a_text_without_constraints_changes_nothing():
    assert described_run(RunOptions(), "predict churn") == (RunOptions(), ())
