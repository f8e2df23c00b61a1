"""The turns that hold against the opponent's forcing wins.

A turn can only hold if it has a stone in the zone of the opponent's win after a pass. Each such
stone is tried alone. If a win remains, the second stone must lie in the zone of that win, and in
the zone of each win that refutes another turn with the same first stone. The rest are searched.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hexenv.checks import Cell
from hexenv.engine.calls import status, try_place, try_undo
from hexenv.engine.cells import steps_within, unpack
from hexenv.engine.state import NOBODY, Board
from hexenv.search.best_first import NO_WIN, UNSETTLED
from hexenv.search.finder import Finder
from hexenv.search.solver import Turn, play

# A turn that needs more nodes waits for the next round, so that it does not hold up the others.
FIRST_ROUND_NODES, ROUND_GROWTH = 1_000, 8
_ANY_REACH = (1 << 32) - 1


@dataclass(frozen=True)
class Defences:
    """What `HexGame.defences` found.

    Attributes:
        threatened: Whether the opponent has a proven forcing win, if the mover passes.
        lost: Whether every legal turn is proven to leave the opponent one.
        turns: If so, the opponent's turns that it takes against the best defence; else `None`.
        single_cells: With two stones left, the cells that hold whatever the other stone does.
        other_turns: The turns that hold without such a cell, each in a legal order.
        nodes: The positions searched.
        out_of_budget: Whether a threat, more turns that hold, or a quicker loss may remain.
    """

    threatened: bool = False
    lost: bool = False
    turns: int | None = None
    single_cells: list[Cell] = field(default_factory=list)
    other_turns: list[tuple[Cell, ...]] = field(default_factory=list)
    nodes: int = 0
    out_of_budget: bool = False
    _legal_after: Callable[[Cell], list[Cell]] | None = field(
        default=None, repr=False, compare=False
    )

    @cached_property
    def holding(self) -> list[tuple[Cell, ...]]:
        """Each whole turn that leaves the opponent no forcing win, once. Empty without a threat.

        These are `other_turns`, and then each of `single_cells` with every legal second stone.
        """
        turns, done = list(self.other_turns), set()
        for first in self.single_cells:
            done.add(first)
            seconds = self._legal_after(first) if self._legal_after else []
            turns += [(first, second) for second in seconds if second not in done]
        return turns

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain data, fit for JSON."""
        return {name: getattr(self, name) for name in self.__annotations__ if name[0] != "_"}


