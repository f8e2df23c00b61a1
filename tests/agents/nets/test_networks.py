import json

import numpy as np
import pytest
import torch
from torch.nn import functional

from agents.checkpoints import load_checkpoint, save_checkpoint
from agents.nets import create_network, network_names
from agents.nets.gnn import MessagePassing
from agents.nets.inference import as_callable
from agents.nets.resnet import HexConv, MaskedConv
from hexenv import HexGame, make_policy, observe

TINY = {"filters": 8, "blocks": 1}
SMALL = {
    "fast": TINY,
    "standard": TINY,
    "large": TINY,
    "hybrid": TINY | {"layers": 1, "heads": 1},
    "orca-transformer": TINY | {"layers": 1, "heads": 1, "feedforward": 16},
    "hex-masked": TINY,
    "hex-native": TINY,
    "hex-native-circular": TINY,
    "hex-gnn": {"filters": 16, "layers": 3},
    "multiscale": TINY | {"layers": 1, "heads": 1},
    "hex-line": {"hidden": 16, "head": 16},
    "hex-line-2": {"hidden": 16},
}
WINDOWED = [name for name in SMALL if not name.startswith("hex-line")]
GPUS = [
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
    pytest.param(
        "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS")
    ),
]
NEIGHBOURS = {(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)}
VALUES = torch.tensor([0.8, -0.8, 0.0])
THREATS = torch.tensor([[1.0, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])


def observations():
    """Three views of one game, and the action of the newest stone in each."""
    game, policy, views = HexGame(), make_policy("random", seed=1), []
    for _ in range(3):
        for _ in range(3):
            game.place(*policy.best_move(game))
        views.append(observe(game).observation)
    planes = torch.from_numpy(np.stack(views))
    return planes, planes[:, 2].flatten(1).argmax(1)


def batch(name):
    """A network's inputs for three positions, and a move for each."""
    if name in WINDOWED:
        planes, moves = observations()
        return [planes], moves
    generator, offsets = torch.Generator().manual_seed(1), torch.arange(4) * 10
    layout, moves = [offsets, offsets, torch.tensor([2, 1, 2])], torch.tensor([4, 0, 7])
    if name == "hex-line-2":  # Each cell is a neighbour of the next, and in one segment.
        patterns, numbers = (
            torch.randint(9_000, (30, 4), generator=generator),
            torch.arange(30) % 10,
        )
        neighbours = torch.stack([numbers - 1, (numbers + 1) % 10, *[0 * numbers] * 4], 1)
        cells = torch.cat([patterns[:, :3], neighbours], 1) * (numbers > 0)[:, None]
        return [
            cells,
            functional.pad(torch.stack([patterns[:, 3], numbers], 1), (0, 9)),
            *layout,
        ], moves
    codes = torch.randint(3**11, (30, 3), generator=generator)
    lines = torch.arange(30)[:, None] // torch.tensor([1, 2, 5]) % 10
    lines += torch.arange(30)[:, None] // 10 * 10
    return [codes, lines, *layout], moves


def loss_of(net, inputs, moves):
    logits, value, threats = net(*inputs)[:3]
    return (
        functional.cross_entropy(logits.cpu().reshape(3, -1), moves)
        + functional.mse_loss(value.cpu(), VALUES)
        + (0 if threats is None else functional.mse_loss(threats.cpu(), THREATS))
    )


def trained(name, steps, device="cpu", **sizes):
    net, (inputs, moves) = create_network(name, **SMALL[name] | sizes).to(device), batch(name)
    optimiser = torch.optim.AdamW(net.parameters(), lr=0.003)
    for _ in range(steps):
        optimiser.zero_grad()
        loss_of(net, [tensor.to(device) for tensor in inputs], moves).backward()
        optimiser.step()
    return net


def parameters(name):
    return sum(weight.numel() for weight in create_network(name).parameters())


def test_there_are_twelve_networks():
    assert network_names() == list(SMALL)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("fast", 655_740),
        ("standard", 3_909_308),
        ("large", 14_541_116),
        ("hybrid", 15_557_948),
        ("orca-transformer", 4_352_316),
        ("hex-masked", 3_909_308),
        ("hex-native", 3_121_084),
        ("hex-native-circular", 3_121_084),
        ("hex-gnn", 433_414),
        ("multiscale", 1_095_996),
        ("hex-line", 21_477),
    ],
)
def test_parameter_counts(name, count):
    assert parameters(name) == count


@pytest.mark.parametrize("name", WINDOWED)
def test_the_shapes_of_the_outputs(name):
    logits, value, threats = create_network(name, **SMALL[name])(1000 * torch.rand(2, 7, 19, 19))
    assert (logits.shape, value.shape, threats.shape) == ((2, 361), (2,), (2, 4))
    assert value.abs().max() <= 1


