"""`hexenv compile`: fill the compile cache, by using each kernel once."""

import copy
import time
from enum import StrEnum
from importlib.util import find_spec
from typing import Annotated, Any

import gymnasium
import typer

import hexenv
from agents import Bot, Ensemble, create_network
from agents.analysis import Analyst
from agents.cli.terminal import note
from agents.mcts.player import uniform
from agents.nets.family import family_of
from hexenv import GameBatch, HexGame, checks, compiled
from hexenv.engine.jit import cache
from hexenv.engine.view.placement import DEFAULT_WIDTH
from hexenv.render import printable
from hexenv.view import DTYPES

_OPENING = [(0, 0), (1, 0), (0, 1)]
_FEW_NODES = 2  # so that a search is broken off
_MANY_STONES = 300  # more than a new board has room for


class Part(StrEnum):
    ENVS = "envs"
    GAME = "game"
    AGENTS = "agents"
    TRAINING = "training"


def compile(
    parts: Annotated[
        list[Part] | None,
        typer.Argument(metavar="PART", help="envs, game, agents or training. By default all."),
    ] = None,
) -> None:
    """Compile now what would be compiled on first use, for an image or a cluster."""
    has_torch = find_spec("torch") is not None
    for part in parts or [part for part in Part if has_torch or part != Part.TRAINING]:
        start = time.perf_counter()
        for use in (HexGame.triangle, _USES[part]):  # The first finds out soon if saving fails.
            use()
            if cache.unwritable:
                folders = " or ".join(map(str, sorted(cache.unwritable)))
                raise OSError(f"cannot write to {folders}: set NUMBA_CACHE_DIR to another folder")
        note(f"{part}: {time.perf_counter() - start:.1f} s")
    note("The compile cache is in:")
    for folder in sorted(cache.in_use):
        print(printable(str(folder)))


def _use_envs() -> None:
    for dtype in DTYPES:
        envs: Any = gymnasium.make_vec("HexConnect6-v0", dtype=dtype)
        envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
        gymnasium.make("HexConnect6-v0", dtype=dtype).reset(options={"game": HexGame.triangle()})
    gymnasium.make("HexConnect6-Puzzle-v0").reset()
    env: Any = gymnasium.make("HexConnect6-v0", opening_stones=_MANY_STONES, max_stones=None)
    env.reset(seed=0)
    env.game.clone()
    env.step(env.action_masks().argmax())
    copy.deepcopy(env)


def _use_game() -> None:
    game = HexGame.from_moves(_OPENING)
    game.scored_moves(), game.candidate_moves(), game.forcing_moves(), game.threats()
    game.has_winning_move(), game.would_win(1, 1), game.zhash
    game.search(2)
    game.clone().undo()
    HexGame.from_position(dict.fromkeys(_OPENING, 0), to_move=0).solve()
    HexGame.triangle().defences(), HexGame.triangle().defences(max_nodes=_FEW_NODES)
    batch = GameBatch([game]).take([0])
    for dtype in DTYPES:
        hexenv.observe(game, dtype=dtype)
        hexenv.to_arrays(game, dtype=dtype)
        batch.step(batch.observe(dtype)[1].argmax(axis=1), where=~batch.is_over)
    batch.undo()
    batch.reset()
    _use_compiled(game)


def _use_compiled(game: HexGame) -> None:
    board = compiled.board_of(game)
    for ask in (compiled.mover, compiled.stones_left, compiled.winner, compiled.is_over):
        ask(board)
    compiled.place(board, *compiled.random_move(board, 0))
    compiled.undo(board)
    compiled.is_legal(board, 0, 0)
    compiled.candidates(board)
    compiled.threats(board, 0)
    compiled.observe(board)


def _use_agents() -> None:
    game, pair = HexGame.from_moves(_OPENING), Ensemble.from_checkpoints(["champion-1"] * 2)
    lines = [Bot.orca(sims=2), Bot.orca("champion-1", sims=2), Bot(pair, sims=2)]
    Analyst(sims=2).defend(HexGame.triangle())
    for bot in (*lines, Bot.orca(level=1), Bot(uniform, sims=2), Bot.alphabeta(2)):
        bot.best_move(game)
        gymnasium.make("HexConnect6-v0", opponent=bot, seat=1).reset(seed=0)
    pair.evaluate(game), Bot.orca(sims=2).analyze(game)
    Bot(uniform, time=1)  # A timed bot loads all that any evaluator needs.


def _use_training() -> None:
    with checks.extra("train", "training"):
        import torch

    from agents.nets.winograd import FEWEST_FILTERS, WinogradConv
    from agents.train.learner import check_trainable

    for net in map(create_network, ("hex-line", "hex-line-2")):
        check_trainable(net)
        inputs = family_of(net).encode(GameBatch.from_moves([_OPENING])).inputs
        net(*map(torch.from_numpy, inputs))[0].sum().backward()
    conv = WinogradConv(torch.nn.Conv2d(FEWEST_FILTERS, FEWEST_FILTERS, 3))
    conv(torch.zeros(1, FEWEST_FILTERS, DEFAULT_WIDTH, DEFAULT_WIDTH))


_USES = {
    Part.ENVS: _use_envs,
    Part.GAME: _use_game,
    Part.AGENTS: _use_agents,
    Part.TRAINING: _use_training,
}
