"""A checker of whole proofs by the plain rules, which shares no code with the solver."""

from collections import Counter
from itertools import combinations

from tests.rules import Rules

NO_LIMIT = 10_000
seen = Counter()


def assert_wins(rules, proof, turns, limit=NO_LIMIT):
    """The mover has six within `turns` against every defence, before `limit` stones.

    A proof is the attacker's turn, and a dict with the proof after each pair of blocking cells.
    """
    room = limit - len(rules.stones)
    if rules.gaps(rules.mover, 6 - min(rules.left, room)):
        assert turns >= 1
        return
    turn, replies = proof
    assert len(turn) == rules.left and turns >= 2
    seen["counter-threats"] += bool(rules.gaps(1 - rules.mover))
    attacker = rules.mover
    for cell in turn:
        assert rules.is_legal(cell)
        rules = rules.after(cell)
    assert not rules.winning_cells(), "the defender wins first"
    threats = rules.gaps(attacker, 6 - min(room - len(turn) - 2, 2))
    assert threats, "nothing is threatened"
    # Any other reply leaves a threat standing.
    cells = set().union(*threats)
    assert not set.intersection(*threats), "the defender has a stone to spare"
    for block in map(frozenset, combinations(cells, 2)):
        if all(threat & block for threat in threats):
            assert_wins(rules.after(*block), replies[block], turns - 1, limit)


def legal_turns(rules, cells):
    """Every turn on these cells, in one of its legal orders."""
    for turn in combinations(sorted(cells), rules.left):
        for first, *rest in dict.fromkeys((turn, turn[::-1])):
            if rules.is_legal(first) and all(map(rules.after(first).is_legal, rest)):
                yield first, *rest
                break


def set_up(rules, extra):
    """`rules` with more stones of the player who is not to move."""
    stones = rules.stones | dict.fromkeys(extra, 1 - rules.mover)
    return Rules(stones, rules.mover, rules.left, rules.radius, rules.board_radius)