@pytest.mark.parametrize("name", SMALL)
def test_a_network_trains_saves_loads_and_agrees(name, tmp_path):
    net, (inputs, _) = trained(name, steps=2).eval(), batch(name)
    assert all(weight.grad.any() for weight in net.parameters())
    save_checkpoint(tmp_path / "net.safetensors", net)
    loaded = load_checkpoint(tmp_path / "net.safetensors").network()
    assert loaded.architecture == json.loads(json.dumps(net.architecture))
    assert loaded.architecture["name"] == name
    torch.testing.assert_close(loaded(*inputs), net(*inputs), rtol=0, atol=0)


@pytest.mark.parametrize("name", SMALL)
def test_a_network_overfits_a_few_positions(name):
    assert loss_of(trained(name, steps=120), *batch(name)) < 0.1


@pytest.mark.parametrize("name", SMALL)
def test_a_network_trains_in_mixed_precision(name):
    net = create_network(name, **SMALL[name])
    with torch.autocast("cpu", torch.bfloat16):
        loss_of(net, *batch(name)).backward()
    assert all(weight.grad.isfinite().all() for weight in net.parameters())


@pytest.mark.parametrize("name", WINDOWED)
def test_the_callable_agrees_with_the_network(name):
    net, (planes, _) = trained(name, steps=3), observations()
    logits, value = as_callable(net, bfloat16=False)(planes.numpy())
    assert net.training
    assert logits.dtype == value.dtype == np.float32
    expected = [output.detach() for output in net.eval()(planes)]
    np.testing.assert_allclose(logits, expected[0], atol=1e-4)
    np.testing.assert_allclose(value, expected[1], atol=1e-4)
    rough_logits, rough_value = as_callable(net, bfloat16=True)(planes.numpy())
    np.testing.assert_allclose(rough_logits, logits, atol=0.1)
    np.testing.assert_allclose(rough_value, value, atol=0.05)


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("name", SMALL)
def test_a_network_trained_on_a_gpu_agrees_on_the_cpu(name, device, tmp_path):
    save_checkpoint(tmp_path / "net.safetensors", trained(name, steps=2, device=device))
    checkpoint, (inputs, _) = load_checkpoint(tmp_path / "net.safetensors"), batch(name)
    expected = checkpoint.network()(*inputs)
    outputs = checkpoint.network(device)(*(tensor.to(device) for tensor in inputs))
    torch.testing.assert_close(outputs, expected, atol=0.01, rtol=0.01, check_device=False)
    if name in WINDOWED:
        logits, _ = as_callable(checkpoint.network(), device)(inputs[0].numpy())
        np.testing.assert_allclose(logits, expected[0].detach(), atol=0.1)


def reach(layer, cell=(9, 9)):
    """The steps from `cell` to each cell that it influences."""
    impulse = torch.zeros(1, 1, 19, 19)
    impulse[0, 0, *cell] = 1
    return {(q - cell[0], r - cell[1]) for q, r in layer(impulse)[0, 0].nonzero().tolist()}


@pytest.mark.parametrize("conv", [HexConv, MaskedConv])
def test_a_hex_kernel_sees_the_cell_and_its_six_neighbours(conv):
    layer = conv(1, 1)
    torch.nn.init.ones_(layer.weight)
    assert reach(layer) == NEIGHBOURS | {(0, 0)}


def test_circular_padding_wraps_around():
    assert (18, 0) in reach(HexConv(1, 1, "circular"), cell=(0, 0))
    assert (18, 0) not in reach(HexConv(1, 1), cell=(0, 0))


def test_hex_masked_stays_masked():
    net, (planes, _) = trained("hex-masked", steps=3).eval(), observations()
    before = net(planes)
    kernels = [weight.data for weight in net.parameters() if weight.shape[2:] == (3, 3)]
    assert len(kernels) == 3
    for kernel in kernels:
        assert not kernel[..., [0, 2], [0, 2]].any()
        kernel[..., [0, 2], [0, 2]] = 5
    torch.testing.assert_close(net(planes), before, rtol=0, atol=0)
    np.testing.assert_allclose(as_callable(net)(planes.numpy())[0], before[0].detach(), atol=0.1)


@pytest.mark.parametrize(
    ("aggregation", "middle", "corner"), [("sum", 6, 2), ("mean", 1, 1), ("max", 1, 1)]
)
def test_messages_come_from_the_neighbours_in_view(aggregation, middle, corner):
    layer = MessagePassing(1, aggregation)
    torch.nn.init.ones_(layer.gains)
    assert reach(layer.aggregate) == NEIGHBOURS
    received = layer.aggregate(torch.ones(1, 1, 19, 19))[0, 0]
    assert (received[9, 9], received[0, 0]) == (middle, corner)
