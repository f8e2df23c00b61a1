"""A tree's arrays from Python: making them, growing them, and opening a search on them."""

import math
import time

import numpy as np

from agents.mcts import kernels
from agents.mcts.settings import SearchSettings
from agents.mcts.tree import MOST_CHILDREN, NODE, TREE, Nodes, Trees
from hexenv import HexGame
from hexenv.engine.state import Board
from hexenv.search.solver import Solvers
from hexenv.search.workspace import working_copy

MOST_NODES = 1 << 23  # 320 MB. A search that fills them ends early.
_FIRST_NODES = 1 << 13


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
    return state


def _layout(node: np.dtype) -> str:
    return " ".join(node[name].str for name in node.names or ())


class Tree:
    """One game's `TREE` and nodes, and the working copy of its board."""

    board: Board

    def __init__(self, settings: SearchSettings) -> None:
        self.state = new_state(settings)
        self.nodes, self._spare = (np.empty(_FIRST_NODES, NODE) for _ in range(2))
        self._settings = settings

    @property
    def arrays(self) -> tuple[Board, Trees, Nodes]:
        """The first arguments of the kernels."""
        return self.board, self.state, self.nodes

    def open(
        self, game: HexGame, budget: int, solver: Solvers, random: np.random.Generator
    ) -> None:
        state, settings = self.state[0], self._settings
        state["budget"], state["seed"] = budget, random.bit_generator.random_raw() >> 1
        state["adds_distant"] = random.random() < settings.distant_prob
        if settings.gumbel:
            state["noise"] = random.gumbel(size=MOST_CHILDREN)
        elif settings.dirichlet_epsilon:
            state["noise"] = random.standard_gamma(settings.dirichlet_alpha, MOST_CHILDREN)
        if len(self._spare) < len(self.nodes):
            self._spare = np.empty(len(self.nodes), NODE)
        self.board = working_copy(game._board)
        self.nodes, self._spare = self._spare, self.nodes
        used = kernels.open_search(self.board, self.state, self._spare, self.nodes, solver)
        if used > MOST_NODES // 2 or not self.make_room(used, 1):  # It leaves too little room.
            state["used"] = 0
            self.open(game, budget, solver, random)

    def to_plain(self) -> tuple[str, int, int, bytes]:
        """What the next search can reuse, and the layout that it is in."""
        state = self.state[0]
        nodes = self.nodes[: state["used"]].tobytes()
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
            grown = np.empty(min(max(4 * len(self.nodes), needed), MOST_NODES), NODE)
            grown.view(np.uint8)[: self.nodes.nbytes] = self.nodes.view(np.uint8)
            self.nodes = grown
        return needed <= len(self.nodes)

    def is_out_of_time(self, deadline: float) -> bool:
        """Whether a timed search should end: at its deadline, or at once if it has no choice."""
        if deadline == math.inf or not self.state["is_prepared"][0]:
            return False
        return self.nodes["children"][0] == 1 or time.perf_counter() >= deadline
