import sys

import numpy as np
import pytest
import torch

from agents import nets
from agents.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from agents.nets import create_network, network_sizes, register_network

MODULE = """
import torch

def build(width=3):
    return torch.nn.Linear(width, 2)
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "own_network.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("own_network", None)


def test_the_architecture_lists_every_size():
    net = create_network("fast", blocks=np.int64(1))
    assert net.architecture == {"name": "fast", "sizes": {"filters": 64, "blocks": 1}}
    assert network_sizes("fast") == {"filters": 64, "blocks": 4}


@pytest.mark.parametrize(
    "kind", [nets.HexNet, nets.TransformerHexNet, nets.HexGNN, nets.MultiscaleNet, nets.HexLine]
)
def test_a_network_made_from_its_class_can_be_rebuilt(kind):
    net = kind(8)
    assert type(Checkpoint.from_network(net).network()) is kind


@pytest.mark.parametrize(
    ("name", "sizes", "message"),
    [
        ("fats", {}, "unknown network 'fats': choose fast, standard"),
        ("fast", {"layers": 2}, "no size 'layers': its sizes are filters, blocks"),
        ("hex-line", {"channels": 16}, "no size 'channels'"),
        ("fast", {"filters": 0}, "filters must be from 1 to 4,096"),
        ("fast", {"blocks": 2.5}, "blocks must be an integer"),
        ("fast", {"blocks": object()}, "blocks must be a value that JSON can hold"),
        ("hex-gnn", {"aggregation": "min"}, "aggregation must be one of 'mean', 'sum', 'max'"),
        ("multiscale", {"heads": 5}, "filters must be a multiple of heads"),
        ("no_such_module:build", {}, "cannot import the network 'no_such_module:build'"),
        ("json:no_such_factory", {}, "no_such_factory"),
        (None, {}, "name must be text"),
    ],
)
def test_a_wrong_name_or_size_is_refused(name, sizes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        create_network(name, **sizes)


def test_a_registered_network_saves_and_loads(tmp_path):
    register_network("mine", lambda width=3, bias=True: torch.nn.Linear(width, 2, bias))
    net = create_network("mine", width=5)
    assert net.architecture == {"name": "mine", "sizes": {"width": 5, "bias": True}}
    save_checkpoint(tmp_path / "mine", net)
    assert torch.equal(load_checkpoint(tmp_path / "mine").network().weight, net.weight)


def test_a_factory_that_reads_its_own_tensors_loads():
    register_network("mine", lambda: torch.nn.Linear(int(torch.ones(3).sum()), 2))
    assert Checkpoint.from_network(create_network("mine")).network().in_features == 3


def test_a_wrong_registration_is_refused():
    with pytest.raises(ValueError, match="'fast' is a built-in network"):
        register_network("fast", torch.nn.Identity)
    with pytest.raises(TypeError, match="must be a class or a function"):
        register_network("mine", torch.nn.Identity())
    register_network("mine", lambda: 3)
    with pytest.raises(TypeError, match=r"must give a torch\.nn\.Module, not 3"):
        create_network("mine")


@pytest.mark.usefixtures("own_module")
def test_only_the_user_imports_a_factory():
    weights = {"weight": np.ones((2, 4), np.float32), "bias": np.ones(2, np.float32)}
    checkpoint = Checkpoint({"name": "own_network:build", "sizes": {"width": 4}}, weights)
    with pytest.raises(ValueError, match="add --import own_network"):
        checkpoint.network()
    assert "own_network" not in sys.modules
    assert create_network("own_network:build", width=4).architecture == checkpoint.architecture
    assert checkpoint.network().weight.sum() == 8


def test_loading_into_another_architecture_is_refused():
    checkpoint = Checkpoint.from_network(create_network("fast", filters=4))
    with pytest.raises(ValueError, match=r"fast \(filters=4, blocks=4\), not hex-line \(hidden"):
        checkpoint.load_into(nets.HexLine())
    with pytest.raises(ValueError, match=r"not fast \(filters=8"):
        checkpoint.load_into(create_network("fast", filters=8))


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"filters": 4096, "blocks": 128}, "does not fit fast"),  # These would take 150 GB.
        ({"filters": 4, "blocks": 99_999}, "blocks must be from 1 to 128"),
        ({"filters": 4, "blocks": 4, "colour": 1}, "no size 'colour'"),
    ],
)
def test_sizes_that_the_weights_do_not_bear_out_are_refused(sizes, message):
    weights = Checkpoint.from_network(create_network("fast", filters=4)).weights
    with pytest.raises(ValueError, match=message):
        Checkpoint({"name": "fast", "sizes": sizes}, weights).network()


def test_a_checkpoint_is_a_copy_and_building_it_draws_no_random_numbers():
    net = nets.HexLine()
    checkpoint, state = Checkpoint.from_network(net), torch.get_rng_state()
    torch.nn.init.constant_(net.pattern1.weight, 7)
    assert checkpoint.network().pattern1.weight.max() < 7
    assert torch.equal(torch.get_rng_state(), state)


def test_a_module_without_an_architecture_is_not_saved(tmp_path):
    with pytest.raises(TypeError, match="Linear has no architecture: name it with register_net"):
        save_checkpoint(tmp_path / "net", torch.nn.Linear(1, 1))
