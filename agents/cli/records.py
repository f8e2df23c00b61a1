"""`hexenv convert` and `hexenv show`: a file of games in another format, or as a picture."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image
from rich.console import Console
from rich.progress import track

from agents.cli import files
from agents.cli.terminal import (
    AsJson,
    Imports,
    counted,
    note,
    path_argument,
    path_option,
    print_board,
    print_json,
)
from hexenv import HexGame, render
from hexenv.atomic import has_content, replacing
from hexenv.draw import FRAME_SECONDS, MOST_FRAMES, captioned_scene, scenes_up_to
from hexenv.records import Record, save_games
from hexenv.records.saving import WRITERS

_FORMATS = f"One of {', '.join(WRITERS)}, whatever OUT's suffix. HeXO imports htttx-site."
_SIGNATURES = (b"<svg", b"<?xml", b"\x89PNG", b"GIF8")
_PNG_SIZE, _GIF_SIZE = (1024, 1024), (512, 512)


def convert(
    source: Annotated[Path, path_argument("IN", "Games in any format, or a saved arena result.")],
    target: Annotated[Path, path_argument("OUT", "A .jsonl, .json or .htttx file.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=_FORMATS),
    ] = None,
    game: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only this game.  [default: all]")
    ] = None,
    winners: files.Winners = None,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Write the games of one file in another format."""
    files.check_games_output(target, source)
    count, is_new = 0, not has_content(target)

    def records() -> Iterator[Record]:
        nonlocal count
        chosen = [files.read_record(source, game, winners)] if game else None
        for record in chosen or files.read_games(source, winners):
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


def show(
    file: files.GameFile,
    out: Annotated[
        Path | None,
        path_option("A .svg or .png, or a .gif of the moves so far.", metavar="PICTURE"),
    ] = None,
    game: files.GameNumber = None,
    stone: files.StoneNumber = None,
    winners: files.Winners = None,
    _imports: Imports = None,
) -> None:
    """Draw a game: in the terminal, or as a picture."""
    if out:
        if out.suffix.lower() not in _PAINTERS:
            raise ValueError(f"cannot draw {out}: the name must end in {', '.join(_PAINTERS)}")
        files.check_output(out, "a picture", files.begins_with(*_SIGNATURES), file)
    record = files.read_record(file, game, winners)
    position = files.position_in(record, stone)
    if out:
        with replacing(out) as picture:
            picture.write(_PAINTERS[out.suffix.lower()](position, record))
        note(f"Wrote {out}")
    else:
        print_board(captioned_scene(position, record))


def _svg(position: HexGame, record: Record) -> bytes:
    return render.to_svg(captioned_scene(position, record)).encode()


def _png(position: HexGame, record: Record) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(render.to_rgb(captioned_scene(position, record), _PNG_SIZE)).save(buffer, "PNG")
    return buffer.getvalue()


def _gif(position: HexGame, record: Record) -> bytes:
    if len(position.moves) > MOST_FRAMES:
        raise ValueError(f"a film holds at most {MOST_FRAMES:,} moves: end it sooner with --stone")
    *earlier, last = scenes_up_to(position, record)
    console = Console(stderr=True)
    shown = track(
        earlier, "Drawing", console=console, transient=True, disable=not console.is_interactive
    )
    return render.to_gif(shown, last, _GIF_SIZE, FRAME_SECONDS)


_PAINTERS: dict[str, Callable[[HexGame, Record], bytes]] = {
    ".svg": _svg,
    ".png": _png,
    ".gif": _gif,
}
