"""Time, game clocks and threads. The clock here counts simulations, so nothing is really timed."""

import pickle
import threading

import numpy as np
import pytest

from agents import Bot, Orca
from agents.loading import load_model, make_evaluator
from agents.mcts import Evaluator, Searcher, SearchSettings, kernels
from agents.mcts.budget import Budget
from agents.mcts.searcher import solver_for
from agents.mcts.tree import children_in
from hexenv import GameBatch, HexGame, make_policy
from hexenv.policies.protocol import turn_seconds
from tests.agents.mcts.test_defence import turn_of
from tests.agents.mcts.test_search import QUIET, indifferent
from tests.rules import position

SIMULATION = 1e-4  # seconds
GAME = HexGame.from_moves(QUIET)
ONE_BLOCK = position("O X X X X . X", ".", ". . O")
TWO_BLOCKS = position("O X X X X . X", ".", ".", ". . . . . . . . . O X X X X . X", to_move="O")


class Clock:
    def __init__(self):
        self.now, self.at = 0.0, {}

    def __call__(self):
        return self.now

    def of_turn(self, bot, game):
        began = self.now
        turn_of(bot, game)
        return self.now - began


@pytest.fixture
def clock(monkeypatch):
    def counting(kernel):
        def run(board, trees, *rest):
            before = trees["simulations"].item()
            answer = kernel(board, trees, *rest)
            clock.now += SIMULATION * (trees["simulations"].item() - before)
            for moment in [moment for moment in clock.at if moment <= clock.now]:
                clock.at.pop(moment)()
            return answer

        return run

    clock = Clock()
    for module in ("player", "searcher", "budget"):
        monkeypatch.setattr(f"agents.mcts.{module}.perf_counter", clock)
    for name in ("simulate_lines", "gather_leaves", "take_answers"):
        monkeypatch.setattr(kernels, name, counting(getattr(kernels, name)))
    return clock


