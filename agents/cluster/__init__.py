"""Cores, signals and Ray, for self-play and the arena.

`connection` reaches a cluster, `pool` runs work on it, and `ray_internals` has all that they need
of Ray's private names. The other modules can be imported without Ray.
"""
