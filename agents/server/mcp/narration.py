"""A table in words, for a reader who has no picture."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from agents.server.api.messages import Game, PublicSeat
from hexenv import HexGame, render
from hexenv.checks import Cell
from hexenv.game import scene_of

MARKS = "XO"


def position(state: Game) -> str:
    game = HexGame.from_moves(state.moves)
    stones = game.stones
    lines = [f"{mark} is {_occupant(seat)}." for mark, seat in zip(MARKS, state.seats, strict=True)]
    lines += [_status(state), *_clock(state), *_offers(state)]
    lines.append(render.to_text(replace(scene_of(game), caption="")))
    for player, mark in enumerate(MARKS):
        lines.append(f"{mark} has: {_cells(c for c, owner in stones.items() if owner == player)}")
    if not state.is_over:
        for mark, threats in zip(MARKS, state.threats, strict=True):
            lines.append(f"Threats of {mark}: {_threats(threats, stones)}")
    return "\n".join(lines)


def _occupant(seat: PublicSeat) -> str:
    if seat.bot:
        return f"the bot {seat.bot}"
    if seat.open:
        return "an open seat"
    return (
        f"a player named {json.dumps(seat.name, ensure_ascii=False)}" if seat.name else "a player"
    )


def _status(state: Game) -> str:
    if state.winner is not None:
        return f"{MARKS[state.winner]} won by {state.ending}."
    if state.ending == "stone-limit":
        return f"Drawn at the limit of {state.max_stones:,} stones."
    if state.is_over:
        return "Drawn by agreement." if state.ending == "agreement" else "Aborted, with no winner."
    turn = f"{MARKS[state.current_player]} to place {state.stones_left}."
    return f"{turn} {state.error}." if state.error else turn


def _clock(state: Game) -> Iterator[str]:
    if (clock := state.clock) and not state.is_over:
        x, o = map(int, clock.remaining)
        gain = f"Each turn adds {clock.increment} s"
        rule = f"Each turn has {clock.seconds} s" if clock.per_turn else gain
        yield f"Time left: X {x} s, O {o} s. {rule}, and whoever runs out loses."


def _offers(state: Game) -> Iterator[str]:
    for seat, what in ((state.draw_offer, "a draw"), (state.rematch_offer, "a rematch")):
        if seat is not None:
            yield f"{MARKS[seat]} offers {what}."
    if state.rematch:
        yield f"The rematch is game {state.rematch}, with the seats exchanged and the same tokens."


def _threats(threats: list[list[Cell]], stones: Mapping[Cell, int]) -> str:
    gaps = dict.fromkeys(_cells(cell for cell in each if cell not in stones) for each in threats)
    return "; ".join(f"wins by filling {cells}" for cells in gaps) or "none"


def _cells(cells: Iterable[Cell]) -> str:
    return " ".join(f"({q}, {r})" for q, r in cells) or "none"
