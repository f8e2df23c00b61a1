"""A user's network is trained and played as it is, or refused."""

import pytest
import torch
from torch import nn

from agents import Bot, create_network, register_network
from agents.checkpoints import load_checkpoint, save_checkpoint
from agents.nets import HexLine, HexNet, registry
from agents.train import OrcaTrainer
from hexenv import HexGame

OWN = {"net_config": "mine", "hidden": None, "head": None, "iterations": 1}


class Reshaped(nn.Module):
    def __init__(self, change):
        super().__init__()
        self.inner, self.change = create_network("fast", filters=4, blocks=1), change

    def forward(self, observations):
        return self.change(*self.inner(observations))


class Contrary(HexLine):
    def forward(self, *inputs):
        logits, value, threats = super().forward(*inputs)
        return -logits, value, threats


class Deeper(HexLine):
    def __init__(self):
        super().__init__()
        self.value = nn.Sequential(nn.ReLU(), self.value)


class Narrow(HexLine):
    def __init__(self):
        super().__init__(hidden=4, head=4)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_factories", dict(registry._factories))


def test_a_column_of_values_trains_as_a_row_does(train, tmp_path):
    def value_loss(name, change):
        register_network("mine", lambda: Reshaped(change))
        return train(run_dir=tmp_path / name, **OWN).metrics[0]["value_loss"]

    row = value_loss("row", lambda logits, value, threats: (logits, value, threats))
    column = value_loss("column", lambda logits, value, threats: (logits, value[:, None], threats))
    assert column == pytest.approx(row)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda p, v, t: (p, torch.stack([v, v], 1), t),
            r"value .*\(3,\) or \(3, 1\), not \(3, 2\)",
        ),
        (lambda p, v, t: (p, v.mean(), t), r"value .* not \(\)"),
        (lambda p, v, t: (p.view(-1, 19, 19), v, t), r"logits .*\(3, 361\), .* not \(3, 19, 19\)"),
        (lambda p, v, t: (p, v, t[:, :1]), r"threats .*\(3, 4\), not \(3, 1\)"),
        (lambda p, v, t: p, r"must return \(logits, value, \.\.\.\)"),
    ],
)
def test_another_shape_is_named_before_training(tiny, run_dir, change, cause):
    register_network("mine", lambda: Reshaped(change))
    with pytest.raises((TypeError, ValueError), match=cause):
        OrcaTrainer(**tiny | OWN)
    assert not run_dir.exists()


@pytest.mark.parametrize(
    ("kind", "cause"), [(Contrary, "it overrides forward"), (Deeper, "it has other layers")]
)
def test_a_subclass_of_hex_line_never_plays_as_its_base(tiny, tmp_path, kind, cause):
    register_network("mine", kind)
    save_checkpoint(tmp_path / "mine.safetensors", create_network("mine"))
    for use in (
        lambda: Bot(kind()),
        lambda: Bot.load(tmp_path / "mine.safetensors"),
        lambda: OrcaTrainer(**tiny | OWN),
    ):
        with pytest.raises(TypeError, match=f"{kind.__name__} cannot play, since {cause}"):
            use()


def test_a_subclass_that_computes_the_same_plays_and_saves(tmp_path):
    Bot(Narrow()).save(tmp_path / "narrow.safetensors")
    assert load_checkpoint(tmp_path / "narrow.safetensors").architecture["name"] == "hex-line"


def test_a_subclass_of_a_window_network_is_never_saved_as_its_base(tmp_path):
    class Pessimist(HexNet):
        def forward(self, observations):
            logits, value, threats = super().forward(observations)
            return logits, value * 0 - 1, threats

    net = Pessimist(filters=4, blocks=1)
    assert abs(Bot(net, sims=1).evaluate(HexGame.from_moves([(0, 0)]))) == 1
    with pytest.raises(TypeError, match="name it with register_network"):
        save_checkpoint(tmp_path / "net.safetensors", net)
