"""`hexenv solve`: the forced win in a position, or else the defences to the opponent's."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import groupby
from typing import Annotated, Any

import typer

from agents.analysis.judge import DEFAULT_MAX_TURNS, best_win, listed_defences
from agents.cli import files
from agents.cli.terminal import (
    INTERRUPTED,
    MARKS,
    AsJson,
    Imports,
    counted,
    print_board,
    print_json,
    whole_number,
    written,
)
from hexenv import HexGame, Record
from hexenv.checks import Cell
from hexenv.game import scene_of
from hexenv.search.holding import Defences
from hexenv.search.solver import Solution

_DEFAULT_NODES = 10**9
_DEFAULT_SECONDS = 10.0
_MOST_SHOWN, _TURNS_PER_LINE = 60, 4
_RAISE_BUDGET = "Raise --time-limit or --max-nodes."


@dataclass(frozen=True)
class _Answer:
    player: int
    win: Solution
    defences: Defences

    def to_dict(self) -> dict[str, Any]:
        defences = None if self.win.win else self.defences.to_dict()
        return {"player": self.player} | asdict(self.win) | {"defences": defences}


def solve(
    file: files.GameFile,
    game: files.GameNumber = None,
    stone: files.StoneNumber = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every position or game of the file, a line for each.")
    ] = False,
    any_win: Annotated[
        bool, typer.Option("--any", help="Stop at the first win, though a shorter one may exist.")
    ] = False,
    max_turns: Annotated[int, whole_number("The longest win to look for.")] = DEFAULT_MAX_TURNS,
    max_nodes: Annotated[int, whole_number("Give up after this many positions.")] = _DEFAULT_NODES,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="Give up after this long.")
    ] = _DEFAULT_SECONDS,
    winners: files.Winners = None,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Look for a forced win for the player to move, or else for the defences to one."""
    budget = {"max_turns": max_turns, "max_nodes": max_nodes, "time_limit": time_limit}
    ask = partial(_answer, shortest=not any_win, budget=budget)
    ask(HexGame())  # A bad budget is named before the file is read.
    if every:
        if game is not None:
            raise ValueError("--all takes every game of the file, so leave out --game")
        _solve_all(files.read_games(file, winners), stone, ask, as_json)
        return
    position = files.position_in(files.read_record(file, game, winners), stone)
    if position.is_over:
        raise ValueError("the game is over: choose an earlier position, as with --stone -6")
    answer = ask(position)
    if as_json:
        print_json(answer.to_dict())
        return
    print_board(scene_of(position))
    print("", *_report(position, answer, max_turns), sep="\n")


def line_by_turns(position: HexGame, line: list[Cell]) -> Iterator[str]:
    end = position.clone()
    for cell in line:
        end.place(*cell)
    for player, cells in groupby(line, key=end.stones.__getitem__):
        yield f"  {MARKS[player]}  {written(cells)}"


def threat_report(player: int, defences: Defences) -> Iterator[str]:
    """That `player` is lost, or what holds; nothing if there is no threat."""
    mover, other = MARKS[player], MARKS[1 - player]
    if defences.turns:
        turns = counted(defences.turns, "turn") + (" or fewer" if defences.out_of_budget else "")
        yield f"{mover} is lost in {defences.turns}: after any turn, {other} wins in {turns}."
    elif turns_that_hold := listed_defences(defences):
        doubt = ", and others may" if defences.out_of_budget else ""
        yield f"{other} threatens a forced win. These turns hold{doubt}:"
        yield from defence_lines(turns_that_hold, has_two_stones=bool(defences.single_cells))
    elif defences.threatened:
        yield f"{other} threatens a forced win, and the search ended before it found a defence."


def defence_lines(turns: list[list[Cell]], has_two_stones: bool) -> Iterator[str]:
    """With `has_two_stones`, a turn of one cell is enough with any other."""
    shown = [
        written(turn) + (" and any" if has_two_stones and len(turn) == 1 else "")
        for turn in turns[:_MOST_SHOWN]
    ]
    width = max(map(len, shown))
    for start in range(0, len(shown), _TURNS_PER_LINE):
        row = shown[start : start + _TURNS_PER_LINE]
        yield "  " + "   ".join(f"{turn:{width}}" for turn in row).rstrip()
    if len(turns) > len(shown):
        yield f"  and {len(turns) - len(shown):,} more, which --json lists"


def _answer(position: HexGame, shortest: bool, budget: dict[str, Any]) -> _Answer:
    win = best_win(position, **budget) if shortest else position.solve(shortest=False, **budget)
    defences = Defences() if win.win else position.defences(**budget)
    return _Answer(position.current_player, win, defences)


def _report(position: HexGame, answer: _Answer, max_turns: int) -> Iterator[str]:
    win, defences = answer.win, answer.defences
    mover, effort = MARKS[answer.player], counted(win.nodes, "node")
    if win.turns is not None:
        yield f"{mover} wins in {counted(win.turns, 'turn')} ({effort}):"
        yield from line_by_turns(position, win.line)
    elif not win.out_of_budget:
        yield f"{mover} has no win by threats within {counted(max_turns, 'turn')} ({effort})."
    elif not defences.lost:
        yield f"Unknown: gave up after {effort}."
    yield from threat_report(answer.player, defences)
    if win.win and win.out_of_budget:
        yield f"A shorter win may exist. {_RAISE_BUDGET}"
    elif defences.out_of_budget and not defences.threatened:
        yield f"Whether {MARKS[1 - answer.player]} threatens to win is unknown. {_RAISE_BUDGET}"
    elif win.out_of_budget or defences.out_of_budget:
        yield _RAISE_BUDGET


def _solve_all(
    records: Iterator[Record], stone: int | None, ask: Callable[[HexGame], _Answer], as_json: bool
) -> None:
    """Ctrl-C keeps the positions that are done."""
    rows: list[dict[str, Any]] = []
    tally: Counter[str] = Counter()
    is_whole = False
    with suppress(KeyboardInterrupt):
        for number, record in enumerate(records, 1):
            answer = None
            if abs(stone or 0) > len(record.moves):
                verdict, text = "skipped", f"has only {counted(len(record.moves), 'move')}"
            elif (position := files.position_in(record, stone)).is_over:
                verdict, text = "skipped", "is over: choose an earlier position with --stone"
            else:
                verdict, text = _summary(position, answer := ask(position))
            tally[verdict] += 1
            if as_json:
                rows.append(
                    {"game": number, "verdict": verdict} | (answer.to_dict() if answer else {})
                )
            else:
                print(f"{number:4}  {text}", flush=True)
        is_whole = True
    if as_json:
        print_json({"positions": rows, "interrupted": not is_whole})
    else:
        counts = "".join(f", {count:,} {verdict}" for verdict, count in tally.most_common())
        print(counted(tally.total(), "position") + counts.replace(",", ":", 1))
    if not is_whole:
        raise typer.Exit(INTERRUPTED)


def _summary(position: HexGame, answer: _Answer) -> tuple[str, str]:
    """A verdict in one word, and in one line."""
    win, defences, mover = answer.win, answer.defences, MARKS[answer.player]
    if win.win:
        return "won", f"{mover} wins in {win.turns}: {written(win.line[: position.stones_left])}"
    if defences.lost:
        return "lost", f"{mover} is lost in {defences.turns}"
    turns = listed_defences(defences)
    if win.out_of_budget or (defences.out_of_budget and not turns):
        return "unknown", f"{mover} to move: unknown"
    if turns:
        return "threatened", f"{mover} must defend, as with {written(turns[0])}"
    return "quiet", f"{mover} has no forced win, and faces none"