class Offering(Evaluator):
    """The first free cells of a row of lone ones, with these logits."""

    def __init__(self, *logits):
        self.logits = logits

    def evaluate(self, leaves):
        row = [(6 * (k % 40), 6 * (k // 40)) for k in range(400)]
        cells = [
            [cell for cell in row if cell not in game.stones and game_reaches(game, cell)]
            for game in leaves
        ]
        cells = [(each + each)[: len(self.logits)] for each in cells]
        return cells, np.tile(self.logits, (len(leaves), 1)), np.zeros(len(leaves))


def game_reaches(game, cell):
    return (cell[0] - 6, cell[1]) in game.stones or (cell[0], cell[1] - 6) in game.stones


@pytest.mark.parametrize("net", [None, indifferent])
def test_a_turn_takes_its_time(clock, net):
    assert 0.09 <= clock.of_turn(Bot(net, time=0.1), GAME) <= 0.102


def test_a_time_that_is_set_replaces_the_simulations_until_it_is_unset(clock):
    bot = Bot(sims=10)
    bot.set_time(0.1)
    assert 0.09 <= clock.of_turn(bot, GAME) <= 0.102 and bot.best_moves_in_batch is None
    bot.set_time(None)
    assert clock.of_turn(bot, GAME) < 0.01 and bot.best_moves_in_batch


@pytest.mark.parametrize("tell", [lambda bot: bot.set_time(10), lambda bot: bot.set_clock(600, 5)])
def test_a_level_keeps_its_strength_whatever_time_it_has(clock, tell):
    free, told = (Orca.load(level=3, seed=0) for _ in range(2))
    tell(told)
    assert clock.of_turn(told, GAME) == pytest.approx(clock.of_turn(free, GAME), rel=0.3)


def test_on_a_clock_a_close_choice_takes_longer_than_a_clear_one(clock):
    def seconds(*logits):
        bot = Bot(Offering(*logits), solver_nodes=0)
        bot.set_clock(0.5, 0)
        return clock.of_turn(bot, HexGame.from_position({(0, 0): 0, (6, 0): 0, (12, 0): 1}, 1))

    assert seconds(0, -20, -20) < 0.7 * turn_seconds(0.5, 0) < 0.7 * seconds(0, 0, 0)


@pytest.mark.parametrize("stones_left", [1, 2])
def test_a_forced_turn_takes_no_time(clock, stones_left):
    game = TWO_BLOCKS if stones_left == 2 else HexGame.from_position(ONE_BLOCK.stones, 1, 1)
    bot = Bot()
    bot.set_clock(600, 5)
    assert clock.of_turn(bot, game) <= 20 * SIMULATION


@pytest.mark.parametrize("increment", [0, 0.01])
def test_a_bot_keeps_its_own_clock_and_never_runs_out(clock, increment):
    bot, left = Bot(), 1.0
    bot.set_clock(left, increment)
    for turn in range(60):
        left -= clock.of_turn(bot, HexGame.from_moves([(turn, 0)]))
        assert left > 0
        left += increment
    assert left < 0.3
    bot.reset()
    assert clock.of_turn(bot, GAME) == pytest.approx(400 * SIMULATION, rel=0.1)


def test_its_own_time_is_a_cap_on_a_clock(clock):
    bot = Bot(time=0.02)
    bot.set_clock(600, 5)
    assert clock.of_turn(bot, GAME) <= 0.021


@pytest.mark.parametrize("options", [{"time": 100}, {"sims": 10**6}])
def test_stop_ends_the_search_under_way_and_no_later_one(clock, options):
    bot = Bot(**options)
    bot.stop()
    clock.at[0.1] = bot.stop
    assert bot.best_move(GAME) in GAME.legal_moves() and 0.1 <= clock.now < 0.14


@pytest.mark.parametrize("net", [None, indifferent, "champion"])
def test_threads_share_one_tree(net, monkeypatch):
    def noting(kernel):
        return lambda *arguments: (threads.add(threading.get_ident()), kernel(*arguments))[1]

    threads, sims = set(), 600 if net is indifferent else 20_000
    for name in ("simulate_lines", "gather_leaves"):
        monkeypatch.setattr(kernels, name, noting(getattr(kernels, name)))
    evaluator = Orca.load()._policy.evaluator if net == "champion" else make_evaluator(net)
    searcher, game = Searcher(evaluator, SearchSettings(threads=3)), GAME.clone()
    for _ in range(3):
        (result,) = searcher.search([game], sims)
        tree = searcher._trees[id(game)]
        nodes = tree.nodes[: tree.state["used"].item()]
        visits = nodes["visits"][slice(*children_in(nodes[0]["link"].item()))].sum()
        assert sims <= result.simulations < 1.3 * sims and visits > 0.5 * sims
        assert not nodes["virtual_losses"].any() and (abs(nodes["value"]) <= 1).all()
        game.place(*result.best)
    assert len(threads) >= 3


def test_a_thread_that_is_told_of_the_end_is_back_at_the_root():
    """Another thread may end the search at any instant. Here one does so again and again."""
    searcher, ended = Searcher(make_evaluator(load_model("champion"))), threading.Event()
    searcher.search([GAME], 2_000)
    (tree,), model = searcher._trees.values(), searcher.model
    tree.make_room(tree.state["used"].item() + kernels.SHARED_SPARE_ROWS, 10_000)
    tree.state["is_shared"], tree.state["is_checking"] = True, False
    network = searcher._memories[0].network(tree.arrays()[0], model)
    solver, work = solver_for(Budget(2_000), searcher.settings), tree.arrays()[3][0]

    def end_and_go_on(budget=tree.state["budget"]):
        while not ended.is_set():
            for simulations in (0, 10**9) * 100:
                budget[0] = simulations

    (other := threading.Thread(target=end_and_go_on)).start()
    try:
        for _ in range(300):
            is_done, *_ = kernels.simulate_lines(*tree.arrays(), solver, *network, 1)
            assert not (is_done and work["depth"])
    finally:
        ended.set()
        other.join()


def test_an_error_in_one_thread_ends_them_all():
    def failing(observations):
        if threading.current_thread() is not threading.main_thread():
            raise RuntimeError("out of memory")
        return indifferent(observations)

    with pytest.raises(RuntimeError, match="out of memory"):
        Bot(failing, sims=10**6, threads=2).best_move(GAME)


def test_threads_are_an_option_wherever_a_bot_is_made():
    bots = Bot(threads=2), Orca.load(threads=2), make_policy("orca:threads=2")
    for bot in (*bots, pickle.loads(pickle.dumps(bots[1]))):
        assert "threads=2" in repr(bot) and bot.analyze(GAME).moves[0].visits > 0


def test_past_a_thousand_stones_every_network_offers_free_cells():
    cells = [(7 * (n % 40), 7 * (n // 40)) for n in range(1_200)]
    stones = {cell: n % 2 for n, cell in enumerate(cells)}
    stones |= {(q + 1, r): 1 - stones[q, r] for q, r in cells[:100]}  # beside those left out
    game = HexGame.from_position(stones, to_move=0)
    for model in ("champion", "champion-1"):
        offered, logits, _ = Orca.load(model)._policy.evaluator.evaluate(GameBatch([game]))
        offered = set(map(tuple, offered[logits > -np.inf].tolist()))
        assert len(offered) > 500 and not offered & stones.keys()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Bot(threads=0), "threads must be from 1 to 64"),
        (lambda: make_policy("orca:threads=1.5"), "threads"),
        (lambda: Bot(search="alphabeta", threads=2), "threads are options of search='mcts'"),
        (lambda: Bot(depth=-1), "depth must be from 1"),
        (lambda: Bot(search="alphabeta", depth=-1, time=1), "depth must be from 1"),
        (lambda: Bot().set_clock(0, 1), "the clock has run out"),
        (lambda: Bot.random().set_clock(-1, 0), "the clock has run out"),
        (lambda: Bot().set_clock(1, -1), "increment"),
        (lambda: Bot().set_time(0), "seconds"),
    ],
)
def test_a_bad_value_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("seconds", [float("nan"), "1", -1])
def test_a_searchers_bad_seconds_are_named(seconds):
    with pytest.raises((TypeError, ValueError), match="seconds must be"):
        Searcher(make_evaluator(load_model("champion"))).search([HexGame()], seconds=seconds)


def test_a_short_search_copies_only_the_top_of_a_large_tree():
    searcher, game = Searcher(make_evaluator(load_model("champion"))), HexGame.from_moves([(0, 0)])
    best = searcher.search([game], 8_000)[0].best
    (tree,) = searcher._trees.values()
    large = tree.state["used"].item()
    assert searcher.search([game], seconds=0)[0].best == best
    assert tree.state["used"].item() < large / 4
    assert searcher.search([game], 2_000)[0].best in game.legal_moves()
