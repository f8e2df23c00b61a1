"""The compiled game. Internal: nothing here checks its arguments; `HexGame` does.

Each module builds on those before it:

    compiler   Numba's compiler, cut down to what kernels need
    cache      compiled kernels, as files
    jit        the decorators that mark compiled code
    memory     aligned arrays, working arrays on the stack, and prefetching
    simd       32 bytes as one value
    atomics    integers that threads share
    bits       bit counting and pseudo-random numbers
    cells      a cell as one integer
    patterns   what an 11-cell line says about the six windows through its middle
    state      the array that holds a game
    lines      the stones of every line, as bits
    room       growing a board
    board      place and undo
    reach      which cells are legal, and which are near the stones
    threats    wins and blocks
    scoring    how promising a cell looks
    listing    lists of cells, in order
    players    the random and heuristic players, and fair openings
    symmetry   the 12 symmetries
    aim        where the view stands
    canvas     the view, kept between steps
    planes     what the view shows
    calls      the entry points that Python calls for one board
    batched    and for many
"""
