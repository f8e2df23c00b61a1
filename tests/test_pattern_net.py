from itertools import product

import numpy as np
import pytest
import torch

import hexenv
from hexenv import HexGame
from hexenv.pattern_net import _FIELD_BITS, PatternNet, _unpacked


@pytest.fixture(scope="module")
def net():
    torch.manual_seed(0)
    net = PatternNet(channels=8, layers=2).requires_grad_(False)
    net.logit.weight.normal_()
    return net


def played(stones, seed=0, **options):
    game, policy = HexGame(**options), hexenv.make_policy("heuristic:epsilon=0.5", seed)
    for _ in range(stones):
        game.place(*policy.best_move(game))
    return game


def seen(*games, **options):
    return torch.tensor(np.stack([hexenv.observe(game, **options).observation for game in games]))


def counted_by_hand(planes, cell, axis, board_radius):
    counts, size = [0] * 10, planes.shape[-1]
    for start, side in product(range(-5, 1), (0, 1)):
        line = [np.add(cell, np.multiply(axis, start + step)) for step in range(6)]
        if board_radius and any(
            max(abs(q), abs(r), abs(q + r)) > board_radius for q, r in np.subtract(line, size // 2)
        ):
            continue
        inside = [tuple(each) for each in line if min(each) >= 0 and max(each) < size]
        own, enemy = (int(sum(planes[who][each] for each in inside)) for who in (side, 1 - side))
        if own and not enemy:
            counts[5 * side + own - 1] += 1
    return counts


@pytest.mark.parametrize(("window", "radius"), [(7, None), (9, None), (9, 4), (11, 4)])
def test_a_cell_is_known_by_the_open_windows_of_its_three_lines(window, radius):
    net, planes = (
        PatternNet(board_radius=radius),
        seen(played(14, board_radius=radius), window=window),
    )
    cells, keys = net._cells_in_play(planes, torch.tensor([True]))
    patterns, fullest = _unpacked(keys)
    assert cells.tolist() == planes[0, 5:].sum(0).flatten().nonzero()[:, 0].tolist()
    torch.testing.assert_close(fullest / 5, planes[0, 5:].flatten(1).T[cells])
    for cell, counts in zip(cells.tolist(), net._counts[patterns].tolist(), strict=True):
        axes = (1, 0), (0, 1), (1, -1)
        by_hand = [
            counted_by_hand(planes[0].numpy(), divmod(cell, window), each, radius) for each in axes
        ]
        assert sorted(counts) == sorted(by_hand)


def test_turning_the_board_only_turns_the_logits(net):
    game = played(11, board_radius=5)
    (logits,), (value,) = net(seen(game))
    view = hexenv.observe(game)
    actions = logits.topk(8).indices.tolist()
    assert logits[actions].std() > 0.01
    for symmetry, action in product(range(12), actions):
        after = game.clone()
        after.place(*view.action_to_cell(action))
        turned_action = view.cell_to_action(after.transformed(symmetry).moves[-1])
        (turned,), (turned_value,) = net(seen(game.transformed(symmetry)))
        torch.testing.assert_close((turned[turned_action], turned_value), (logits[action], value))


def test_a_position_gets_the_same_answer_in_any_batch_and_type(net):
    games = [HexGame(), played(8), HexGame(), played(13, seed=1), HexGame()]
    alone = [torch.cat(each) for each in zip(*(net(seen(game)) for game in games), strict=True)]
    torch.testing.assert_close(net(seen(*games)), alone)
    torch.testing.assert_close(net(seen(*games, dtype="uint8")), alone)


def test_the_stones_left_change_the_logits(net):
    planes = seen(played(9)).repeat(2, 1, 1, 1)
    planes[0, 4], planes[1, 4] = 1, 0.5
    assert not torch.allclose(*net(planes)[0])


def test_every_pattern_fits_its_field(net):
    assert len(net._counts) <= 2**_FIELD_BITS


def test_a_view_that_is_narrower_than_the_board_is_refused():
    with pytest.raises(ValueError, match="window"):
        PatternNet(board_radius=5)(torch.zeros(1, 7, 9, 9))


def test_the_first_policy_is_uniform():
    assert not PatternNet()(seen(played(9)))[0].any()


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        (torch.zeros(7, 9, 9), r"shape \(B, 7, window, window\), not \(7, 9, 9\)"),
        (torch.zeros(1, 9, 9, 7), r"not \(1, 9, 9, 7\)"),
        (torch.full((1, 7, 9, 9), 255.0), "do not rescale"),
        (torch.full((1, 7, 9, 9), torch.nan), "do not rescale"),
    ],
)
def test_foreign_observations_are_refused(net, observations, message):
    with pytest.raises(ValueError, match=message):
        net(observations)
