"""One compiled Monte Carlo tree search, for every kind of network.

settings     the options
tree         the arrays that hold a tree, and keeping a subtree
selection    which child a simulation visits: PUCT, or Gumbel at the root
expansion    a leaf's children
root         the solver, the heuristic, distant cells and noise at the root
simulation   down to a leaf, its tactics, and back up
kernels      simulations with `hex-line` inside, and in batches for other networks
evaluators   what stands between a network and those kernels
searcher     the search from Python: budgets and results
player       the search as a policy
"""

from agents.mcts.evaluators import Evaluator, make_evaluator
from agents.mcts.searcher import Searcher, SearchResult
from agents.mcts.settings import SearchSettings

__all__ = ["Evaluator", "SearchResult", "SearchSettings", "Searcher", "make_evaluator"]
