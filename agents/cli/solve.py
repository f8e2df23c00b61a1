"""`hexenv solve`: the forced win in a position."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from typing import Annotated

import typer

from agents.cli import files
from agents.cli.terminal import (
    MARKS,
    AsJson,
    counted,
    print_board,
    print_json,
    whole_number,
    written,
)
from hexenv import HexGame
from hexenv.checks import Cell
from hexenv.game import scene_of

_DEFAULT_TURNS = 20
_DEFAULT_NODES = 10**9
_DEFAULT_SECONDS = 10.0


def solve(
    file: files.GameFile,
    game: files.GameNumber = None,
    stone: files.StoneNumber = None,
    max_turns: Annotated[int, whole_number("The longest win to look for.")] = _DEFAULT_TURNS,
    max_nodes: Annotated[int, whole_number("Give up after this many positions.")] = _DEFAULT_NODES,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="Give up after this long.")
    ] = _DEFAULT_SECONDS,
    winners: files.Winners = None,
    as_json: AsJson = False,
) -> None:
    """Look for a forced win for the player to move, and print its line."""
    position = files.position_in(files.read_record(file, game, winners), stone)
    if position.is_over:
        raise ValueError("the game is over: choose an earlier position, as with --stone -6")
    solution = position.solve(max_turns=max_turns, max_nodes=max_nodes, time_limit=time_limit)
    if as_json:
        print_json({"player": position.current_player} | asdict(solution))
        return
    print_board(scene_of(position))
    mover, effort = MARKS[position.current_player], counted(solution.nodes, "node")
    if solution.turns is not None:
        print(f"\n{mover} wins in {counted(solution.turns, 'turn')} ({effort}):")
        print(*line_by_turns(position, solution.line), sep="\n")
    elif solution.out_of_budget:
        print(f"\nUnknown: gave up after {effort}. Raise --time-limit or --max-nodes.")
    else:
        print(f"\n{mover} has no win by threats within {counted(max_turns, 'turn')} ({effort}).")


def line_by_turns(position: HexGame, line: list[Cell]) -> Iterator[str]:
    end = position.clone()
    for cell in line:
        end.place(*cell)
    for player, cells in groupby(line, key=end.stones.__getitem__):
        yield f"  {MARKS[player]}  {written(cells)}"
