import pickle
import re
from dataclasses import replace

import pytest

from pipelore.encoders.registry import ENCODERS, MINILM, RESNET18
from tests.encoders.hub import local_hub, run_elsewhere

GETTING_READY = """
import sys
from pipelore.encoders import registry, weights

own = getattr(registry, sys.argv[1])
print(own.is_ready())
try:
    own.make_ready(print)
except weights.WeightsError as error:
    print(f"{type(error).__name__}: {error}")
print(own.is_ready())
"""


def getting_ready(folder, name="MINILM", first="", **variables):
    return run_elsewhere(folder, "-c", first + GETTING_READY, name, **variables).splitlines()


def test_every_revision_is_a_commit():
    assert all(re.fullmatch("[0-9a-f]{40}", each.weights.revision) for each in ENCODERS.values())


def test_the_pinned_revision_is_downloaded_once_and_then_serves_offline(tmp_path):
    with local_hub(b"weights") as (address, requests):
        said = getting_ready(tmp_path, HF_ENDPOINT=address)
        assert said == ["False", "Downloading MiniLM (91 MB), which happens once.", "True"]
        assert all(MINILM.revision in path for path in requests)
        requests.clear()
        assert getting_ready(tmp_path, HF_ENDPOINT=address) == ["True", "True"]
        assert requests == []
    assert getting_ready(tmp_path) == ["True", "True"]


def test_offline_it_asks_nobody_and_names_the_variable(tmp_path):
    with local_hub(b"weights") as (address, requests):
        _, error, is_ready = getting_ready(tmp_path, HF_ENDPOINT=address, HF_HUB_OFFLINE="1")
    assert re.match("HubUnreachableError: .*MiniLM.*HF_HUB_OFFLINE", error)
    assert (is_ready, requests) == ("False", [])


def test_a_silent_hub_is_asked_only_once(tmp_path):
    with local_hub(is_silent=True) as (address, requests):
        _, error, _ = getting_ready(tmp_path, HF_ENDPOINT=address, HF_HUB_ETAG_TIMEOUT="1")
    assert re.match("HubUnreachableError: .*cannot be reached", error)
    assert len(requests) == 1


def test_a_hub_that_lacks_one_model_may_have_others(tmp_path):
    with local_hub() as (address, _):
        _, error, _ = getting_ready(tmp_path, HF_ENDPOINT=address)
    assert re.match("WeightsError: .*download failed.*404", error)


def test_without_the_extra_nothing_is_downloaded_and_the_message_names_it(tmp_path):
    hiding = "import sys; sys.modules['timm'] = None"
    with local_hub(b"weights") as (address, requests):
        _, error, _ = getting_ready(tmp_path, "RESNET18", hiding, HF_ENDPOINT=address)
    assert re.match(r"WeightsError: ResNet-18 .*pipelore\[images\]", error)
    assert requests == []


@pytest.mark.slow
def test_a_failed_conversion_gives_its_cause_and_leaves_no_file(tmp_path):
    with local_hub(b"not the weights of a network") as (address, _):
        *_, error, is_ready = getting_ready(tmp_path, "RESNET18", HF_ENDPOINT=address)
    assert re.match("WeightsError: ResNet-18 could not be converted.*Safetensor", error)
    assert is_ready == "False"
    assert list((tmp_path / "hub" / "assets" / "pipelore").iterdir()) == []


@pytest.mark.parametrize("weights", [MINILM, RESNET18])
def test_held_files_are_used_and_pickled(weights):
    holding = replace(weights, held={f"{weights.id}-model.onnx": b"network"})
    assert pickle.loads(pickle.dumps(holding)).file("model.onnx") == b"network"
    assert pickle.loads(pickle.dumps(weights)) == weights
