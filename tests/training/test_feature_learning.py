import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from msgspec import structs

from pipelore.cli.main import pipelore as command_line
from pipelore.errors import PipeloreError
from pipelore.metalearn.features.export import example_inputs
from pipelore.metalearn.features.network import FeatureNetwork
from pipelore.metalearn.features.ranker import ARCHITECTURE_FILE, OUTPUTS
from pipelore.metalearn.gnn.inference import session_of
from pipelore.metalearn.gnn.training import as_tensors
from pipelore.metalearn.graph.forgetting import forget_source, forget_task
from pipelore.metalearn.learning import learn
from pipelore.metalearn.versions import (
    FEATURE_NETWORK,
    PIPELINE_NETWORK,
    ids_in_use,
    roll_back,
    use_version,
)
from tests.kg.samples import column, feature, screening
from tests.samples import PROTOCOL, two_worlds


def screened_worlds(screened=40):
    """Solved tasks, on the first of which the ratio of two amounts helped and nothing else did."""
    columns = column("debt", amount=1.0), column("income", amount=1.0)
    losers = (
        feature(recipe, 0, 1, kept=False, gain=0.0, stands_for=200.0)
        for recipe in ("sum", "product", "difference", "group_mean")
    )
    found = {"columns": columns, "features": (feature("ratio", 0, 1), *losers), "screened": 801}
    screenings = [
        screening(f"task {number}", protocol=PROTOCOL.id, source="screens", **found)
        for number in range(screened)
    ]
    return structs.replace(two_worlds(), screenings=screenings)


@pytest.mark.parametrize(
    "sizes",
    [
        {"past": 40, "recipes": 5, "columns": 23, "candidates": 300},
        {"past": 1, "recipes": 1, "columns": 1, "candidates": 1},
    ],
)
def test_the_packaged_onnx_file_agrees_with_the_network(sizes):
    torch.manual_seed(0)
    network = FeatureNetwork(sizes["recipes"]).requires_grad_(False).eval()
    for parameter in network.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    inputs = example_inputs(**sizes)
    weights = {name: each.numpy() for name, each in network.state_dict().items()}
    served = session_of(ARCHITECTURE_FILE).run(OUTPUTS, inputs | weights)
    for found, expected in zip(served, network(**as_tensors(inputs)), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


def test_each_network_passes_the_gate_alone_and_a_rollback_undoes_the_last_change(
    store, monkeypatch
):
    store.write(screened_worlds())
    packaged = ids_in_use(store)
    pipelines, features = learn(store, steps=40)
    assert (pipelines.is_promoted, features.is_promoted) == (True, True)
    assert features.version.scores["regret"] == 0
    assert features.version.rival == packaged[FEATURE_NETWORK]
    both = ids_in_use(store)
    assert both == {PIPELINE_NETWORK: pipelines.version.id, FEATURE_NETWORK: features.version.id}

    last_layer = features.version.weights["score.2.weight"]
    negated = structs.replace(last_layer, values=tuple(-each for each in last_layer.values))
    silent = structs.replace(features.version.weights["twin"], values=(0.0,))
    weights = features.version.weights | {"score.2.weight": negated, "twin": silent}
    backwards = structs.replace(features.version, id="backwards", weights=weights)
    monkeypatch.setattr("pipelore.metalearn.features.learning.train", lambda *_: backwards)
    monkeypatch.setattr("pipelore.metalearn.learning.train", lambda *_: pipelines.version)
    refused = learn(store).features
    assert (refused.is_promoted, refused.version.scores["regret"]) == (False, 1)
    assert ids_in_use(store) == both

    use_version(store, "backwards")
    assert ids_in_use(store) == both | {FEATURE_NETWORK: "backwards"}
    for earlier in (both, packaged):
        roll_back(store)
        assert ids_in_use(store) == earlier
    with pytest.raises(PipeloreError, match="none comes before it"):
        roll_back(store)


def test_learning_mends_a_stale_feature_network(store):
    store.write(screened_worlds())
    first = learn(store, steps=40).features.version
    assert first.id in forget_task(store, first.tasks[0]).stale_versions
    assert learn(store, steps=1).features.reason == "The version in use was stale."
    assert FEATURE_NETWORK.current(store).tasks == first.tasks[1:]

    # The pipeline network is trained on the very outcomes that it had, but is marked as stale too.
    forget_source(store, "screens")
    assert FEATURE_NETWORK.current(store).is_stale
    assert PIPELINE_NETWORK.current(store).is_stale
    assert "the packaged one replaces it" in learn(store, steps=1).features.reason
    assert FEATURE_NETWORK.current(store) == FEATURE_NETWORK.packaged()
    assert not PIPELINE_NETWORK.current(store).is_stale


@pytest.mark.parametrize("screened", [3, 40])
def test_the_command_tells_of_both_networks(store, monkeypatch, screened):
    store.write(screened_worlds(screened))
    monkeypatch.setattr("pipelore.metalearn.learning.STEPS", 40)
    monkeypatch.setattr("pipelore.metalearn.features.training.STEPS", 40)
    reply = CliRunner().invoke(command_line, ["learn", "--graph", store.location, "--json"])
    found = json.loads(reply.stdout)
    verdict = found["feature_network"]
    assert [each["id"] for each in found["versions"] if each["in_use"]] == [found["version"]]
    [in_use] = [each["id"] for each in found["feature_versions"] if each["in_use"]]
    assert verdict["reason"] in reply.stderr
    if screened == 3:
        assert (verdict["version"], in_use) == (None, FEATURE_NETWORK.packaged().id)
        assert "too few families to train the feature network" in reply.stderr
    else:
        assert (verdict["version"], verdict["promoted"]) == (in_use, True)
