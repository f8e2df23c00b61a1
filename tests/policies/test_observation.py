import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch

from agents import Arena
from hexenv import GameBatch, HexGame, IllegalMoveError, ObservationPolicy, make_policy, observe

OPENING = [(0, 0), (1, 0), (0, 1)]


def zeros(observations, masks):
    return np.zeros(masks.shape)


def fullest(observations, masks):
    """Extends its own fullest window, at the last of equal cells."""
    return observations[:, 5].reshape(masks.shape) + np.arange(masks.shape[1]) / 1e5


def last_legal(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def giving(answer):
    def culprit(observations, masks):
        return answer

    return culprit


def network():
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(7, 1, 3, padding=1), torch.nn.BatchNorm2d(1), torch.nn.Dropout()
    return torch.nn.Sequential(*layers, torch.nn.Flatten())


def random_games(count, **options):
    games = [HexGame(**options) for _ in range(count)]
    for seed, game in enumerate(games):
        policy = make_policy("random", seed)
        for _ in range(3 * seed):
            game.place(*policy.best_move(game))
    return games


def best_legal(view, logits):
    return view.action_to_cell(np.where(view.action_mask, logits, -np.inf).argmax())


@pytest.mark.parametrize("window", [None, 7, 25])
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_every_way_to_ask_plays_the_best_legal_logit(window, dtype):
    calls = []

    def function(observations, masks):
        calls.append((observations.shape, observations.dtype))
        return fullest(observations, masks), "a value"

    policy, games, width = ObservationPolicy(function, window, dtype), random_games(8), window or 19
    views = [observe(game, width) for game in games]
    wanted = [
        best_legal(view, fullest(view.observation[None], view.action_mask[None])) for view in views
    ]
    assert policy.best_moves(games) == wanted
    cells = policy.best_moves_in_batch(GameBatch(games), np.arange(8))
    assert list(map(tuple, cells.tolist())) == wanted
    assert calls == [((8, 7, width, width), dtype)] * 2
    assert [policy.best_move(game) for game in games] == wanted
    assert policy.best_moves([]) == []
    assert policy.best_moves_in_batch(GameBatch(0), []).shape == (0, 2)


def test_each_board_is_seen_through_its_own_width_unless_one_is_given():
    games = [HexGame(board_radius=3), HexGame(), HexGame(board_radius=5), HexGame(board_radius=3)]
    corners = [(3, 0), (0, 0), (5, 0), (3, 0)]
    for window, wanted in [(None, [(2, 49), (1, 361), (1, 121)]), (19, [(4, 361)])]:
        shapes = []

        def function(observations, masks, shapes=shapes):
            shapes.append(masks.shape)
            return last_legal(observations, masks)

        policy = ObservationPolicy(function, window)
        assert policy.best_moves(games) == corners
        assert np.array_equal(policy.best_moves_in_batch(GameBatch(games, 19), range(4)), corners)
        assert shapes == wanted * 2
    with pytest.raises(ValueError, match="radius 5 is 11 cells wide"):
        ObservationPolicy(zeros, window=7).best_move(games[2])


@pytest.mark.parametrize("wrap", [np.asarray, list, torch.tensor, lambda actions: (actions, None)])
def test_it_plays_actions(wrap):
    game = HexGame.from_moves(OPENING)
    policy, view = ObservationPolicy(lambda *batch: wrap(last_legal(*batch))), observe(game)
    assert policy.best_move(game) == view.action_to_cell(np.flatnonzero(view.action_mask)[-1])


@pytest.mark.parametrize("owner", [0, 1], ids=["win", "block"])
def test_it_neither_wins_nor_blocks_by_rule(owner):
    game = HexGame.from_position({(q, 0): owner for q in range(5)}, to_move=0)
    assert not game.would_win(*ObservationPolicy(zeros).best_move(game), owner)


def test_equal_logits_fill_no_line_and_every_way_to_ask_agrees():
    policy, game = ObservationPolicy(zeros), HexGame(max_stones=60)
    while not game.is_over:
        move = policy.best_move(game)
        assert move == ObservationPolicy(zeros).best_moves([game])[0]
        assert move == tuple(policy.best_moves_in_batch(GameBatch([game]), [1])[0])
        game.place(*move)
    assert max(game.max_line(*cell, owner) for cell, owner in game.stones.items()) <= 3
    played = Arena(policy, "random", num_games=10, max_stones=100, seed=0).play()
    assert sum(record.winner is not None for record in played.games) <= 3


def test_one_from_a_file_pickles_though_it_holds_a_lambda(tmp_path):
    source = "import hexenv\npolicy = hexenv.ObservationPolicy(lambda _, masks: masks)"
    (tmp_path / "bot.py").write_text(source)
    policy, game = make_policy(f"{tmp_path}/bot.py:policy"), HexGame.from_moves(OPENING)
    assert pickle.loads(pickle.dumps(policy)).best_move(game) == policy.best_move(game)


def test_the_mask_holds_even_if_the_function_writes_to_it():
    def function(observations, masks):
        masks[:] = 1
        return observations[:, 0].reshape(masks.shape)

    game = HexGame.from_moves(OPENING)
    assert ObservationPolicy(function).best_move(game) in game.legal_moves()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_module_is_evaluated_and_left_as_it_was(dtype):
    net, game, seen = network().to(dtype), HexGame.from_moves(OPENING), []
    net[2].eval()
    net.register_forward_hook(lambda *_: seen.append((net[1].training, torch.is_grad_enabled())))
    move = ObservationPolicy(net).best_move(game)
    assert seen == [(False, False)]
    assert [part.training for part in net.modules()] == [True, True, True, False, True]
    view = observe(game)
    logits = net.eval()(torch.tensor(view.observation[None], dtype=dtype))[0].detach()
    assert move == best_legal(view, logits.double().numpy())


def test_a_module_that_raises_is_named_and_left_as_it_was():
    net = torch.nn.Linear(3, 3)
    with pytest.raises(RuntimeError, match=r"by Linear, on float32 .* \(1, 7, 19, 19\)"):
        ObservationPolicy(net).best_move(HexGame())
    assert net.training


def test_a_temperature_draws_from_the_softmax_of_the_legal_logits():
    game, count = HexGame.from_moves(OPENING), 2000
    view, logits = observe(game), np.full(361, -np.inf)
    for cell, logit in {(0, 0): np.nan, (1, 0): 99, (2, 2): np.log(9), (3, 3): 0}.items():
        logits[view.cell_to_action(cell)] = logit
    policy = ObservationPolicy(lambda _, masks: logits + 0 * masks, temperature=2, seed=0)
    batched = policy.best_moves_in_batch(GameBatch([game] * count), np.arange(count))
    for moves in (policy.best_moves([game] * count), map(tuple, batched.tolist())):
        counts = Counter(moves)
        assert counts.keys() == {(2, 2), (3, 3)}
        assert counts[2, 2] / count == pytest.approx(0.75, abs=0.03)
    logits[view.cell_to_action((3, 3))] = np.inf
    assert set(policy.best_moves([game] * 20)) == {(3, 3)}


def test_draws_follow_the_seed_and_a_pickle_keeps_them():
    policy, games = ObservationPolicy(zeros, temperature=1), random_games(6)
    policy.reset(1)
    copy, first = pickle.loads(pickle.dumps(policy)), policy.best_moves(games)
    assert copy.best_moves(games) == first != policy.best_moves(games)
    assert make_policy(policy, seed=1).best_moves(games) == first
    whole = policy.best_moves_in_batch(GameBatch(games), np.arange(6))
    part = policy.best_moves_in_batch(GameBatch(games[3:]), np.arange(3, 6))
    assert np.array_equal(whole[3:], part)


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        (np.zeros((1, 19, 19)), ValueError, r"\(1,\) or .* \(1, 361\), not shape \(1, 19, 19\)"),
        (np.zeros(361), ValueError, r"not shape \(361,\)"),
        (3, ValueError, r"not shape \(\)"),
        ((), ValueError, r"not shape \(0,\)"),
        (None, TypeError, "must be numbers, not None"),
        ({"logits": 0}, TypeError, "must be numbers, not {'logits'"),
        ([[1], [1, 2]], TypeError, "must be numbers"),
        ([179.0], TypeError, "must be integers, not float64"),
        (np.full((1, 361), np.nan), ValueError, "NaN"),
        (np.full((1, 361), -np.inf), ValueError, "-inf as the logit of every legal action"),
        ([180], IllegalMoveError, "illegal action 180, in row 0: its mask is 0"),
        ([361], IllegalMoveError, "from 0 to 360"),
        ([-182], IllegalMoveError, "from 0 to 360"),
    ],
)
def test_a_wrong_answer_names_the_function_and_the_cause(answer, error, cause):
    with pytest.raises(error, match="culprit .*" + cause):
        ObservationPolicy(giving(answer)).best_move(HexGame.from_moves(OPENING))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"function": "orca"}, "function must be"),
        ({"function": torch.nn.Flatten}, "Flatten is a class"),
        ({"window": 8}, "window must be odd"),
        ({"dtype": "int8"}, "dtype must be"),
        ({"temperature": -1}, "temperature must be"),
        ({"function": last_legal, "temperature": 1}, "needs logits, and last_legal gives actions"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ObservationPolicy(**{"function": zeros} | options).best_move(HexGame())


def test_a_finished_game_is_refused():
    policy, game = ObservationPolicy(zeros), HexGame.from_moves(OPENING, max_stones=3)
    with pytest.raises(IllegalMoveError, match="the game is over"):
        policy.best_move(game)
    with pytest.raises(IllegalMoveError, match="the game is over"):
        policy.best_moves_in_batch(GameBatch([HexGame(), game]), [0, 0])


@pytest.mark.parametrize("options", [{}, {"window": 11}, {"board_radius": 4}])
def test_an_env_gets_the_same_stones_by_the_fast_path(options):
    def observations(opponent):
        envs = gym.make_vec("HexConnect6-v0", 4, opponent=opponent, **options)
        seen = [envs.reset(seed=0)[0]]
        for _ in range(20):
            seen.append(envs.step(last_legal(None, envs.action_masks()))[0])
        return seen

    policy = ObservationPolicy(fullest)
    assert np.array_equal(observations(policy), observations(policy.best_move))


@pytest.mark.parametrize("options", [{}, {"window": 11}, {"board_radius": 4}])
def test_under_random_symmetry_it_sees_what_the_learner_would(options):
    def copycat(observations, masks):
        """Plays the action after the learner's last, where it may."""
        latest = observations[:, 2].reshape(masks.shape)
        return np.roll(latest, 1, axis=1)

    opponent = ObservationPolicy(copycat)
    envs = gym.make_vec(
        "HexConnect6-v0", 12, opponent=opponent, seat=0, random_symmetry=True, **options
    )
    middle = envs.reset(seed=0)[0].shape[-1] // 2
    observations = envs.step(np.full(12, envs.single_action_space.n // 2))[0]
    assert observations[:, 1, middle, middle + 1 : middle + 3].all()


def test_arena_workers_play_the_same_games():
    policy = ObservationPolicy(lambda _, masks: masks, temperature=1)
    here, there = (
        Arena(policy, "random", num_games=2, max_stones=20, seed=0, workers=workers).play()
        for workers in (1, 2)
    )
    assert [game.moves for game in here.games] == [game.moves for game in there.games]
    assert {len(game.moves) for game in there.games} == {20}
