import subprocess
import sys

import gymnasium as gym
import pytest
import torch

from agents import Arena, Bot, Orca, create_network
from agents.checkpoints import checkpoint_path, save_checkpoint
from hexenv import HexGame, make_policy
from tests.rules import position

GAME = HexGame.from_moves([(0, 0), (1, 1), (-1, 2), (2, -1), (0, 3)])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    for number in (9, 10):
        torch.manual_seed(number)
        checkpoint_path(folder, number).parent.mkdir(exist_ok=True)
        save_checkpoint(checkpoint_path(folder, number), create_network("hex-line"))
    return folder


def test_the_repr_counts_parameters():
    assert repr(Bot(create_network("fast"))) == "Bot(mcts, sims=200, 655,740 params)"


@pytest.mark.parametrize("name", ["hex-line", "fast"])
def test_a_saved_bot_plays_the_same(name, tmp_path):
    bot = Bot(create_network(name), sims=16)
    bot.save(tmp_path / "bot.safetensors")
    policy = bot.policy(GAME)
    assert Bot.load(tmp_path / "bot.safetensors", sims=16).policy(GAME) == pytest.approx(policy)
    assert sum(policy.values()) == pytest.approx(1) and set(policy) <= set(GAME.legal_moves())


def test_every_way_to_name_a_run_gives_its_newest_checkpoint(run):
    newest, older = (Bot.load(checkpoint_path(run, n)).policy(GAME) for n in (10, 9))
    bots = [Orca.load(run), Bot.orca(run), *map(make_policy, [run, str(run), f"orca:model={run}"])]
    assert [bot.policy(GAME) for bot in bots] == [newest] * 5 and newest != older
    assert "sims=7" in repr(make_policy(f"{run}:sims=7"))


def test_weights_that_are_not_finite_are_refused():
    net = create_network("hex-line")
    torch.nn.init.constant_(net.trunk.bias, float("nan"))
    with pytest.raises(ValueError, match="finite"):
        Bot(net)


def test_hex_line_plays_without_torch(run):
    code = (
        f"import sys, hexenv; hexenv.make_policy({str(run)!r}).best_move(hexenv.HexGame.triangle())"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", f"{code}; print('torch' in sys.modules)"])
        == b"False\n"
    )


def test_a_run_is_an_opponent_in_the_vector_env(run):
    env = gym.make_vec("HexConnect6-v0", 2, opponent=f"{run}:sims=8", seat=0)
    env.reset(seed=0)
    env.step([180, 180])
    assert env.get_game(1).total_stones == 3


def test_alphabeta_really_switches(run):
    bot = Orca.load(run, search="alphabeta", depth=2, seed=0)
    assert bot.best_move(GAME) == Bot.alphabeta(2, seed=0).best_move(GAME)
    assert repr(bot) == "Bot(alphabeta:depth=2)"


@pytest.mark.parametrize("search", ["mcts", "alphabeta"])
def test_values_are_for_the_mover(search):
    bot, game = Bot(search=search, depth=2), position("O O O O O", to_move="O", stones_left=1)
    assert bot.evaluate(game) == 1
    game.place(5, 0)
    assert bot.evaluate(game) == -1


def test_temperature_varies_the_move_by_the_seed():
    def moves(temperature):
        return [Bot(sims=30, temperature=temperature, seed=s).best_move(GAME) for s in range(8)]

    assert len(set(moves(0))) == 1 < len(set(moves(2))) and moves(2) == moves(2)


def test_search_beats_the_heuristic_without_a_network():
    result = Arena(Bot(sims=200), "heuristic", 10, seed=0, max_stones=200).play(verbose=False)
    assert result.score >= 0.7 and result.forfeits == [0, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Bot(net=3), "net must be"),
        (lambda: Bot(search="minimax"), "search must be"),
        (lambda: Bot(sims=0), "sims"),
        (lambda: Bot(time=0), "time"),
        (lambda: Bot(search="alphabeta", temperature=1), "temperature"),
        (lambda: Bot.random().evaluate(GAME), "no value"),
        (lambda: Bot().save("unused"), "no network"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
