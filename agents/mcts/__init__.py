"""One compiled Monte Carlo tree search, for every kind of network.

settings     the options
tree         the arrays that hold a tree, and keeping a subtree
selection    which child a simulation visits: PUCT, or Gumbel at the root
expansion    a leaf's children
root         the solver, the heuristic, distant cells and noise at the root
simulation   down to a leaf, its tactics, and back up
members      several `hex-line` networks as one
kernels      simulations with `hex-line` inside, and in batches for other networks
evaluators   what stands between a network and those kernels
storage      a tree's arrays from Python
result       what a search found
searcher     the search from Python: its budgets, and its batches
choice       from a search to a move
bulk         the moves of an environment's games, in one call
player       the search as a policy
"""

from agents.mcts.evaluators import Evaluator, make_evaluator
from agents.mcts.result import SearchResult
from agents.mcts.searcher import Searcher
from agents.mcts.settings import SearchSettings
from hexenv.engine.jit.cache import notices

__all__ = ["Evaluator", "SearchResult", "SearchSettings", "Searcher", "make_evaluator"]

COMPILING = "hexenv is compiling its tree search. That takes about ten seconds, this time only."
notices[__name__] = COMPILING
