"""What `hexenv dataset` does: a bot plays itself, and its games become arrays to learn from.

Each module imports only from those above it:

    games    how the games are played, so that they vary and are decided
    journal  the file that keeps the games until the dataset is written
    rows     a game's arrays, with the search's policy, and what they leave out
    npz      a dataset as one `.npz` file
    minari   a dataset as Minari's episodes
    job      all of it in order, from the checks to the written dataset
"""
