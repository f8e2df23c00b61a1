import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from agents import Bot, create_network
from agents.checkpoints import save_checkpoint
from agents.cli import main
from agents.nets import ViewFamily, network_names, network_sizes
from agents.onnx import check_model, export_model
from agents.onnx.model import OnnxModel
from hexenv import HexGame

SMALL = {"filters": 8, "blocks": 1, "layers": 1, "heads": 2, "feedforward": 8}
# At these sizes, `standard` and `large` are the same network as `fast`.
NETWORKS = [
    (name, {})
    for name in network_names()
    if name not in ("hex-line", "hex-line-2", "standard", "large")
]
NETWORKS += [("hex-gnn", {"aggregation": "max"})]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)
    torch.manual_seed(0)


def small(name, **sizes):
    """In training mode, with batch statistics of its own."""
    known = {size: value for size, value in SMALL.items() if size in network_sizes(name)}
    net = create_network(name, **known, **sizes)
    net(torch.rand(4, 7, 19, 19))
    return net


class Mine(nn.Module):
    def forward(self, planes):
        return planes[:, 5].flatten(1), planes.mean((1, 2, 3)).tanh(), None


class Branching(Mine):
    def forward(self, planes):
        return super().forward(planes if planes.sum() > 0 else -planes)


@pytest.mark.parametrize(("name", "sizes"), NETWORKS, ids=str)
def test_each_window_network_agrees_with_pytorch_at_any_batch_size(name, sizes):
    net = small(name, **sizes)
    assert export_model(net, "net.onnx") < 1e-4
    assert net.training
    model = OnnxModel.load("net.onnx")
    for size in (1, 5):
        planes = torch.rand(size, 7, 19, 19)
        answers = model._session.run(
            ["logits", "value", "threats"], {"observations": planes.numpy()}
        )
        for got, expected in zip(answers, net.eval()(planes), strict=True):
            np.testing.assert_allclose(got, expected.detach(), rtol=0, atol=1e-4)


def test_the_command_writes_a_file_that_plays_and_names_no_source_file(capfd):
    save_checkpoint("net.safetensors", small("fast"))
    assert main(["export", "net.safetensors", "net.onnx", "--json"]) == 0
    out, err = capfd.readouterr()
    assert (json.loads(out)["out"], err) == ("net.onnx", "")
    assert repr(Bot.load("net.onnx")).endswith(f"{check_model('net.onnx')['params']:,} params)")
    assert b".py" not in Path("net.onnx").read_bytes()


def test_a_network_needs_no_threats():
    assert export_model(Mine(), "mine.onnx") < 1e-4
    assert Bot.load("mine.onnx").board_radius is None


def test_a_network_of_a_bounded_board_keeps_its_bound_and_its_window():
    net = Mine()
    net.family, net.board_radius = ViewFamily(9), 4
    export_model(net, "small.onnx")
    bot, game = Bot.load("small.onnx", sims=8), HexGame.from_moves([(4, 0)], board_radius=4)
    assert bot.board_radius == 4
    assert bot.policy(game) == pytest.approx(Bot(net, sims=8).policy(game), abs=1e-4)
    with pytest.raises(ValueError, match="window of 9 cells cannot hold a board of radius 5"):
        bot.best_move(HexGame(board_radius=5))


@pytest.mark.parametrize(
    ("net", "name", "cause"),
    [
        (lambda: create_network("hex-line"), "old.onnx", "hex-line has no ONNX form"),
        (Branching, "old.onnx", "PyTorch cannot export this network"),
        (Mine, "old.safetensors", r"must end in \.onnx"),
    ],
)
def test_a_refused_export_leaves_the_old_file(net, name, cause):
    Path(name).write_text("old")
    with pytest.raises(ValueError, match=cause):
        export_model(net(), name)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "old"}
