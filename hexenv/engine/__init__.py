"""The compiled game. Internal: nothing here checks its arguments; `HexGame` does.

Each module builds on those before it:

    jit        what marks, compiles and caches compiled code
    bits       bit counting and pseudo-random numbers
    cells      a cell as one integer
    patterns   what an 11-cell line says about the six windows through its middle
    state      the array that holds a game
    lines      the stones of every line, as bits
    board      place, undo, and growing a board
    reach      which cells are legal, and which are near the stones
    threats    wins and blocks
    scoring    how promising a cell looks
    listing    lists of cells, in order
    players    the random and heuristic players, and fair openings
    symmetry   the 12 symmetries
    view       where the view stands, and what it shows
    calls      the entry points that Python calls for one board
    batched    and for many
"""
