"""Ray, for self-play and the arena. `connection` reaches a cluster, and `pool` runs work on it.

Only `address` can be imported without Ray.
"""
