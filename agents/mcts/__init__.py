"""One compiled Monte Carlo tree search, for every kind of network.

settings     the options
tree         the arrays that hold a tree, its transposition table, and keeping a subtree
selection    which child a simulation visits, by PUCT or Gumbel; and which is played
moves        the list of an evaluator's moves
tactics      what the rules and the solver prove, and the defences
root         a win without a search; the heuristic, distant cells and noise
expansion    a node's children, and widening
simulation   down to a leaf and back up, and the check of the chosen turn
networks     the compiled networks behind one function
evaluators   the interface to whatever judges leaves
result       what a search found
kernels      simulations with the network inside, or in batches of leaves
budget       when a search ends
storage      a tree's arrays from Python
analysis     a result in full, with each move's line
searcher     the search from Python: its slices, batches and threads
mistakes     those of the weaker levels
bulk         batched search, for an environment's games
player       the search as a policy, and its clock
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
