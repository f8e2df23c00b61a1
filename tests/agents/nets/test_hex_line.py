import itertools

import pytest
import torch

from agents.hexline.patterns import EXAMPLES, PATTERN_OF
from agents.nets import HexLine
from agents.nets.lines import sparse

OFFSETS = torch.tensor([0, 0, 7, 7, 8, 40, 40])  # Three of the six positions have no cells.
LINE_OFFSETS = torch.tensor([0, 0, 4, 4, 7, 18, 18])
LINES = torch.tensor(
    [[(n + k) % 4 for k in range(3)] for n in range(7)]
    + [[4, 5, 6]]
    + [[7 + n % 3, 10 + n % 4, 14 + n // 8] for n in range(32)]
)
STONES_LEFT = torch.tensor([1, 2, 2, 1, 2, 1])
LAYOUT = LINES, OFFSETS, LINE_OFFSETS, STONES_LEFT


@pytest.fixture(params=["compiled", "tensors"])
def net(request, monkeypatch):
    """A network on the code for CPUs, and then on the code for other devices."""
    if request.param == "tensors":
        monkeypatch.setattr(sparse, "_is_compiled", lambda rows: False)
    net = HexLine(hidden=24, head=12)
    for weight in net.parameters():
        torch.nn.init.normal_(weight, std=0.15)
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
    def first(digits):
        bits = torch.tensor([float(digit == player) for player in (1, 2) for digit in digits])
        return net.pattern1(bits).relu()

    def mlp(digits):
        return net.pattern3(net.pattern2(first(digits) + first(digits[::-1])).relu())

    code = int(EXAMPLES[PATTERN_OF[code]])
    return mlp([code // 3**k % 3 for k in range(11)]) - mlp([0] * 11)


def pooled(rows):
    rows = torch.cat([torch.zeros(1, 32), rows])
    return [rows.sum(0) / 64, rows.amax(0)]


def by_definition(net, codes):
    cells = [sum(row_by_definition(net, int(code)) for code in cell) for cell in codes]
    features, lies_on = torch.stack(cells).relu(), torch.eye(18)[LINES].sum(1)
    states = net.line(lies_on.T @ features / 4).relu()
    outcomes = (net.cell(features) + lies_on @ net.message(states)).relu()
    logits, values, threats = [], [], []
    for n, left in enumerate(STONES_LEFT):
        own, lines = outcomes[slice(*OFFSETS[n : n + 2])], states[slice(*LINE_OFFSETS[n : n + 2])]
        summary = net.trunk(torch.cat([*pooled(lines), *pooled(own), left[None] - 1])).relu()
        logits.append(own @ net.policy(summary))
        values.append(net.value(summary).tanh())
        threats.append(net.threats(summary))
    return torch.cat(logits), torch.cat(values), torch.stack(threats)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_outputs_and_gradients_follow_the_definition(net, codes, dtype):
    outputs, expected = net(codes.to(dtype), *LAYOUT), by_definition(net, codes)
    torch.testing.assert_close(outputs, expected, atol=1e-5, rtol=1e-4)
    slopes = [torch.randn_like(output).round() for output in outputs]
    torch.testing.assert_close(
        torch.autograd.grad(outputs, list(net.parameters()), slopes),
        torch.autograd.grad(expected, list(net.parameters()), slopes),
        atol=1e-4,
        rtol=1e-4,
    )


def pattern(line):
    return PATTERN_OF[sum(".XO".index(cell) * 3**k for k, cell in enumerate(line))]


def test_stones_that_lie_only_in_dead_windows_do_not_count():
    assert pattern("..OX...X...") == pattern("XOOX...X...") == pattern("...X...XO.X")
    assert pattern("..OX...X...") != pattern("...X...X...") != pattern("X..X...X...")
    assert pattern("...........") == 0 != pattern("....OXO....") == pattern("XX..XOX..OO")


def test_a_pattern_keeps_every_live_window():
    def live_windows(code):
        windows = ([code // 3**k % 3 for k in range(start, start + 6)] for start in range(6))
        return [None if {1, 2} <= set(window) else window for window in windows]

    for code in range(0, 3**11, 97):
        example = int(EXAMPLES[PATTERN_OF[code]])
        assert live_windows(code) in (live_windows(example), live_windows(reverse(example)))


def test_any_line_may_be_reversed(net, codes):
    mixed = torch.where(torch.rand(40, 3) < 0.5, reverse(codes), codes)
    torch.testing.assert_close(net(mixed, *LAYOUT), net(codes, *LAYOUT))


def test_the_axes_may_come_in_any_order(net, codes):
    expected = net(codes, *LAYOUT)
    for order in itertools.permutations(range(3)):
        torch.testing.assert_close(net(codes[:, order], *LAYOUT), expected)


def test_a_batch_with_no_cells_at_all_trains(net):
    no_cells = torch.zeros(0, 3, dtype=torch.int32)
    logits, value, _ = net(no_cells, no_cells, *torch.zeros(2, 2, dtype=int), torch.tensor([1]))
    (logits.sum() + value.sum()).backward()
    assert logits.shape == (0,)
    assert net.trunk.bias.grad.any()


def test_a_weight_that_is_not_a_number_shows_in_the_outputs(net, codes):
    net.pattern3.weight.data[3] = float("nan")
    assert all(output.isnan().any() for output in net(codes, *LAYOUT))


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"codes": [[0, 1, 3**11]]}, "codes must be from 0 to 177,146"),
        ({"codes": [[0, 1, -1]]}, "codes must be from 0"),
        ({"codes": [[0, 1]]}, r"shape \(N, 3\)"),
        ({"codes": [[0.0, 1, 2]]}, "must be integers"),
        ({"lines": [[0, 1, 3]]}, "lines must be from 0 to 2"),
        ({"offsets": [0, 2]}, "offsets must rise from 0, those of cells to 1"),
        ({"offsets": [-1, 1]}, "offsets must rise"),
        ({"line_offsets": [4, 3]}, "offsets must rise"),
        ({"offsets": [0, 1, 1]}, "offsets must have shape"),
    ],
)
def test_a_malformed_batch_is_refused(wrong, message):
    batch = {"codes": [[0, 1, 2]], "lines": [[0, 1, 2]], "offsets": [0, 1], "line_offsets": [0, 3]}
    tensors = {name: torch.tensor(value) for name, value in (batch | wrong).items()}
    with pytest.raises((TypeError, ValueError), match=message):
        HexLine()(**tensors, stones_left=torch.tensor([2]))
