"""The compiled searches. Internal: users call `HexGame.solve` and `HexGame.search`.

    workspace    the private copy of a board that a search runs on
    turns        a stack of whole turns, and a set of cells
    forcing      the turns that force the opponent's whole reply, and those replies
    proof        the solver's kernel
    solver       the solver from Python: deepening, budgets and the winning line
    defence      the turn that best resists a forced win
    evaluation   the worth of a quiet position
    candidates   the turns that alpha-beta tries
    negamax      alpha-beta's kernel
    alphabeta    alpha-beta from Python: deepening and the clock

Kernels see neither the clock nor Ctrl-C, and cached kernels must not recurse. So both searches
keep an explicit stack, stop after a slice of nodes, and go on from there when called again.
"""
