"""The rules in plain Python, sharing nothing with the engine; and ways to make test positions."""

import random
from collections import Counter
from functools import lru_cache
from itertools import chain, combinations

from hexenv import HexGame

AXES = ((1, 0), (0, 1), (1, -1))
LIMIT = 10**9


def distance(a, b):
    dq, dr = a[0] - b[0], a[1] - b[1]
    return max(abs(dq), abs(dr), abs(dq + dr))


def within_limit(cell):
    return max(map(abs, cell)) <= LIMIT


def around(cell, radius):
    span = range(-radius, radius + 1)
    return [(cell[0] + q, cell[1] + r) for q in span for r in span if abs(q + r) <= radius]


@lru_cache(maxsize=4096)
def windows_through(cell):
    return [
        tuple((cell[0] + dq * k, cell[1] + dr * k) for k in range(start, start + 6))
        for dq, dr in AXES
        for start in range(-5, 1)
    ]


class Rules:
    def __init__(self, stones=None, mover=0, left=1, radius=8, board_radius=None):
        self.stones, self.board_radius = dict(stones or {}), board_radius
        self.mover, self.left, self.radius, self.winner = mover, left, radius, None

    @classmethod
    def of(cls, game):
        rules = cls(game.stones, game.current_player, game.stones_left, game.to_dict()["radius"])
        rules.winner, rules.board_radius = game.winner, game.board_radius
        return rules

    def after(self, *cells):
        new = Rules(self.stones, self.mover, self.left, self.radius, self.board_radius)
        for cell in cells:
            new.stones[cell] = new.mover
            if new.fullest(cell, new.mover) == 6:
                new.winner = new.mover
            new.mover, new.left = (new.mover, 1) if new.left == 2 else (1 - new.mover, 2)
        return new

    def exists(self, cell):
        if self.board_radius:
            return distance(cell, (0, 0)) <= self.board_radius
        return within_limit(cell)

    def is_legal(self, cell):
        near = not self.stones or any(distance(cell, s) <= self.radius for s in self.stones)
        return self.winner is None and cell not in self.stones and self.exists(cell) and near

    def empty_within(self, radius):
        cells = {cell for stone in self.stones for cell in around(stone, radius)}
        return {cell for cell in cells - self.stones.keys() if self.exists(cell)}

    def count(self, window, player):
        """The stones of `player` in `window`; 0 if it is not open."""
        owners = [self.stones.get(cell) for cell in window]
        return 0 if 1 - player in owners else owners.count(player)

    def fullest(self, cell, player):
        return max(self.count(window, player) for window in windows_through(cell))

    def windows(self, player, least):
        own = (cell for cell, owner in self.stones.items() if owner == player)
        held = Counter(chain.from_iterable(map(windows_through, own)))
        full = (window for window, stones in held.items() if stones >= least)
        return {w for w in full if self.count(w, player) >= least and all(map(self.exists, w))}

    def gaps(self, player, least=4):
        return [set(window) - self.stones.keys() for window in self.windows(player, least)]

    def winning_cells(self):
        """The cells of every win that the mover can complete this turn."""
        return set().union(*self.gaps(self.mover, 6 - self.left))

    def smallest_blocks(self):
        """Every smallest way for the mover to stop all threats this turn."""
        threats = self.gaps(1 - self.mover)
        cells = set().union(*threats)
        for size in range(1, self.left + 1):
            blocks = [set(b) for b in combinations(cells, size) if all(t & set(b) for t in threats)]
            if blocks:
                return blocks
        return []


def position(*rows, to_move="X", stones_left=2, at=(0, 0)):
    """A set-up drawn as rows of `X`, `O` and `.`: q counts along a row, and r down the rows."""
    return HexGame.from_position(drawn(*rows, at=at), "XO".index(to_move), stones_left)


def drawn(*rows, at=(0, 0)):
    return {
        (at[0] + q, at[1] + r): "XO".index(mark)
        for r, row in enumerate(rows)
        for q, mark in enumerate(row.split())
        if mark != "."
    }


def wander(seed, stones, start=(0, 0), leaps=0.1, **options):
    """Yield one game after each of its random moves: lines, close play and leaps to far cells."""
    rng, game = random.Random(seed), HexGame.from_moves([start], **options)
    while game.total_stones < stones and not game.is_over:
        yield game
        rules = Rules.of(game)
        while not rules.is_legal(cell := _proposal(rng, game.moves, leaps, rules.radius)):
            pass
        game.place(*cell)
    yield game


def _proposal(rng, moves, leaps, radius):
    q, r = rng.choice(moves[-8:] if rng.random() < 0.8 else moves)
    if rng.random() < leaps:
        return rng.choice(around((q, r), radius))
    (dq, dr), steps = rng.choice(AXES), rng.choice((-2, -1, -1, 1, 1, 2))
    return q + dq * steps, r + dr * steps


def long_game(stones, stride=4):
    """Moves that march east and never make a threat."""
    return [(stride * n, n % 3) for n in range(stones)]
