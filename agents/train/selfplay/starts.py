"""Where self-play games begin, against whom, and where they are cut off.

A network that sees only its own games learns those and not the game. So some begin from positions
that it would never reach: scattered stones, separate groups, or a jumble.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from agents.train.config import FEWEST_VARIED, MOST_OF_A_KIND, SHORTEST_LIMIT, TrainConfig
from agents.train.episode import COLONY, HEURISTIC, LEAGUE, SELF
from hexenv import HexGame, IllegalMoveError
from hexenv.checks import Cell
from hexenv.engine.cells import ORIGIN, steps_within, unpack
from hexenv.engine.state import DEFAULT_RADIUS

_OPENING_SPREAD = 3  # Steps from the first stone.
_COLONY_SPREAD = 2  # Steps from the colony's first stone.
_COLONY_STONES = (2, 4)
_COLONY_DISTANCE = 6  # At least: too far for any window to join it to the other stones.
_SHORT_PARTS = 8

_START_NODES = 32  # of the solver, to see that a start is not decided
_SIDES = 6
_NEW_GROUP = 0.3  # The chance that a stone founds one.


class Start(NamedTuple):
    """A new game. Against an outside opponent, `seat` is that opponent's."""

    game: HexGame
    opponent: str
    seat: int


def draw_start(config: TrainConfig, generator: np.random.Generator) -> Start:
    """A first stone and a few random ones near it, and who is to play on.

    The game has no stone limit: a search that saw one coming would value it as a draw.
    """
    first = _first_stone(config.board_radius, generator)
    game = HexGame.from_moves([first], board_radius=config.board_radius)
    stones = int(generator.integers(config.opening_stones + 1))
    for q, r in _shuffled_around(first, _OPENING_SPREAD, generator)[:stones]:
        game.place(q, r)
    if config.varied_prob and generator.random() < config.varied_prob:
        _vary(game, config.varied_stones, generator)
    if config.opponents and generator.random() < config.opponent_prob:
        opponent = LEAGUE
    elif generator.random() < config.heuristic_prob:
        opponent = HEURISTIC
    else:
        opponent = COLONY if generator.random() < config.colony_prob else SELF
    return Start(game, opponent, int(generator.integers(2)))


def _first_stone(board_radius: int | None, generator: np.random.Generator) -> Cell:
    """On a bounded board, any cell that has room for the whole opening around it."""
    if board_radius is None:
        return 0, 0
    cells = [(0, 0), *_shuffled_around((0, 0), board_radius - _OPENING_SPREAD, generator)]
    return cells[generator.integers(len(cells))]


def draw_length(config: TrainConfig, generator: np.random.Generator, start: int) -> int:
    """The stone at which a game is cut off. A varied start gets at least a short game."""
    short = max(config.max_stones // _SHORT_PARTS, SHORTEST_LIMIT)
    is_short = config.short_prob and generator.random() < config.short_prob
    least = start + short if start > 1 + config.opening_stones else 0
    return max(short if is_short else config.max_stones, least)


def colony_cells(game: HexGame, generator: np.random.Generator) -> list[Cell]:
    """A few empty cells close together, the first of them in reach but far from every stone.

    There are none if the board has no room.
    """
    stones = np.array(game.moves)
    cells = np.array(game.legal_moves())
    dq, dr = np.moveaxis(cells[:, None] - stones, -1, 0)
    distances = ((abs(dq) + abs(dr) + abs(dq + dr)) // 2).min(axis=1)
    far = cells[distances == generator.integers(_COLONY_DISTANCE, DEFAULT_RADIUS + 1)]
    if not len(far):
        return []
    q, r = generator.choice(far).tolist()
    count = generator.integers(*_COLONY_STONES, endpoint=True)
    around = _shuffled_around((q, r), _COLONY_SPREAD, generator)
    if game.board_radius:
        around = [(a, b) for a, b in around if max(abs(a), abs(b), abs(a + b)) <= game.board_radius]
    return [(q, r), *around[: count - 1]]


def _shuffled_around(centre: Cell, spread: int, generator: np.random.Generator) -> list[Cell]:
    dq, dr = unpack(ORIGIN + generator.permutation(steps_within(spread)))
    return list(zip((centre[0] + dq).tolist(), (centre[1] + dr).tolist(), strict=True))


# Varied starts. Each of these gives a cell for the next stone, which may be refused.

Generator = np.random.Generator


def _scattered(game: HexGame, generator: Generator) -> Cell:
    """Out from one of the newest stones, so that the board spreads and does not fill up."""
    moves = game.moves
    origin = moves[-1 - generator.integers(min(len(moves), DEFAULT_RADIUS))]
    return _at_distance(
        origin, int(generator.integers(_OPENING_SPREAD, DEFAULT_RADIUS + 1)), generator
    )


def _lone(game: HexGame, generator: Generator) -> Cell:
    """On from the newest stone, and never back, so that hundreds of them decide nothing."""
    steps = int(generator.integers(_OPENING_SPREAD, DEFAULT_RADIUS + 1))
    return _at_distance(game.moves[-1], steps, generator, _SIDES // 2)


def _grouped(game: HexGame, generator: Generator) -> Cell:
    if generator.random() < _NEW_GROUP:
        return _scattered(game, generator)
    own = [
        cell for cell, owner in game.stones.items() if owner == game.current_player
    ] or game.moves
    return _at_distance(own[generator.integers(len(own))], int(generator.integers(1, 4)), generator)


def _jumbled(game: HexGame, generator: Generator) -> Cell:
    moves = game.moves
    return _at_distance(
        moves[generator.integers(len(moves))], int(generator.integers(1, 3)), generator
    )


def _at_distance(centre: Cell, steps: int, generator: Generator, sides: int = _SIDES) -> Cell:
    q, r = steps, -int(generator.integers(steps))
    for _ in range(generator.integers(sides)):
        q, r = -r, q + r
    return centre[0] + q, centre[1] + r


def _vary(game: HexGame, most: int, generator: Generator) -> None:
    """Add stones of one kind. The last ones are taken back while the mover has a forced win.

    Only lone stones leave a large board undecided, so a large start begins with those.
    """
    kind = (_scattered, _grouped, _grouped, _jumbled)[generator.integers(4)]
    start = game.total_stones
    count = int(np.exp(generator.uniform(*np.log((FEWEST_VARIED, most)))))
    of_kind = count if count <= MOST_OF_A_KIND else int(generator.integers(MOST_OF_A_KIND))
    for next_cell in [_lone] * (count - of_kind) + [kind] * of_kind:
        with suppress(IllegalMoveError):
            game.place(*next_cell(game, generator))
    while game.total_stones > start and (game.is_over or game.solve(max_nodes=_START_NODES).win):
        game.undo()
