"""Puzzle sets: records that end in a forced win, with `turns` and `split` as metadata."""

import json
import lzma
import os
from functools import cache
from importlib import resources
from typing import Any

from hexenv import checks
from hexenv.checks import Cell
from hexenv.engine.state import DEFAULT_RADIUS
from hexenv.game import HexGame
from hexenv.records import Record, load_games

FEWEST_TURNS, MOST_TURNS = 2, 6
SPLITS = ("train", "test")

File = str | os.PathLike[str] | None


def load_puzzles(turns: int = 2, split: str = "train", file: File = None) -> list[HexGame]:
    """Positions where the mover forces a six in `turns` turns, the completing one included.

    Args:
        turns: From 2 to 6.
        split: `"train"` or `"test"`.
        file: One that `hexenv puzzles` wrote, in place of the shipped set. Each is proven again.
    """
    return [HexGame.from_moves(moves) for moves in puzzle_moves(turns, split, file)]


def puzzle_moves(turns: int, split: str, file: File) -> list[list[Cell]]:
    """The moves that lead to each of `load_puzzles`."""
    wanted = checked_turns(turns), checks.one_of("split", split, SPLITS)
    if file is None:
        return [each.moves for each in _shipped(wanted[0]) if each.metadata["split"] == split]
    puzzles = []
    for number, record in enumerate(load_games(file), 1):
        name = f"{os.fspath(file)}, game {number}"
        if _label(record, name) == wanted:
            _check_record(record, turns, name)
            puzzles.append(record.moves)
    if not puzzles:
        raise ValueError(f"{os.fspath(file)} has no puzzle of {turns} turns in the {split} split")
    return puzzles


def checked_turns(turns: Any) -> int:
    return checks.integer("turns", turns, FEWEST_TURNS, MOST_TURNS)


def check_puzzle(game: HexGame, turns: int, name: str) -> None:
    if not game.solve(max_turns=turns).win:
        raise ValueError(f"{name} is no puzzle: the solver finds no forced win in {turns} turns")


def has_usual_rules(record: Record) -> bool:
    """Whether its moves can be played from the empty board of `HexConnect6-v0`."""
    return record.setup is None and record.board_radius is None and record.radius <= DEFAULT_RADIUS


def _label(record: Record, name: str) -> tuple[int, str]:
    """Its turns and its split. A game without them is refused, so that none is lost unseen."""
    given = {key: record.metadata.get(key) for key in ("turns", "split")}
    turns, split = (str(value).strip().lower() for value in given.values())
    if turns not in map(str, range(FEWEST_TURNS, MOST_TURNS + 1)) or split not in SPLITS:
        raise ValueError(
            f"{name} needs metadata with turns from {FEWEST_TURNS} to {MOST_TURNS}, and a split "
            f"of {' or '.join(SPLITS)}, not {checks.quote(given)}"
        )
    return int(turns), split


def _check_record(record: Record, turns: int, name: str) -> None:
    if not has_usual_rules(record):
        raise ValueError(
            f"{name} has a set-up, a bounded board or a radius over {DEFAULT_RADIUS}. "
            'To play a set-up, use reset(options={"game": game})'
        )
    check_puzzle(HexGame.from_moves(record.moves), turns, name)


@cache
def _shipped(turns: int) -> list[Record]:
    """These need no replay, which would take most of the time: the tests prove each of them."""
    packed = resources.files("hexenv").joinpath("data", f"puzzles-{turns}.jsonl.xz").read_bytes()
    lines = map(json.loads, lzma.decompress(packed).splitlines())
    return [Record(line["moves"], metadata=line["metadata"]) for line in lines]
