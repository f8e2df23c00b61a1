"""`hexenv join`: a local bot at a table on a server."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from agents.cli.remote_table import RemoteTable, View
from agents.cli.seats import BotSeed, Seat, legal_choice, new_bot
from agents.cli.terminal import MARKS, AsJson, Imports, note, path_option, print_json, written
from agents.cli.tokens import seated
from hexenv import Policy
from hexenv.policies.grammar import public_name
from hexenv.render.plain import printable, shortened

_LONGEST_NAME = 40  # that a server takes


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
    with redirect_stdout(sys.stderr):  # Whatever the bot prints.
        policy = new_bot(bot, seed)
        name = shortened(name or public_name(bot), _LONGEST_NAME)
        with seated(table, None if seat is None else seat.number, name, token_file) as number:
            note(f"{name} is {MARKS[number]}.")
            end = _play(table, policy, number, name)
    if as_json:
        result = {"seat": number, "winner": end.winner, "ending": end.ending}
        print_json(result | {"moves": end.game.moves})
    else:
        outcome = {number: "won", None: "drew"}.get(end.winner, "lost")
        print(printable(f"{name} {outcome}: {end.ending}, after {end.game.total_stones} stones."))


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
