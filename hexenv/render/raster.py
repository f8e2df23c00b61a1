"""The board as pixels. Pillow is imported on first use, to keep `import hexenv` quick."""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from operator import index
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hexenv.checks import Cell
from hexenv.render.drawing import BACKGROUND, Label, Line, Point, Polygon, Ring, Shape, draw
from hexenv.render.scene import Scene

if TYPE_CHECKING:
    from PIL import ImageDraw, ImageFont

MAX_SIDE = 8192
SMOOTH_SIDE = 1536  # Pillow does not anti-alias shapes: draw about this large, then shrink.
SYSTEM_FONTS = ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf")
ANCHORS = {"middle": "mm", "end": "rm"}


def to_rgb(
    scene: Scene, size: tuple[int, int] = (512, 512), frame: Collection[Cell] | None = None
) -> NDArray[np.uint8]:
    """The picture as a `(height, width, 3)` array.

    Args:
        scene: What to draw.
        size: `(width, height)` in pixels.
        frame: Integers to fit instead of the scene's own stones. Pass all of a game's cells to keep
            the frames of a film still. If no picture could hold them, it follows the play.
    """
    from PIL import Image, ImageDraw

    width, height = map(index, size)
    if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE):
        raise ValueError(f"size must be 1 to {MAX_SIDE} pixels each way, not {width} by {height}")
    zoom = round(SMOOTH_SIDE / max(width, height)) or 1
    image = Image.new("RGB", (width * zoom, height * zoom), BACKGROUND)
    canvas = ImageDraw.Draw(image)
    for shape in draw(scene, *image.size, frame):
        _paint(canvas, shape)
    return np.array(image.reduce(zoom))


def _paint(canvas: "ImageDraw.ImageDraw", shape: Shape) -> None:
    match shape:
        case Polygon(corners, colour):
            canvas.polygon(corners, fill=colour)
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
