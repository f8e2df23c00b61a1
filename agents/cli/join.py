"""`hexenv join`: a local bot at a table on a server."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from agents.cli.files import check_writable
from agents.cli.remote_table import TOKEN, RemoteTable, View
from agents.cli.seats import BotSeed, Seat, legal_choice, new_bot
from agents.cli.terminal import MARKS, AsJson, note, print_json, written
from hexenv import Policy
from hexenv.render.plain import printable, shortened

_LONGEST_NAME = 40  # that a server takes
_OWNER_ONLY = 0o600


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
        typer.Option(metavar="FILE", help="Keeps the seat's token, so that a rerun reclaims it."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Seat a local bot at a table on a hexenv server, and play to the end."""
    table = RemoteTable(game_url)
    with redirect_stdout(sys.stderr):  # Whatever the bot prints.
        policy = new_bot(bot, seed)
        name = shortened(name or Path(bot).name, _LONGEST_NAME)  # A spec's folders stay private.
        number = _sit(table, None if seat is None else seat.number, name, token_file)
        note(f"{name} is {MARKS[number]}.")
        end = _play(table, policy, number, name)
    if as_json:
        result = {"seat": number, "winner": end.winner, "ending": end.ending}
        print_json(result | {"moves": end.game.moves})
    else:
        outcome = {number: "won", None: "drew"}.get(end.winner, "lost")
        print(printable(f"{name} {outcome}: {end.ending}, after {end.game.total_stones} stones."))


def _sit(table: RemoteTable, seat: int | None, name: str, token_file: Path | None) -> int:
    if token_file and token_file.exists():
        return table.reclaim(_saved_token(token_file))
    if token_file:
        check_writable(token_file)
    open_seats = table.look().open_seats
    if not open_seats:
        raise ValueError("that game has no open seat")
    seat = open_seats[0] if seat is None else seat
    token = table.claim(seat, name)
    if token_file:
        token_file.touch(_OWNER_ONLY)
        token_file.write_text(token + "\n")
    return seat


def _saved_token(file: Path) -> str:
    token = file.read_text(errors="replace").strip()
    if not TOKEN.fullmatch(token):
        raise ValueError(f"{file} does not hold a token: name a new file")
    return token


def _play(table: RemoteTable, policy: Policy, seat: int, name: str) -> View:
    view = table.look()
    while not view.is_over:
        if view.game.current_player == seat:
            cell = legal_choice(policy, name, view.game)
            note(f"{name} plays {written([cell])}")
            view = table.place(cell, view)
        else:
            view = table.wait(view)
    return view
