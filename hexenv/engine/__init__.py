"""The compiled game. Internal: nothing here checks its arguments; `HexGame` does.

Each module builds on those before it:

    indexing   array indices that are never negative
    linking    helpers that are compiled as part of their callers
    jit        how functions are compiled and cached
    memory     working arrays on the stack, and prefetching
    bits       bit counting and pseudo-random numbers
    cells      a cell as one integer
    patterns   what an 11-cell line says about the six windows through its middle
    state      the array that holds a game
    lines      the stones of every line, as bits in a hash table
    board      place and undo
    reach      which cells are legal, and which are near the stones
    threats    wins and blocks
    scoring    how promising a cell looks
    players    the random and heuristic players, and fair openings
    symmetry   the 12 symmetries
    aim        where the view stands
    canvas     the view, kept between steps
    planes     what the view shows
    calls      the entry points that Python calls
"""
