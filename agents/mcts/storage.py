"""A tree's arrays from Python: making them, growing them, and opening a search on them."""

import numpy as np

from agents.mcts import kernels
from agents.mcts.budget import Budget
from agents.mcts.settings import SearchSettings
from agents.mcts.tree import MOST_CHILDREN, NODE, TABLE_SLOTS, TREE, WORK, Nodes, Trees, Works
from hexenv import HexGame
from hexenv.engine.state import DEFAULT_RADIUS, STONE_LIMIT, Board, capacity_of, copy_of, new_boards
from hexenv.search.solver import Solvers
from hexenv.search.workspace import SEARCH_STONES

MOST_NODES = 1 << 24  # 800 MB. A search that fills them ends early.
NODES_PER_SIMULATION = 16  # It is seldom more.
_SPARE_STONES = 64
_FIRST_NODES = 1 << 13
_KEPT_PER_SECOND = 5e6  # nodes, in a timed search. To copy so many takes a third of its time.
_SLOTS_PER_SIMULATION = 8  # of the transposition table, which also holds the kept subtree


def new_state(settings: SearchSettings) -> Trees:
    """One `TREE`."""
    state = np.zeros(1, TREE)
    state["c_puct"], state["gumbel"] = settings.c_puct, settings.gumbel
    state["flattens_root"], state["retries"] = settings.flatten_root, settings.retry_proofs
    state["noise_share"] = 0 if settings.gumbel else settings.dirichlet_epsilon
    state["adjacent_share"], state["far_share"] = (settings.blend_adjacent, settings.blend_distant)
    state["leaf_nodes"], state["root_turns"] = settings.solver_nodes, settings.root_solver_turns
    state["root_nodes"] = settings.root_solver_nodes if settings.solver_nodes else 0
    state["nearest"], state["farthest"] = settings.distant_range
    state["temperature"] = settings.temperature
    return state


def table_mask(simulations: int) -> int:
    return min(1 << (simulations * _SLOTS_PER_SIMULATION).bit_length(), TABLE_SLOTS) - 1


def _new_board(stones: int) -> Board:
    return new_boards(1, stones, STONE_LIMIT, DEFAULT_RADIUS)[0]


def _layout(node: np.dtype) -> str:
    return " ".join(node[name].str for name in node.names or ())


class Tree:
    """One game's `TREE` and nodes, and for each thread its `WORK` and a copy of the board."""

    def __init__(self, settings: SearchSettings) -> None:
        self.state = new_state(settings)
        self.nodes, self._spare = (np.empty(_FIRST_NODES, NODE) for _ in range(2))
        self._settings, self._works = settings, [np.zeros(1, WORK) for _ in range(settings.threads)]
        self._boards = [_new_board(0)]

    def arrays(self, thread: int = 0) -> tuple[Board, Trees, Nodes, Works]:
        """The first arguments of the kernels."""
        return self._boards[thread], self.state, self.nodes, self._works[thread]

    def open(
        self, game: HexGame, budget: Budget, solver: Solvers, random: np.random.Generator
    ) -> None:
        self._set_out(budget, random)
        # Rows cost nothing until they are used, and to grow later would take time, or stop threads.
        rows = MOST_NODES if self._settings.threads > 1 else budget.expected * NODES_PER_SIMULATION
        if len(self._spare) < (rows := min(max(rows, len(self.nodes)), MOST_NODES)):
            self._spare = np.empty(rows, NODE)
        if capacity_of(self._boards[0]) < (stones := game.total_stones + SEARCH_STONES):
            self._boards[0] = _new_board(stones + _SPARE_STONES)
        self.nodes, self._spare = self._spare, self.nodes
        most = int(min(max(budget.seconds * _KEPT_PER_SECOND, _FIRST_NODES), MOST_NODES))
        used = kernels.open_search(
            game._board, self._boards[0], self.state, self._spare, self.nodes, solver, most
        )
        self._boards[1:] = [copy_of(self._boards[0]) for _ in self._works[1:]]
        if used > MOST_NODES // 2 or not self.make_room(used, 1):  # It leaves too little room.
            self.forget()
            self.open(game, budget, solver, random)

    def forget(self) -> None:
        self.state["used"] = 0

    def to_plain(self) -> tuple[str, int, int, bytes]:
        """What the next search can reuse, and the layout that it is in."""
        state = self.state[0]
        nodes = self.nodes[: state["used"].item()].tobytes()
        return _layout(self.nodes.dtype), int(state["root_stones"]), int(state["root_key"]), nodes

    def load_plain(self, layout: str, root_stones: int, root_key: int, nodes: bytes) -> None:
        """Nodes of another layout are dropped: a search can do without them."""
        used, state = len(nodes) // NODE.itemsize, self.state[0]
        if layout == _layout(NODE) and self.make_room(used, 0):
            self.nodes.view(np.uint8)[: len(nodes)] = np.frombuffer(nodes, np.uint8)
            state["used"], state["root_stones"], state["root_key"] = used, root_stones, root_key

    def make_room(self, used: int, leaves: int) -> bool:
        """Whether so many more leaves fit, after growing if need be."""
        needed = used + leaves * MOST_CHILDREN
        if len(self.nodes) < needed <= MOST_NODES:
            grown = np.empty(min(max(2 * len(self.nodes), needed), MOST_NODES), NODE)
            grown.view(np.uint8)[: self.nodes.nbytes] = self.nodes.view(np.uint8)
            self.nodes = grown
        if self.state["is_shared"][0]:
            needed += kernels.SHARED_SPARE_ROWS
        return needed <= len(self.nodes)

    def _set_out(self, budget: Budget, random: np.random.Generator) -> None:
        state, settings = self.state[0], self._settings
        state["budget"], state["seed"] = budget.simulations, random.bit_generator.random_raw() >> 2
        state["leaf_nodes"], state["root_nodes"] = budget.solver_nodes(settings)
        state["table_mask"] = table_mask(budget.expected)
        state["adds_distant"] = random.random() < settings.distant_prob
        if settings.dirichlet_epsilon and not settings.gumbel:
            state["noise"] = random.standard_gamma(settings.dirichlet_alpha, MOST_CHILDREN)
