import itertools

import pytest
import torch

from agents.nets import HexLine, hex_line
from agents.nets.line_cells import TensorCells

OFFSETS = torch.tensor([0, 0, 7, 7, 8, 40, 40])  # Three of the six positions have no cells.
STONES_LEFT = torch.tensor([1, 2, 2, 1, 2, 1])


@pytest.fixture(params=["compiled", "tensors"])
def net(request, monkeypatch):
    """A network on the code for CPUs, and then on the code for other devices."""
    if request.param == "tensors":
        monkeypatch.setattr(hex_line, "CompiledCells", TensorCells)
    net = HexLine(hidden=24, head=12)
    for weight in net.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    return net


@pytest.fixture
def codes():
    codes = torch.randint(3**11, (40, 3))
    codes[torch.rand(40, 3) < 0.3] = 0
    codes[20:30] = codes[30:]  # These tie for the maximum.
    codes[10], codes[11], codes[12] = 0, 3**11 - 1, reverse(codes[13])
    return codes


def reverse(codes):
    return sum(codes // 3**k % 3 * 3 ** (10 - k) for k in range(11))


def row_by_definition(net, code):
    def mlp(digits):
        bits = torch.tensor([float(digit == player) for player in (1, 2) for digit in digits])
        return net.line3(net.line2(net.line1(bits).relu()).relu())

    digits = [code // 3**k % 3 for k in range(11)]
    return mlp(digits) + mlp(digits[::-1]) - 2 * mlp([0] * 11)


def by_definition(net, codes):
    logits, values, threats = [], [], []
    for (start, end), left in zip(itertools.pairwise(OFFSETS), STONES_LEFT, strict=True):
        cells = [sum(row_by_definition(net, int(c)) for c in cell) for cell in codes[start:end]]
        features = torch.stack([torch.zeros(32), *cells]).relu()
        pooled = torch.cat([features.sum(0) / 64, features.amax(0), left[None] - 1])
        summary = net.trunk(pooled).relu()
        logits.append(features[1:] @ net.policy(summary))
        values.append(net.value(summary).tanh())
        threats.append(net.threats(summary))
    return torch.cat(logits), torch.cat(values), torch.stack(threats)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_outputs_and_gradients_follow_the_definition(net, codes, dtype):
    outputs, expected = net(codes.to(dtype), OFFSETS, STONES_LEFT), by_definition(net, codes)
    torch.testing.assert_close(outputs, expected, atol=1e-5, rtol=1e-4)
    slopes = [torch.randn_like(output).round() for output in outputs]
    torch.testing.assert_close(
        torch.autograd.grad(outputs, list(net.parameters()), slopes),
        torch.autograd.grad(expected, list(net.parameters()), slopes),
        atol=1e-4,
        rtol=1e-4,
    )


def test_the_empty_line_has_no_row(net):
    assert not net.rows(torch.tensor([5, 0, 7]))[1].any()


def test_any_line_may_be_reversed(net, codes):
    mixed = torch.where(torch.rand(40, 3) < 0.5, reverse(codes), codes)
    torch.testing.assert_close(net(mixed, OFFSETS, STONES_LEFT), net(codes, OFFSETS, STONES_LEFT))


def test_the_axes_may_come_in_any_order(net, codes):
    expected = net(codes, OFFSETS, STONES_LEFT)
    for order in itertools.permutations(range(3)):
        torch.testing.assert_close(net(codes[:, order], OFFSETS, STONES_LEFT), expected)


def test_a_batch_with_no_cells_at_all_trains(net):
    no_cells = torch.zeros(0, 3, dtype=torch.int32)
    logits, value, _ = net(no_cells, torch.tensor([0, 0]), torch.tensor([1]))
    (logits.sum() + value.sum()).backward()
    assert logits.shape == (0,)
    assert net.trunk.bias.grad.any()


def test_a_weight_that_is_not_a_number_shows_in_the_outputs(net, codes):
    net.line3.weight.data[3] = float("nan")
    assert all(output.isnan().any() for output in net(codes, OFFSETS, STONES_LEFT))


@pytest.mark.parametrize(
    ("codes", "offsets", "message"),
    [
        ([[0, 1, 3**11]], [0, 1], "codes must be from 0 to 177,146"),
        ([[0, 1, -1]], [0, 1], "codes must be from 0"),
        ([[0, 1]], [0, 1], r"shape \(N, 3\)"),
        ([[0.0, 1, 2]], [0, 1], "must be integers"),
        ([[0, 1, 2]], [0, 2], "offsets must rise from 0 to the number of cells, 1"),
        ([[0, 1, 2]], [-1, 1], "offsets must rise"),
        ([[0, 1, 2]], [0, 1, 1], "offsets and stones_left"),
    ],
)
def test_a_malformed_batch_is_refused(codes, offsets, message):
    with pytest.raises((TypeError, ValueError), match=message):
        HexLine()(torch.tensor(codes), torch.tensor(offsets), torch.tensor([2]))
