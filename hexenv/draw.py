"""Pictures for notebooks and papers: a board, the planes of an observation, a film of a game."""

import io
import math
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import numpy.typing as npt

from hexenv import checks, tensors
from hexenv.atomic import replacing
from hexenv.checks import Cell, quote
from hexenv.engine.cells import COORDINATE_LIMIT
from hexenv.engine.view.planes import BYTE_ONE
from hexenv.game import HexGame, IllegalMoveError, checked_board_radius, scene_of
from hexenv.records import Record
from hexenv.records.site import NAME_KEYS
from hexenv.render import drawing, raster, svg
from hexenv.render.heat import ColourScale, Heat, number_text
from hexenv.render.planes import PlaneGrid
from hexenv.render.scene import Panel, Scene
from hexenv.render.shapes import WHITE, Layout
from hexenv.render.text import RHOMBUS, STONES
from hexenv.view import View, checked_window, observe, window_for

__all__ = ["Animation", "Picture", "animation", "board", "planes"]

PLANE_NAMES = (
    "0: own stones",
    "1: opponent's stones",
    "2: last four moves",
    "3: mover's number",
    "4: stones left",
    "5: own windows",
    "6: opponent's windows",
)
FRAME_SECONDS = 0.4
MOST_FRAMES = 1_000  # All are held in memory until the film is written.

_MASKED = -1e8  # What libraries put in place of an illegal action's logit, or less.
_PLANE_SIDE = 180  # pixels
_NARROWEST = 64
_PNG_ZOOM = 2  # Of a saved PNG, against the picture in a notebook.


class Picture:
    """What `board` and `planes` give. A notebook shows it."""

    def __init__(self, layout: Layout, size: tuple[int, int]) -> None:
        self._layout, self._size = layout, size

    def save(self, path: str | PathLike[str], width: int | None = None) -> None:
        """Write an `.svg` or a `.png`, `width` pixels wide. By default a PNG is twice as shown."""
        svg_size = self._scaled(width)
        png_size = self._scaled(width or min(_PNG_ZOOM * self._size[0], raster.MAX_SIDE))
        _save(
            path,
            {".svg": lambda: self._svg(svg_size).encode(), ".png": lambda: self._png(png_size)},
        )

    def to_array(self, width: int | None = None) -> npt.NDArray[np.uint8]:
        """The pixels, `(height, width, 3)`, as TensorBoard and Matplotlib take them."""
        return np.array(raster.image_of(self._layout, self._scaled(width), WHITE))

    def __repr__(self) -> str:
        return "<Picture: {} by {}>".format(*self._size)

    def _repr_svg_(self) -> str:
        return self._svg(self._size)

    def _repr_png_(self) -> bytes:
        return self._png(self._size)

    def _scaled(self, width: int | None) -> tuple[int, int]:
        width = self._size[0] if width is None else _checked_width(width)
        return width, round(width * self._size[1] / self._size[0])

    def _svg(self, size: tuple[int, int]) -> str:
        return svg.svg_of(self._layout, *size, WHITE)

    def _png(self, size: tuple[int, int]) -> bytes:
        file = io.BytesIO()
        raster.image_of(self._layout, size, WHITE).save(file, "PNG")
        return file.getvalue()


