"""The compiled searches. Internal: users call `HexGame.solve` and `HexGame.search`.

    workspace    the private copy of a board that a search runs on
    turns        a stack of whole turns, and a set of cells
    forcing      the turns that force the opponent's whole reply, and those replies
    proof        the kernel for the shortest win
    ordering     how unlikely a forcing turn is to win
    best_first   the kernel for any win, which keeps its proofs
    zones        the cells where the defender could break a proof
    tactics      any win, a threat and a zone, for a tree search
    solver       the solver's memory, and the shortest win from Python
    finder       any win from Python
    holding      the turns that hold against the opponent's wins
    defence      the turn that best resists a forced win
    evaluation   the worth of a quiet position
    candidates   the turns that alpha-beta tries
    negamax      alpha-beta's kernel
    alphabeta    alpha-beta from Python: deepening and the clock

Kernels see neither the clock nor Ctrl-C, and cached kernels must not recurse. So all searches
keep an explicit stack, stop after a slice of nodes, and go on from there when called again.
"""
