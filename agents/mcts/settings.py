"""The options of a search."""

from dataclasses import dataclass

from hexenv import checks
from hexenv.engine.state import DEFAULT_RADIUS
from hexenv.search.proof import MOST_PROOF_TURNS

MOST_THREADS = 64
_MOST_NODES = 10_000_000  # A kernel cannot be interrupted, and this many take seconds.


@dataclass(frozen=True)
class SearchSettings:
    """
    Attributes:
        c_puct: How much the prior counts against the values found.
        solver_nodes: The solver's budget at each leaf. 0 turns every use of it off.
        root_solver_nodes: Its budget at the root, and in the check of the chosen turn. A search
            that is only timed sets its own.
        root_solver_turns: The longest win that it looks for there.
        retry_proofs: Give much visited nodes more of the solver, up to the root's budget.
        dirichlet_alpha: How even the root's noise is.
        dirichlet_epsilon: The noise's share of the root's prior.
        gumbel: Search the root by sequential halving with Gumbel noise, instead of PUCT.
        flatten_root: Flatten the root's prior, as those of the other nodes are.
        blend_adjacent: The heuristic's share of the root's prior, for cells beside a stone.
        blend_distant: The same for other cells.
        distant_prob: The chance that the root gets some extra, distant children.
        distant_range: Their least and greatest distance from the nearest stone.
        batch_size: Leaves in each call to an evaluator, across all games.
        temperature: Above 0, the best move is drawn by its visits to the power 1 / temperature.
        threads: How many share each search. With more than one, results do not repeat.
    """

    c_puct: float = 0.5
    solver_nodes: int = 48
    root_solver_nodes: int = 2_000
    root_solver_turns: int = 20
    retry_proofs: bool = True
    dirichlet_alpha: float = 0.3
    dirichlet_epsilon: float = 0.0
    gumbel: bool = False
    flatten_root: bool = True
    blend_adjacent: float = 0.0
    blend_distant: float = 0.0
    distant_prob: float = 0.0
    distant_range: tuple[int, int] = (2, 5)
    batch_size: int = 64
    temperature: float = 0.0
    threads: int = 1

    def __post_init__(self) -> None:
        checks.number("c_puct", self.c_puct, 0, 1_000)
        checks.integer("solver_nodes", self.solver_nodes, 0, _MOST_NODES)
        checks.integer("root_solver_nodes", self.root_solver_nodes, 0, _MOST_NODES)
        checks.integer("root_solver_turns", self.root_solver_turns, 1, MOST_PROOF_TURNS)
        checks.positive("dirichlet_alpha", self.dirichlet_alpha)
        for share in ("dirichlet_epsilon", "blend_adjacent", "blend_distant", "distant_prob"):
            checks.number(share, getattr(self, share), 0, 1)
        for flag in ("retry_proofs", "gumbel", "flatten_root"):
            checks.flag(flag, getattr(self, flag))
        nearest, farthest = checks.cell("distant_range", self.distant_range)
        checks.integer("the start of distant_range", nearest, 1, DEFAULT_RADIUS)
        checks.integer("the end of distant_range", farthest, nearest, DEFAULT_RADIUS)
        checks.integer("batch_size", self.batch_size, 1)
        checks.number("temperature", self.temperature, 0)
        checks.integer("threads", self.threads, 1, MOST_THREADS)