class Animation:
    """What `animation` gives. A notebook plays it."""

    def __init__(self, scenes: list[Scene], width: int, seconds: float) -> None:
        self._scenes, self._width, self._seconds = scenes, width, seconds

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.gif`."""
        _save(path, {".gif": lambda: self._gif})

    def __repr__(self) -> str:
        return f"<Animation: {len(self._scenes):,} frames>"

    def _repr_html_(self) -> str:
        source = f"data:image/gif;base64,{b64encode(self._gif).decode()}"
        return f'<img src="{source}" alt="A game of hex Connect-6">'

    @cached_property
    def _gif(self) -> bytes:
        *earlier, last = self._scenes
        return raster.to_gif(earlier, last, (self._width, self._width), self._seconds)


def board(
    game: HexGame | Record,
    heat: Mapping[Cell, float] | npt.ArrayLike | None = None,
    marks: Mapping[Cell, str | float] | Iterable[Cell] | None = None,
    line: Iterable[Cell] | None = None,
    *,
    limits: tuple[float, float] | None = None,
    caption: str | None = None,
) -> Picture:
    """A position, with anything that you want to point out in it.

    Args:
        game: A game, or a record at its end.
        heat: Numbers that colour cells: `{cell: number}`, or an array or tensor over the actions
            of `hexenv.observe(game)` at any width, flat or square. A number that is not finite,
            or is -1e8 or less, counts as masked and gets no colour.
        marks: Cells that get a triangle, or `{cell: text or number}`.
        line: Moves from this position on. They are numbered, in the colours of their players.
        limits: The ends of the colour scale. By default they fit the numbers.
        caption: The text above the board, in place of the state of the game.
    """
    position, record = _position_of(game)
    scene = captioned_scene(position, record)
    if caption is not None:
        scene = replace(scene, caption=_text("caption", caption))
    if heat is not None:
        values = _heat_values(heat, position)
        scene = replace(scene, heat=Heat(values, _scale(limits, list(values.values()))))
    elif limits is not None:
        raise ValueError("limits are those of a colour scale, and there is no heat")
    if marks is not None:
        scene = replace(scene, marks=_mark_texts(marks, position))
    if line is not None:
        scene = _with_line(scene, line, position)
    size = svg.SIZE, drawing.fitting_height(scene, svg.SIZE)
    return Picture(partial(drawing.draw, scene), size)


def planes(
    observation: Any,
    *,
    board_radius: int | None = None,
    names: Sequence[str] | None = None,
    limits: tuple[float, float] | None = None,
) -> Picture:
    """Each plane of an observation on the hex grid, under its name.

    Args:
        observation: An array or tensor `(7, window, window)`, float or uint8; or a `View`, an
            env's dict or a `HexGame`.
        board_radius: Draws only the cells of that board, and its edge. A game has its own.
        names: One for each plane, to draw any number of others, such as a layer's activations.
        limits: The ends of the colour scale. By default 0 and 1, unless the numbers lie outside.
    """
    if isinstance(observation, HexGame):
        board_radius, observation = board_radius or observation.board_radius, observe(observation)
    if names is not None and (isinstance(names, str) or not isinstance(names, Iterable)):
        raise TypeError(f"names must be a list with a name for each plane, not {quote(names)}")
    titles = PLANE_NAMES if names is None else [_text("a name", name) for name in names]
    values, board_radius = (
        _plane_values(observation, len(titles)),
        checked_board_radius(board_radius),
    )
    if (width := values.shape[-1]) % 2 == 0 or width < 2 * (board_radius or 0) + 1:
        holds = f" that holds a board of radius {board_radius}" if board_radius else ""
        raise ValueError(f"planes must have an odd width{holds}, not the shape {values.shape}")
    finite = values[np.isfinite(values)]
    ends = [finite.min(initial=0), finite.max(initial=0)]
    if names is None and ends[0] == 0:
        ends.append(1)
    grid = PlaneGrid(values, titles, _scale(limits, ends), board_radius)
    across, down = grid.shape
    return Picture(grid.draw, (round(across * _PLANE_SIDE), round(down * _PLANE_SIDE)))


def animation(
    game: HexGame | Record, *, seconds: float = FRAME_SECONDS, width: int = 512
) -> Animation:
    """A film of a game or a record: its start, and a frame for each stone.

    Args:
        game: One of at most 1,000 moves.
        seconds: How long each frame stays, from 0.02 to 60. The last stays at least 3.
        width: That of the square picture, in pixels.
    """
    seconds, width = checks.number("seconds", seconds, 0.02, 60), _checked_width(width)
    scenes = scenes_up_to(*_position_of(game))
    checks.fits_in_memory(len(scenes), "frames", width * width)
    return Animation(scenes, width, seconds)


def captioned_scene(position: HexGame, record: Record | None) -> Scene:
    """A position, captioned with its record's names and any win off the board."""
    scene = scene_of(position)
    if record is None:
        return scene
    caption, is_last = scene.caption, len(position.moves) == len(record.moves)
    if is_last and record.winner is not None and position.winner is None:
        caption = f"{STONES[record.winner]} won off the board"
    if all(key in record.metadata for key in NAME_KEYS):
        first, second = (record.metadata[key] for key in NAME_KEYS)
        caption = f"{caption} (X: {first}, O: {second})"
    return replace(scene, caption=caption)


def scenes_up_to(position: HexGame, record: Record | None) -> list[Scene]:
    """The start, and a scene for each move."""
    if (moves := len(position.moves)) > MOST_FRAMES:
        raise ValueError(f"a film holds at most {MOST_FRAMES:,} moves, and this game has {moves:,}")
    earlier, scenes = position.clone(), [captioned_scene(position, record)]
    for _ in range(moves):
        earlier.undo()
        scenes.append(captioned_scene(earlier, record))
    return scenes[::-1]


def _position_of(game: Any) -> tuple[HexGame, Record | None]:
    if isinstance(game, Record):
        return game.game(), game
    if not isinstance(game, HexGame):
        raise TypeError(f"game must be a HexGame or a Record, not {quote(game)}")
    return game, None


def _heat_values(heat: Any, game: HexGame) -> dict[Cell, float]:
    if isinstance(heat, Mapping):
        values = {
            _cell("a cell of heat", cell, game): _number(f"the heat of {quote(cell)}", value)
            for cell, value in heat.items()
        }
    else:
        values = _action_values(tensors.as_array("heat", heat), game)
    return {cell: value for cell, value in values.items() if _MASKED < value < math.inf}


def _action_values(array: np.ndarray, game: HexGame) -> dict[Cell, float]:
    """The number on each real cell of the view that is as wide as `array`."""
    width = math.isqrt(array.size)
    try:
        if array.squeeze().shape not in ((width * width,), (width, width)):
            raise ValueError("it is neither flat nor square")
        view = observe(game, checked_window(width))
    except ValueError as error:
        usual = window_for(None, game.board_radius)
        raise ValueError(
            f"heat must have a number for each action, such as shape ({usual**2},) or "
            f"({usual}, {usual}), not shape {array.shape}: {error}"
        ) from None
    cells = map(view.action_to_cell, range(array.size))
    values = zip(cells, array.astype(float).ravel().tolist(), strict=True)
    return {cell: value for cell, value in values if _exists(cell, game)}


def _mark_texts(marks: Any, game: HexGame) -> dict[Cell, str]:
    if not isinstance(marks, Mapping):
        return {_cell("a mark", cell, game): "" for cell in _cells("marks", marks)}
    return {_cell("a mark", cell, game): _mark_text(cell, mark) for cell, mark in marks.items()}


def _mark_text(cell: Cell, mark: Any) -> str:
    if isinstance(mark, str | Integral):
        return str(mark)
    return number_text(_number(f"the mark of {quote(cell)}, unless it is text,", mark), 2)


def _with_line(scene: Scene, line: Any, game: HexGame) -> Scene:
    later, players = game.clone(), {}
    for number, move in enumerate(_cells("line", line), 1):
        cell = checks.cell(f"move {number} of the line", move)
        players[cell] = later.current_player
        try:
            later.place(*cell)
        except IllegalMoveError as error:
            raise IllegalMoveError(f"move {number} of the line: {error}") from None
    return replace(scene, line=players, winning=scene_of(later).winning)


def _plane_values(observation: Any, count: int) -> np.ndarray:
    if isinstance(observation, View):
        observation = observation.observation
    elif isinstance(observation, Mapping):
        checks.has_keys("an observation's dict", observation, "observation")
        observation = observation["observation"]
    array = tensors.as_array("observation", observation)
    width = array.shape[-1] if array.ndim else 0
    if array.shape not in ((count, width, width), (1, count, width, width)):
        raise ValueError(
            f"observation must have shape ({count}, window, window), not {array.shape}. "
            "Take one of a batch, and give names for planes of your own"
        )
    return array.reshape(count, width, width) / (BYTE_ONE if array.dtype == np.uint8 else 1)


def _scale(limits: Any, values: list[float]) -> ColourScale:
    if limits is None:
        return ColourScale.fitting(list(map(float, values)))
    ends = tensors.as_array("limits", limits)
    if ends.shape != (2,) or not -math.inf < ends[0] < ends[1] < math.inf:
        raise ValueError(f"limits must be (low, high), finite and in order, not {quote(limits)}")
    return ColourScale(*ends.tolist())


def _cells(name: str, cells: Any) -> Iterable[Any]:
    if isinstance(cells, str | bytes) or not isinstance(cells, Iterable):
        raise TypeError(f"{name} must be a list of cells (q, r), not {quote(cells)}")
    return cells


def _cell(name: str, value: Any, game: HexGame) -> Cell:
    if not _exists(cell := checks.cell(name, value), game):
        raise ValueError(f"{name}, {quote(cell)}, is off the board")
    return cell


def _exists(cell: Cell, game: HexGame) -> bool:
    if radius := game.board_radius:
        return cell in Panel.whole_board(radius, RHOMBUS)
    return max(map(abs, cell)) <= COORDINATE_LIMIT


def _number(name: str, value: Any) -> float:
    array = tensors.as_array(name, value)
    if array.size != 1:
        raise TypeError(f"{name} must be one number, not {quote(value)}")
    return float(array.item())


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {quote(value)}")
    return value


def _checked_width(width: Any) -> int:
    return checks.integer("width", width, _NARROWEST, raster.MAX_SIDE)


def _save(path: Any, formats: Mapping[str, Callable[[], bytes]]) -> None:
    path = checks.path("path", path)
    if path.suffix.lower() not in formats:
        raise ValueError(f"cannot save {path}: the name must end in {' or '.join(formats)}")
    with replacing(path) as file:
        file.write(formats[path.suffix.lower()]())
