"""The board as pixels. Pillow is imported on first use, to keep `import hexenv` quick."""

import io
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from operator import index
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hexenv.checks import Cell
from hexenv.render.drawing import BACKGROUND, draw
from hexenv.render.scene import Scene
from hexenv.render.shapes import Disc, Label, Layout, Line, Point, Polygon, Ring, Shape

if TYPE_CHECKING:
    from PIL import Image, ImageDraw, ImageFont

MAX_SIDE = 8192
SMOOTH_SIDE = 1536  # Pillow does not anti-alias shapes: draw about this large, then shrink.
SYSTEM_FONTS = ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf")
ANCHORS = {"middle": "mm", "end": "rm"}
GIF_COLOURS = 64
LAST_FRAME_SECONDS = 3.0


def to_rgb(
    scene: Scene, size: tuple[int, int] = (512, 512), frame: Collection[Cell] | None = None
) -> NDArray[np.uint8]:
    """The picture as a `(height, width, 3)` array.

    Args:
        scene: What to draw.
        size: `(width, height)` in pixels.
        frame: Cells to fit instead of the scene's own stones. Pass all of a game's cells to keep
            the frames of a film still. If no picture could hold them, it follows the play.
    """
    return np.array(image_of(partial(draw, scene, frame=frame), size, BACKGROUND))


def to_gif(scenes: Iterable[Scene], last: Scene, size: tuple[int, int], seconds: float) -> bytes:
    """A film that shows each of `scenes` for `seconds`, rests on `last`, and starts again."""
    from PIL import Image

    def picture(scene: Scene) -> Image.Image:
        return image_of(partial(draw, scene, frame=last.stones), size, BACKGROUND)

    # With one palette nothing flickers, and a frame stores only what has changed.
    ending = picture(last)
    palette = ending.quantize(GIF_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (
        image.quantize(palette=palette, dither=Image.Dither.NONE)
        for image in chain(map(picture, scenes), [ending])
    )
    durations = [1000 * seconds] * len(rest) + [1000 * max(seconds, LAST_FRAME_SECONDS)]
    film = io.BytesIO()
    first.save(film, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return film.getvalue()


def image_of(layout: Layout, size: tuple[int, int], background: str) -> "Image.Image":
    from PIL import Image, ImageDraw

    width, height = map(index, size)
    if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE):
        raise ValueError(f"size must be 1 to {MAX_SIDE} pixels each way, not {width} by {height}")
    side = max(width, height)
    zoom = max(round(SMOOTH_SIDE / side), min(2, MAX_SIDE // side))
    image = Image.new("RGB", (width * zoom, height * zoom), background)
    canvas = ImageDraw.Draw(image)
    for shape in layout(*image.size):
        _paint(canvas, shape)
    return image.reduce(zoom)


def _paint(canvas: "ImageDraw.ImageDraw", shape: Shape) -> None:
    match shape:
        case Polygon(corners, colour):
            canvas.polygon(corners, fill=colour)
        case Disc(centre, radius, colour):
            canvas.ellipse(_square(centre, radius), fill=colour)
        case Ring(centre, radius, stroke, colour):
            box = _square(centre, radius + stroke / 2)
            canvas.ellipse(box, outline=colour, width=round(stroke) or 1)
        case Line(start, end, stroke, colour):
            canvas.line([start, end], fill=colour, width=round(stroke) or 1)
            for tip in (start, end):
                canvas.ellipse(_square(tip, max(0, stroke - 1) / 2), fill=colour)
        case Label(at, text, size, colour, anchor):
            font = _font(round(size) or 1, text.isascii())
            canvas.text(at, text, fill=colour, font=font, anchor=ANCHORS[anchor])


def _square(centre: Point, reach: float) -> tuple[float, float, float, float]:
    x, y = centre
    return x - reach, y - reach, x + reach, y + reach


@lru_cache(maxsize=16)
def _font(size: int, is_ascii: bool) -> "ImageFont.FreeTypeFont | ImageFont.ImageFont":
    """Pillow's own font, the same everywhere; for the letters that it lacks, a system font."""
    from PIL import ImageFont

    for name in () if is_ascii else SYSTEM_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
