import shlex
from dataclasses import dataclass
from inspect import signature

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipelore
from pipelore.api.routes.models import PredictionForm
from pipelore.api.routes.recommendations import RecommendationForm
from pipelore.api.routes.submissions import IngestionForm, RunForm, SolutionForm
from pipelore.checks.findings import Finding
from pipelore.errors import TooLargeError
from pipelore.option_names import ESTIMATORS, HTTP, RECOMMEND, RECORDING


@pytest.mark.parametrize(
    ("message", "in_python", "over_http"),
    [
        ("Pass --kind a=date:ymd.", "Pass kinds={'a': 'date:ymd'}.", "Pass kind='a=date:ymd'."),
        ("--kind 'a=b c=text' or", "kinds={'a=b c': 'text'} or", "kind='a=b c=text' or"),
        ("Give it with --kind. So", "Give it with `kinds`. So", "Give it with `kind`. So"),
        ("with --drop v1.2. The", "with drop=['v1.2']. The", "with drop='v1.2'. The"),
        ("pass --header-rows 0 to", "pass header_rows=0 to", "pass header_rows=0 to"),
        ("--header-rows must be", "`header_rows` must be", "`header_rows` must be"),
        ("pass --time none.", "pass time='none'.", "pass time='none'."),
        ("--time 'none' has", "`time` 'none' has", "`time` 'none' has"),
        ("; --metric mae is", "; metric='mae' is", "; metric='mae' is"),
        ("another --metric.", "another `metric`.", "another `metric`."),
    ],
)
def test_flags_become_arguments_and_fields(message, in_python, over_http):
    assert (RECOMMEND.reword(message), HTTP.reword(message)) == (in_python, over_http)


@pytest.mark.parametrize(
    ("names", "message", "expected"),
    [
        (ESTIMATORS, "--seed must be", "`random_state` must be"),
        (ESTIMATORS, "--weight needs numbers", "`sample_weight` needs numbers"),
        (ESTIMATORS, "With --whole-budget it", "With whole_budget=True it"),
        (ESTIMATORS, "pass --problem regression.", "pass y to PipeloreRegressor."),
        (ESTIMATORS, "with --drop '{a}'.", "with X.drop(columns=['{a}'])."),
        (ESTIMATORS, "its probabilities (--proba)", "its probabilities (`predict_proba`)"),
        (ESTIMATORS, "Leave out --no-features, or", "Leave out features=False, or"),
        (HTTP, "Leave out --no-features, or", "Leave out no_features=true, or"),
        (HTTP, "--validation: no rows", "`validation`: no rows"),
        (HTTP, "with --validation-sheet.", "with `validation_sheet`."),
        (HTTP, "--column task=NAME, or --wide if", "column=task=NAME, or wide=true if"),
    ],
)
def test_what_is_particular_to_an_interface(names, message, expected):
    assert names.reword(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Column '--seed' has 'see --drop x' in row 3",
        """The table's column "it's --metric f1" is empty""",
        "First remove their batch: pipelore forget --source old",
        "Make one with `pipelore run TABLE --target y`.",
        "a--seed.csv and --seed.csv are empty.",
        "Add it with --allow-host.",
    ],
)
def test_quoted_text_commands_and_other_flags_stay(message):
    assert {names.reword(message) for names in (RECOMMEND, ESTIMATORS, HTTP)} == {message}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"'\"\\`=.,; {}a\né", " --seed ", "--drop x"]), min_size=1))
def test_any_column_name_comes_through_whole(parts):
    name = "".join(parts)
    kind, kinds = shlex.quote(f"{name}=text"), {name: "text"}
    message = (
        f"The table's {name!r} leaks: use --drop {shlex.quote(name)}. "
        f"Or pass --kind {kind}, or another --metric."
    )
    assert RECOMMEND.reword(message) == (
        f"The table's {name!r} leaks: use drop={[name]!r}. "
        f"Or pass kinds={kinds!r}, or another `metric`."
    )


def test_only_the_messages_of_a_result_are_reworded():
    @dataclass
    class Result:
        columns: list[str]
        findings: list[Finding]

    def result(action):
        found = Finding(kind="leak", columns=("--seed",), message="It leaks.", action=action)
        return Result(["--seed"], [found])

    assert HTTP.reword(result("Use --drop a.")) == result("Use drop='a'.")


def test_an_error_keeps_its_type():
    with pytest.raises(TooLargeError, match=r"^Choose a `sheet`\.$"), RECOMMEND.in_errors():
        raise TooLargeError("Choose a --sheet.")


def test_every_name_is_one_that_the_interface_takes():
    def arguments(*functions):
        return {name for each in functions for name in signature(each).parameters}

    estimator = pipelore.PipeloreClassifier
    forms = PredictionForm, RecommendationForm, IngestionForm, RunForm, SolutionForm
    assert set(RECOMMEND.names.values()) <= arguments(pipelore.recommend)
    assert set(RECORDING.names.values()) <= arguments(pipelore.record_study)
    taken = arguments(estimator, estimator.fit, estimator.predict, estimator.save)
    assert set(ESTIMATORS.names.values()) <= {*taken, *dir(pipelore.PipeloreRegressor)}
    assert set(HTTP.names.values()) <= {name for form in forms for name in form.model_fields}
