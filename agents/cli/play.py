"""`hexenv play` and `hexenv join`: a local bot against you, or at a table on a server."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from agents.cli.files import check_games_output
from agents.cli.remote_table import RemoteTable, View, seated
from agents.cli.terminal import (
    MARKS,
    AsJson,
    Imports,
    describe,
    note,
    path_option,
    print_board,
    print_json,
    whole_number,
    written,
)
from hexenv import HexGame, Policy, checks, make_policy
from hexenv.atomic import replacing
from hexenv.checks import Cell, quote
from hexenv.game import scene_of
from hexenv.policies.grammar import public_name
from hexenv.policies.protocol import close_all, reset
from hexenv.records import Record
from hexenv.records.saving import FORMAT_BY_SUFFIX, with_game
from hexenv.records.site import NAME_KEYS
from hexenv.render import printable, shortened

BotSeed = Annotated[int | None, whole_number("Fixes the bot's choices.", least=0)]

_HELP = 'Type a cell as "q r", or two as "q r q r". "undo" takes back an entry, and "quit" leaves.'
_SEPARATORS = re.compile(r"[\s,;()\[\]]+")
_LONGEST_NAME = 40  # that a server takes


class Seat(StrEnum):
    X = "x"
    O = "o"  # noqa: E741

    @property
    def number(self) -> int:
        return MARKS.index(self.name)


@contextmanager
def _new_bot(spec: str, seed: int | None) -> Iterator[Policy]:
    bot = make_policy(spec, seed)
    try:
        reset(bot, seed)
        yield bot
    finally:
        close_all([bot])


def _legal_choice(bot: Policy, name: str, game: HexGame) -> Cell:
    """The bot's next cell. It only ever holds a copy of the game."""
    try:
        cell = checks.cell("a move", bot.best_move(game.clone()))
        game.clone().place(*cell)
    except (Exception, SystemExit) as error:
        raise RuntimeError(f"{name} failed to move: {describe(error)}") from error
    return cell


def play(
    opponent: Annotated[
        str, typer.Option(metavar="SPEC", help="Such as orca:level=2, or alphabeta:time=1.")
    ] = "orca",
    seat: Annotated[Seat, typer.Option(case_sensitive=False, help="Your side. X opens.")] = Seat.X,
    seed: BotSeed = None,
    out: Annotated[
        Path | None,
        path_option("Add the game, finished or not, to this .jsonl, .json or .htttx file."),
    ] = None,
    _imports: Imports = None,
) -> None:
    """Play against a bot in the terminal."""
    if out:
        if out.suffix.lower() not in FORMAT_BY_SUFFIX:
            raise ValueError(f"cannot write {out}: the name must end in .jsonl, .json or .htttx")
        check_games_output(out)
        with_game(out, Record([(0, 0)]))  # Refuses now a file that cannot take one.
    with _new_bot(opponent, seed) as bot:
        table = _Table(bot, printable(public_name(opponent)), seat.number)
        try:
            table.run()
        finally:
            if out and table.game.moves:
                content = with_game(out, table.record())
                with replacing(out) as file:
                    file.write(content)
                note(f"Saved the game to {out}")


class _Table:
    """A person against a bot."""

    def __init__(self, bot: Policy, name: str, seat: int) -> None:
        self.game = HexGame()
        self._bot, self._name, self._seat = bot, name, seat
        self._earlier: list[HexGame] = []  # The game before each of the person's entries.

    def run(self) -> None:
        print(f"You are {MARKS[self._seat]}, against {self._name}. Six in a line wins.\n{_HELP}")
        while True:
            self._let_bot_play()
            print()
            print_board(scene_of(self.game))
            if self.game.is_over:
                outcomes = {self._seat: "You win!", None: "A draw."}
                print(outcomes.get(self.game.winner, f"{self._name} wins."))
                return
            if not self._take_entry():
                return

    def record(self) -> Record:
        names = {NAME_KEYS[self._seat]: "human", NAME_KEYS[1 - self._seat]: self._name}
        return Record.from_game(self.game, metadata=names)

    def _let_bot_play(self) -> None:
        game, cells = self.game, []
        while not game.is_over and game.current_player != self._seat:
            cells.append(_legal_choice(self._bot, self._name, game))
            game.place(*cells[-1])
        if cells:
            print(f"{self._name} plays {written(cells)}")

    def _take_entry(self) -> bool:
        """Ask until an entry changes the game. False if the person leaves instead."""
        while (entry := self._ask()) not in ("quit", "q", "exit"):
            try:
                if entry in ("undo", "u"):
                    self._undo()
                else:
                    self._place(_cells_in(entry))
                return True
            except ValueError as error:
                print(printable(str(error)))
        return False

    def _ask(self) -> str:
        if sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401  Importing it gives `input` line editing.
        try:
            return input(f"{MARKS[self._seat]}, {self.game.stones_left} to place> ").strip().lower()
        except EOFError:
            print()
            return "quit"
        except KeyboardInterrupt:
            print()
            raise

    def _undo(self) -> None:
        if not self._earlier:
            raise ValueError("there is nothing to undo")
        self.game = self._earlier.pop()

    def _place(self, cells: list[Cell]) -> None:
        """Place all of `cells`, or none."""
        if len(cells) > self.game.stones_left:
            raise ValueError(f"that is {len(cells)} cells, and you have {self.game.stones_left}")
        after = self.game.clone()
        for cell in cells:
            if not after.is_over:
                after.place(*cell)
        self._earlier.append(self.game)
        self.game = after


def _cells_in(entry: str) -> list[Cell]:
    if entry in ("", "help", "?"):
        raise ValueError(_HELP)
    try:
        numbers = [int(word) for word in _SEPARATORS.sub(" ", entry).split()]
        cells = list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError:
        cells = []
    if not cells:
        raise ValueError(f"{quote(entry)} is not a cell: type its q and r, such as 2 -1")
    return cells


def join(
    game_url: Annotated[str, typer.Argument(metavar="GAME_URL", help="The link to a game.")],
    bot: Annotated[str, typer.Option(metavar="SPEC", help="Such as orca:time=1.")] = "orca",
    seat: Annotated[
        Seat | None, typer.Option(case_sensitive=False, help="[default: the first that is open]")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What others see.  [default: from the spec]")
    ] = None,
    seed: BotSeed = None,
    token_file: Annotated[
        Path | None,
        path_option("Keep the seat's token here.  [default: in hexenv's folder in your home]"),
    ] = None,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Seat a local bot at a table on a hexenv server, and play to the end.

    The same command takes the seat again after a stop.
    """
    table = RemoteTable(game_url)
    with redirect_stdout(sys.stderr), _new_bot(bot, seed) as policy:  # It may print.
        name = shortened(name or public_name(bot), _LONGEST_NAME)
        with seated(table, None if seat is None else seat.number, name, token_file) as number:
            note(f"{name} is {MARKS[number]}.")
            end = _play_remotely(table, policy, number, name)
    if as_json:
        result = {"seat": number, "winner": end.winner, "ending": end.ending}
        print_json(result | {"moves": end.game.moves})
    else:
        outcome = {number: "won", None: "drew"}.get(end.winner, "lost")
        print(printable(f"{name} {outcome}: {end.ending}, after {end.game.total_stones} stones."))


def _play_remotely(table: RemoteTable, policy: Policy, seat: int, name: str) -> View:
    view = table.look()
    while not view.is_over:
        if view.game.current_player == seat:
            cell = _legal_choice(policy, name, view.game)
            note(f"{name} plays {written([cell])}")
            view = table.place(cell, view)
        else:
            view = table.wait(view)
    return view
