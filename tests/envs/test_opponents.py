"""An opponent plays by its own methods, whatever fast path it inherits or wraps."""

import functools

import gymnasium as gym
import pytest

from hexenv import GameBatch, HexGame, IllegalMoveError, make_policy
from hexenv.policies.baselines import Heuristic

OWN, FAST = [(5, 0), (5, 1)], [(1, 0), (1, 1)]


def own_move(game):
    return OWN[game.total_stones - 1]


class Batched:
    def best_move(self, game):
        raise AssertionError("the batch was due")

    def best_moves(self, games):
        return [FAST[game.total_stones - 1] for game in games]


class Compiled:
    best_move = Batched.best_move

    def best_moves_in_batch(self, games, seeds):
        return [FAST[stones - 1] for stones in games.total_stones]


class Forwarding:
    def __init__(self, wrapped):
        self.wrapped = wrapped

    def __getattr__(self, name):
        return getattr(self.wrapped, name)


OVERRIDES = {
    "best_move": lambda self, game: own_move(game),
    "best_turn": lambda self, game: OWN,
    "best_moves": lambda self, games: [own_move(game) for game in games],
    "__call__": lambda self, game: own_move(game),
}


def overriding(base, method):
    return type("Mine", (base,), {method: OVERRIDES[method]})


def reply_of(opponent):
    envs = gym.make_vec("hexenv:HexConnect6-v0", 2, opponent=opponent, seat=0)
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
    return envs.get_game(1).moves[1:]


@pytest.mark.parametrize("base", [Batched, Compiled])
def test_a_fast_path_serves_whatever_overrides_nothing(base):
    assert reply_of(base()) == reply_of(type("Mine", (base,), {})()) == FAST


@pytest.mark.parametrize("method", OVERRIDES)
@pytest.mark.parametrize("base", [Batched, Compiled, Heuristic])
def test_a_wrapper_is_not_bypassed(base, method):
    assert reply_of(overriding(Forwarding, method)(base())) == OWN


@pytest.mark.parametrize("method", ["best_move", "best_turn", "best_moves"])
@pytest.mark.parametrize("base", [Batched, Compiled, Heuristic])
def test_a_subclass_is_not_bypassed(base, method):
    assert reply_of(overriding(base, method)()) == OWN


@pytest.mark.parametrize("base", [Batched, Compiled, Heuristic])
def test_a_replaced_method_is_not_bypassed(base):
    opponent = base()
    opponent.best_move = own_move
    assert reply_of(opponent) == OWN


def test_a_wrapper_of_a_built_in_search_is_not_bypassed():
    assert reply_of(overriding(Forwarding, "best_move")(make_policy("orca:sims=2"))) == OWN


def test_a_decorated_function_is_not_bypassed():
    def inner(game):
        raise AssertionError("the batch was due")

    inner.best_moves = Batched().best_moves
    assert reply_of(inner) == FAST
    assert reply_of(functools.wraps(inner)(lambda game: own_move(game))) == OWN


def test_a_wrapper_of_a_network_is_not_called_as_a_function():
    class Network:
        best_move = OVERRIDES["best_move"]

        def __call__(self, planes):
            raise AssertionError("this is no function of the game")

    class Compiling(Forwarding):
        def __call__(self, planes):
            return self.wrapped(planes)

    assert reply_of(Compiling(Network())) == OWN


@pytest.mark.parametrize(("name", "reply"), [("Batched", FAST), ("Mine", OWN)])
def test_the_same_holds_for_a_bot_in_a_file(name, reply, tmp_path):
    (tmp_path / "bots.py").write_text(
        "class Batched:\n"
        "    def best_move(self, game): raise AssertionError\n"
        "    def best_moves(self, games): return [(1, game.total_stones - 1) for game in games]\n"
        "class Mine(Batched):\n"
        "    def best_move(self, game): return 5, game.total_stones - 1\n"
    )
    assert reply_of(f"{tmp_path / 'bots.py'}:{name}") == reply


@pytest.mark.parametrize(
    ("answer", "cause"),
    [([(0, 0)] * 2, "occupied"), ([(2**62, 0)] * 2, "within"), ([(1, 1)], r"shape \(2, 2\)")],
)
def test_a_batched_answer_is_refereed_whatever_it_did_to_its_games(answer, cause):
    def best_moves_in_batch(self, games, seeds):
        games.reset()
        return answer

    with pytest.raises(IllegalMoveError, match=f"the opponent, Mine, played illegally: .*{cause}"):
        reply_of(type("Mine", (Compiled,), {"best_moves_in_batch": best_moves_in_batch})())


def test_a_bots_batched_search_takes_any_games_that_are_still_on():
    search = make_policy("orca:sims=8").best_moves_in_batch
    won = HexGame.from_position({(q, 0): 0 for q in range(5)}, to_move=0)
    games = [HexGame.triangle(), won, HexGame(), HexGame.from_moves([(900, 900)], radius=5)]
    cells = search(GameBatch(games), range(4))
    assert cells.tolist() == [search(GameBatch([g]), [k])[0].tolist() for k, g in enumerate(games)]
    for game, cell in zip(games, cells.tolist(), strict=True):
        game.place(*cell)
    assert won.winner == 0
    with pytest.raises(IllegalMoveError, match="over"):
        search(GameBatch(games), range(4))
