"""`hexenv convert` and `hexenv show`: a file of games in another format, or as a picture."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image
from rich.console import Console
from rich.progress import track

from agents.cli import files
from agents.cli.terminal import (
    MARKS,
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
from hexenv.game import scene_of
from hexenv.records import Record, save_games
from hexenv.records.saving import WRITERS
from hexenv.records.site import NAME_KEYS

_SIGNATURES = (b"<svg", b"<?xml", b"\x89PNG", b"GIF8")
_PNG_SIZE, _GIF_SIZE = (1024, 1024), (512, 512)
_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 400, 3000
_MOST_FRAMES = 1_000  # All are held in memory until the film is written.


def convert(
    source: Annotated[Path, path_argument("IN", "Games in any format, or a saved arena result.")],
    target: Annotated[Path, path_argument("OUT", "A .jsonl, .json or .htttx file.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"One of {', '.join(WRITERS)}, whatever OUT's suffix."),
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
        for record in files.read_games(source, winners):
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
        print_board(_scene(position, record))


def _scene(position: HexGame, record: Record) -> render.Scene:
    """The position, captioned with the players' names and any win off the board."""
    scene = scene_of(position)
    caption = scene.caption
    is_last = len(position.moves) == len(record.moves)
    if is_last and record.winner is not None and position.winner is None:
        caption = f"{MARKS[record.winner]} won off the board"
    if all(key in record.metadata for key in NAME_KEYS):
        first, second = (record.metadata[key] for key in NAME_KEYS)
        caption = f"{caption} (X: {first}, O: {second})"
    return replace(scene, caption=caption)


def _svg(position: HexGame, record: Record) -> bytes:
    return render.to_svg(_scene(position, record)).encode()


def _png(position: HexGame, record: Record) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(render.to_rgb(_scene(position, record), _PNG_SIZE)).save(buffer, "PNG")
    return buffer.getvalue()


def _gif(position: HexGame, record: Record) -> bytes:
    scenes = _scenes_up_to(position, record)
    console = Console(stderr=True)
    first, *rest = (
        Image.fromarray(render.to_rgb(scene, _GIF_SIZE, scenes[-1].stones)).quantize()
        for scene in track(
            scenes, "Drawing", console=console, transient=True, disable=not console.is_interactive
        )
    )
    durations = [_FRAME_MILLISECONDS] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return buffer.getvalue()


def _scenes_up_to(position: HexGame, record: Record) -> list[render.Scene]:
    """The start, and a scene for each move."""
    moves = position.moves
    if len(moves) > _MOST_FRAMES:
        raise ValueError(f"a film holds at most {_MOST_FRAMES:,} moves: end it sooner with --stone")
    replay = files.position_in(record, 0)
    scenes = [_scene(replay, record)]
    for move in moves:
        replay.place(*move)
        scenes.append(_scene(replay, record))
    return scenes


_PAINTERS: dict[str, Callable[[HexGame, Record], bytes]] = {
    ".svg": _svg,
    ".png": _png,
    ".gif": _gif,
}
