"""`hexenv play`: a game in the terminal."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from agents.cli.files import check_games_output
from agents.cli.seats import BotSeed, Seat, legal_choice, new_bot
from agents.cli.terminal import MARKS, Imports, note, path_option, print_board, written
from hexenv import HexGame, Policy
from hexenv.atomic import replacing
from hexenv.checks import Cell, quote
from hexenv.game import scene_of
from hexenv.policies.grammar import public_name
from hexenv.records import Record
from hexenv.records.saving import FORMAT_BY_SUFFIX, with_game
from hexenv.records.site import NAME_KEYS
from hexenv.render import printable

_HELP = 'Type a cell as "q r", or two as "q r q r". "undo" takes back an entry, and "quit" leaves.'
_SEPARATORS = re.compile(r"[\s,;()\[\]]+")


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
    table = _Table(new_bot(opponent, seed), printable(public_name(opponent)), seat.number)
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
            cells.append(legal_choice(self._bot, self._name, game))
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