class _Defender:
    """Judges the mover's turns against wins within `max_turns`.

    Attributes:
        threatened: As in `Defences`.
        longest: The most turns of any win that was found.
        is_complete: Whether no turn was left unsettled, once `holding` has ended.
    """

    def __init__(self, finder: Finder, max_turns: int) -> None:
        self._finder, self._max_turns = finder, max_turns
        self._reach, self._stones_left = int(finder.board["radius"][0]), status(finder.board)[2]
        self._needed: dict[Turn, set[int]] = {}  # the cells that may yet complete a part of a turn
        self._seen: set[frozenset[int]] = set()
        self._enough: set[int] = set()
        self._waiting: deque[tuple[Turn, int]] = deque([((), FIRST_ROUND_NODES)])
        self.threatened, self.longest, self.is_complete = False, 0, True

    def holding(self) -> Iterator[Turn]:
        """The legal turns that hold, and the first stones that are enough."""
        while self._waiting and self._finder.check_budget():
            turn, nodes = self._waiting.popleft()
            if not self._is_settled(turn) and self._holds(turn, nodes) and turn:
                if len(turn) == 1:
                    self._enough.add(turn[0])
                yield from self._legal_forms(turn)
        self.is_complete &= all(self._is_settled(turn) for turn, _ in self._waiting)

    def _is_settled(self, turn: Turn) -> bool:
        if len(turn) < self._stones_left:
            return False
        return not self._enough.isdisjoint(turn) or any(
            rest in self._needed and cell not in self._needed[rest] for cell, rest in _splits(turn)
        )

    def _holds(self, turn: Turn, nodes: int) -> bool:
        board = self._finder.board
        board["radius"][0] = _ANY_REACH  # The other stone may bring a cell within reach.
        play(board, turn)
        board["radius"][0] = self._reach
        holds = status(board)[3] != NOBODY or self._leaves_no_win(turn, nodes)
        for _ in turn:
            try_undo(board)
        return holds

    def _leaves_no_win(self, turn: Turn, nodes: int) -> bool:
        stones_left = self._stones_left - len(turn)
        with self._finder.passing() if stones_left else nullcontext():
            result = self._finder.find(self._max_turns, nodes)
            if result < 0:
                self.threatened, self.longest = True, max(self.longest, self._finder.turns(result))
                self._learn(turn, self._finder.zone(max(stones_left, 1)))
        if result == UNSETTLED:
            self._waiting.append((turn, nodes * ROUND_GROWTH))
        elif 0 < result < NO_WIN:
            self.is_complete = False
        return result == NO_WIN

    def _learn(self, turn: Turn, zone: list[int] | None) -> None:
        """Take in the zone of a win after `turn`. If that is not whole, go on with those cells."""
        is_whole = len(turn) == self._stones_left
        if zone is None:
            self.is_complete &= is_whole
            return
        for rest in [rest for _, rest in _splits(turn)] if is_whole else [turn]:
            self._needed[rest] = self._needed.get(rest, set(zone)).intersection(zone)
        for longer in () if is_whole else ((*turn, cell) for cell in zone):
            if frozenset(longer) not in self._seen:
                self._seen.add(frozenset(longer))
                self._waiting.append((longer, FIRST_ROUND_NODES))

    def _legal_forms(self, turn: Turn) -> list[Turn]:
        """`turn` in a legal order. A first stone that is out of reach follows those that help."""
        for order in (turn, turn[::-1]):
            if self._is_legal(order):
                return [order]
        if len(turn) == self._stones_left:
            return []
        pairs = ((turn[0] + step, turn[0]) for step in steps_within(self._reach).tolist())
        return list(filter(self._is_legal, pairs))

    def _is_legal(self, turn: Turn) -> bool:
        placed = 0
        while placed < len(turn) and not try_place(self._finder.board, *unpack(turn[placed])):
            placed += 1
        for _ in range(placed):
            try_undo(self._finder.board)
        return placed == len(turn)


def find_defences(
    board: Board,
    max_turns: int,
    max_nodes: int,
    deadline: float,
    legal_after: Callable[[Cell], list[Cell]],
) -> Defences:
    """`legal_after` gives the legal cells after a first stone."""
    finder = Finder(board, max_nodes, deadline)
    defender = _Defender(finder, max_turns)
    found = sorted({tuple(map(unpack, turn)) for turn in defender.holding()})
    if defender.threatened and defender.is_complete and not found:
        turns, is_shortest = _shortest_loss(finder, defender.longest)
        return Defences(True, True, turns, nodes=finder.nodes, out_of_budget=not is_shortest)
    singles = [turn[0] for turn in found if len(turn) == 1 and _goes_on(finder.board, turn[0])]
    others = [turn for turn in found if set(turn).isdisjoint(singles)]
    return Defences(
        defender.threatened,
        False,
        None,
        singles,
        others,
        finder.nodes,
        not defender.is_complete,
        legal_after if singles else None,
    )


def _shortest_loss(finder: Finder, turns: int) -> tuple[int, bool]:
    """The fewest turns in which a loss in so many is proven, and whether fewer are ruled out."""
    while turns > 1:
        defender = _Defender(finder, turns - 1)
        if any(defender.holding()):
            break
        if not (defender.threatened and defender.is_complete):
            return turns, defender.is_complete
        turns = defender.longest
    return turns, True


def _goes_on(board: Board, cell: Cell) -> bool:
    """Whether the mover has a stone to place after one on `cell`."""
    try_place(board, *cell)
    _, _, stones_left, _, is_over = status(board)
    try_undo(board)
    return stones_left == 1 and not is_over


def _splits(turn: Turn) -> Iterator[tuple[int, Turn]]:
    """Each cell of a turn, with the rest of it."""
    return ((cell, turn[:index] + turn[index + 1 :]) for index, cell in enumerate(turn))
