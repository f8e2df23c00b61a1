"""`hexenv analyze`: a game turn by turn."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from agents.analysis import Analyst, Assessment, Review, Turn, annotated
from agents.analysis.analyst import DEFAULT_MAX_NODES, DEFAULT_SIMS
from agents.analysis.review import begin_review
from agents.cli import files
from agents.cli.solve import defence_lines, line_by_turns, threat_report
from agents.cli.terminal import (
    INTERRUPTED,
    MARKS,
    AsJson,
    Imports,
    counted,
    note,
    path_option,
    print_json,
    whole_number,
    written,
)
from agents.mcts.settings import MOST_THREADS
from hexenv import HexGame
from hexenv.records import Record, save_games

_SECONDS_PER_LINE = 10.0
_WORD_WIDTH = len("missed win")


def analyze(
    file: files.GameFile,
    game: files.GameNumber = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="A shipped model, or a file.  [default: champion]"),
    ] = None,
    sims: Annotated[int, whole_number("Simulations for each stone.")] = DEFAULT_SIMS,
    max_nodes: Annotated[
        int, whole_number("The solver's budget for each position.")
    ] = DEFAULT_MAX_NODES,
    threads: Annotated[int, whole_number("Threads that share each search.", 1, MOST_THREADS)] = 1,
    device: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Where a PyTorch network runs: cpu, cuda, cuda:N, mps or auto."
        ),
    ] = "cpu",
    out: Annotated[
        Path | None, path_option("Save the game with its values and better lines, in HTTTX 2.")
    ] = None,
    winners: files.Winners = None,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Go through a game: a word for each turn, missed wins, the losing turn and a summary."""
    record = files.read_record(file, game, winners)
    format = files.study_format(out, record, file) if out else None
    analyst = Analyst(model, sims, max_nodes, threads, device)
    review, progress = begin_review(record)
    end, outlook, is_whole = record.game(), None, False
    with suppress(KeyboardInterrupt):
        for turn in _with_progress(progress.remaining(analyst), review.total_turns):
            review.turns.append(turn)
        review = progress.concluded(review, analyst)
        outlook = None if end.is_over else analyst.assess(end)
        is_whole = True
    if as_json:
        last = outlook and {"player": end.current_player} | outlook.to_dict()
        print_json(review.to_dict() | {"last_position": last, "interrupted": not is_whole})
    else:
        parts = [
            _table(review),
            _findings(review, record),
            _outlook(end, outlook) if outlook else [],
            _summary(review),
        ]
        print(*filter(None, map("\n".join, parts)), sep="\n\n")
    if out:
        save_games(out, annotated(record, review, outlook), format)
        note(f"Wrote {out}")
    if not is_whole:
        raise typer.Exit(INTERRUPTED)


def _with_progress(turns: Iterator[Turn], total: int) -> Iterator[Turn]:
    """A bar on a terminal, and a line now and then in a log."""
    console = Console(stderr=True)
    if console.is_interactive:
        yield from track(turns, "Analysing", total, console=console, transient=True)
        return
    due = monotonic() + _SECONDS_PER_LINE
    for turn in turns:
        yield turn
        if monotonic() >= due:
            note(f"Analysed {turn.number}/{total} turns")
            due = monotonic() + _SECONDS_PER_LINE


def _table(review: Review) -> Iterator[str]:
    if not review.turns:
        return
    width = max(len("Played"), *(len(written(turn.cells)) for turn in review.turns))
    yield f"Turn     {'Played':{width}}  For X"
    for turn in review.turns:
        played = f"{turn.number:4}  {MARKS[turn.player]}  {written(turn.cells):{width}}"
        value, word = _for_x(turn.value_after, turn.player), turn.word or ""
        yield f"{played}  {value}  {word:{_WORD_WIDTH}}  {turn.remark}".rstrip()


def _findings(review: Review, record: Record) -> Iterator[str]:
    """Each missed win and missed defence, and the win that decided the game."""
    for turn in review.turns:
        if turn.missed_win:
            yield from _win(record, turn, "missed")
        if turn.defences:
            mark = MARKS[turn.player]
            yield f"Turn {turn.number}: {mark} would have held with these, and maybe others:"
            yield from defence_lines(turn.defences, has_two_stones=len(turn.cells) > 1)
    own = [turn for turn in review.turns if review.summary and turn.player == review.winner]
    if run := list(takewhile(lambda turn: turn.win_turns and not turn.escape, own[::-1])):
        yield from _win(record, run[-1], "had")


def _summary(review: Review) -> Iterator[str]:
    if review.summary is None:
        yield f"Stopped after {len(review.turns)} of {counted(review.total_turns, 'turn')}."
    elif review.turns:
        yield review.summary.text
        for side in review.summary.sides:
            yield f"{side.name}: {side.text}" if side.name else side.text


def _win(record: Record, turn: Turn, verb: str) -> Iterator[str]:
    yield f"Turn {turn.number}: {MARKS[turn.player]} {verb} a win in {turn.win_turns}:"
    yield from line_by_turns(files.position_in(record, turn.stone), turn.win_line)


def _outlook(game: HexGame, outlook: Assessment) -> Iterator[str]:
    mover = MARKS[game.current_player]
    if outlook.win.turns:
        yield f"In the last position, {mover} wins in {counted(outlook.win.turns, 'turn')}:"
        yield from line_by_turns(game, outlook.win.line)
    else:
        value, best = _for_x(outlook.value, game.current_player), written(outlook.best)
        yield f"The last position is {value} for X. The best turn for {mover}: {best}"
        yield from threat_report(game.current_player, outlook.defences)


def _for_x(value: float, player: int) -> str:
    return f"{round(-value if player else value, 2) + 0.0:+.2f}"
