import gymnasium as gym
import pytest

import hexenv
from agents import Arena, rate, round_robin

BOT_FILE = """
import os

class Bot:
    def __init__(self, folder: str):
        self.folder, self.is_open = folder, True

    def best_move(self, game):
        assert self.is_open
        return game.candidate_moves()[0]

    def close(self):
        self.is_open = False
        with open(f"{self.folder}/closed", "a") as file:
            print(os.getpid(), file=file)
"""


class ByMove:
    closed = 0

    def best_move(self, game):
        assert not self.closed
        return game.candidate_moves()[0]

    def close(self):
        self.closed += 1


class ByCall:
    closed = 0
    __call__, close = ByMove.best_move, ByMove.close


@pytest.mark.parametrize("kind", [ByMove, ByCall])
@pytest.mark.parametrize(
    "use",
    [
        lambda bot: Arena(bot, bot, 2, max_stones=9).play(verbose=False),
        lambda bot: round_robin([bot, "random", "random"], 1, max_stones=9, verbose=False),
        lambda bot: rate(bot, games=2),
        lambda bot: hexenv.evaluate(bot, episodes=1, max_stones=9),
        lambda bot: hexenv.evaluate(bot, episodes=1, max_stones=9, opponent=bot),
    ],
)
def test_whatever_plays_a_policy_closes_it_once_at_the_end(kind, use):
    use(bot := kind())
    assert bot.closed == 1


def test_it_is_closed_after_ctrl_c():
    def impatient(game):
        raise KeyboardInterrupt

    assert Arena(bot := ByMove(), impatient, 2).play(verbose=False).interrupted
    assert bot.closed == 1


def test_an_error_in_close_loses_no_result_and_no_other_close():
    failing, other = ByMove(), ByMove()
    failing.close = lambda: 1 / 0
    with pytest.warns(UserWarning, match="ByMove failed to close: ZeroDivisionError"):
        assert Arena(failing, other, 2, max_stones=9).play(verbose=False).total_games == 2
    assert other.closed == 1


@pytest.mark.parametrize(("workers", "plays", "processes"), [(1, 2, 1), (2, 1, 2)])
def test_each_copy_of_a_spec_is_closed_and_not_played_again(tmp_path, workers, plays, processes):
    (tmp_path / "bot.py").write_text(BOT_FILE)
    arena = Arena(f"{tmp_path}/bot.py:Bot:folder={tmp_path}", "random", 1, workers=workers)
    for _ in range(plays):
        assert arena.play(verbose=False).forfeits == [0, 0]
    closers = (tmp_path / "closed").read_text().split()
    assert (len(closers), len(set(closers))) == (2, processes)


@pytest.mark.parametrize("make", [gym.make, lambda id_, **options: gym.make_vec(id_, 2, **options)])
def test_an_env_closes_the_opponents_that_it_is_done_with(make):
    playing, unplayed, kept = ByMove(), ByMove(), ByCall()
    env = make("HexConnect6-v0", opponent=playing).unwrapped
    env.reset(seed=0)
    env.set_opponent([unplayed, kept])
    env.set_opponent(kept)
    assert (playing.closed, unplayed.closed, kept.closed) == (0, 1, 0)
    env.close()
    env.close()
    assert (playing.closed, unplayed.closed, kept.closed) == (1, 1, 1)
