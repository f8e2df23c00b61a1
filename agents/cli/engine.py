"""`hexenv engine`: a policy behind the engine protocol."""

from typing import Annotated

import typer

from agents.cli.terminal import Imports, whole_number
from agents.cluster.streams import take_standard_streams
from hexenv.policies.engines.server import serve


def engine(
    spec: Annotated[
        str, typer.Argument(metavar="SPEC", help="Such as orca, alphabeta or bot.py:Bot.")
    ],
    seed: Annotated[int | None, whole_number("Fixes the bot's choices in each game.", 0)] = None,
    _imports: Imports = None,
) -> None:
    """Serve a bot by Six's engine protocol, on standard input and output."""
    serve(spec, *take_standard_streams(), seed)
