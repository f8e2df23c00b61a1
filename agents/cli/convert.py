"""`hexenv convert`: from one record format to another."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from agents.cli.files import Winners, check_games_output, read_games
from agents.cli.terminal import AsJson, counted, note, path_argument, print_json
from hexenv.atomic import has_content
from hexenv.records import Record, save_games
from hexenv.records.saving import WRITERS


def convert(
    source: Annotated[Path, path_argument("IN", "Games in any format, or a saved arena result.")],
    target: Annotated[Path, path_argument("OUT", "A .jsonl, .json or .htttx file.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"One of {', '.join(WRITERS)}, whatever OUT's suffix."),
    ] = None,
    winners: Winners = None,
    as_json: AsJson = False,
) -> None:
    """Write the games of one file in another format."""
    check_games_output(target, source)
    count, is_new = 0, not has_content(target)

    def records() -> Iterator[Record]:
        nonlocal count
        for record in read_games(source, winners):
            count += 1
            yield record
        if not count:
            raise ValueError(f"{source} has no games")

    save_games(target, records(), format)
    if as_json:
        print_json({"games": count, "out": str(target)})
    else:
        instead = "" if is_new else ", in place of those that it had"
        note(f"Wrote {counted(count, 'game')} to {target}{instead}")
