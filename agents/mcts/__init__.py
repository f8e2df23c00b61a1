"""One compiled Monte Carlo tree search, for every kind of network.

settings     the options
tree         the arrays that hold a tree, its transposition table, and keeping a subtree
selection    which child a simulation visits: PUCT, or Gumbel at the root
expansion    a node's children; at the root, the solver, the heuristic, distant cells and noise
simulation   down to a leaf, its tactics, and back up
stack        several `hex-line` networks as one
evaluators   the interface to whatever judges leaves
kernels      simulations with the network inside, or in batches of leaves
storage      a tree's arrays from Python
result       what a search found
analysis     the same in full, with each move's line
searcher     the search from Python: its budgets, and its batches
choice       from a search to a move
bulk         batched search, for an environment's games
player       the search as a policy
"""

from agents.mcts.analysis import Analysis, MoveAnalysis
from agents.mcts.evaluators import Evaluator
from agents.mcts.result import SearchResult
from agents.mcts.searcher import Searcher
from agents.mcts.settings import SearchSettings
from hexenv.engine.jit.cache import notices

__all__ = ["Analysis", "Evaluator", "MoveAnalysis", "SearchResult", "SearchSettings", "Searcher"]

COMPILING = "hexenv is compiling its tree search. That takes about ten seconds, this time only."
notices[__name__] = COMPILING
