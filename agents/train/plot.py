"""A picture of the losses and the rating."""

import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from agents.train.state import Metrics
from hexenv.atomic import replacing

Point = tuple[float, float]

_PANELS = {
    "Policy loss": ("policy_loss", "target_entropy"),
    "Value and threat loss": ("value_loss", "threat_loss"),
    "Rating": ("elo", "elo_generations"),
    "Stones in a game": ("game_length",),
}
_COLUMNS = 2
_WIDTH, _HEIGHT = 1120, 720  # Of a panel, before the picture is shrunk to smooth its lines.
_SHRINK = 2
_LEFT, _TOP, _RIGHT, _BOTTOM = 120, 100, 50, 110  # A panel's margins.
_GAP = 16
_TEXT_SIZE, _TITLE_SIZE = 24, 30
_LINE_WIDTH, _DOT_RADIUS, _MOST_DOTS = 4, 6, 40
_MOST_TICKS = 6
_COLOURS = ("#1f6fb2", "#d9730d")
_INK, _FAINT, _GRID = "#222222", "#666666", "#e4e4e4"


def draw_progress(path: Path, history: Sequence[Metrics]) -> None:
    rows = math.ceil(len(_PANELS) / _COLUMNS)
    image = Image.new("RGB", (_COLUMNS * _WIDTH, rows * _HEIGHT), "white")
    for index, (title, names) in enumerate(_PANELS.items()):
        row, column = divmod(index, _COLUMNS)
        series = {
            name: [(each["iteration"], each[name]) for each in history if name in each]
            for name in names
        }
        image.paste(_panel(title, series, len(history)), (column * _WIDTH, row * _HEIGHT))
    with replacing(path) as file:
        image.reduce(_SHRINK).save(file, "PNG")


def _panel(title: str, series: dict[str, list[Point]], iterations: int) -> Image.Image:
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    draw = ImageDraw.Draw(image)
    draw.font = ImageFont.load_default(_TEXT_SIZE)
    draw.text((_LEFT, _TOP - 2 * _GAP), title, _INK, ImageFont.load_default(_TITLE_SIZE), "ls")
    points = [point for line in series.values() for point in line]
    if not points:
        draw.text((_WIDTH / 2, _HEIGHT / 2), "nothing measured yet", _FAINT, anchor="mm")
        return image
    xs, ys = zip(*points, strict=True)
    across = _Axis(0, max(*xs, iterations, _MOST_TICKS), _LEFT, _WIDTH - _RIGHT)
    up = _Axis(min(ys), max(ys), _HEIGHT - _BOTTOM, _TOP)
    _draw_grid(draw, across, up)
    legend_end: float = _WIDTH - _RIGHT
    for (name, line), colour in reversed(list(zip(series.items(), _COLOURS, strict=False))):
        _draw_line(draw, [(across.pixel(x), up.pixel(y)) for x, y in line], colour)
        draw.text((legend_end, _TOP - 2 * _GAP), name, colour, anchor="rs")
        legend_end -= draw.textlength(name) + 2 * _GAP
    return image


class _Axis:
    """Round numbers that cover `low` to `high`, spread over the pixels `start` to `end`."""

    def __init__(self, low: float, high: float, start: int, end: int) -> None:
        if math.isclose(low, high):
            low, high = low - 1, high + 1
        least = (high - low) / _MOST_TICKS
        power = 10 ** math.floor(math.log10(least))
        step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
        self.ticks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
        self.start, self.end = start, end

    def pixel(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.end - self.start)


def _draw_grid(draw: ImageDraw.ImageDraw, across: _Axis, up: _Axis) -> None:
    for tick in up.ticks:
        y = up.pixel(tick)
        draw.line([(across.start, y), (across.end, y)], _GRID, _SHRINK)
        draw.text((across.start - _GAP, y), f"{tick:g}", _FAINT, anchor="rm")
    for tick in across.ticks:
        draw.text((across.pixel(tick), up.start + _GAP), f"{tick:g}", _FAINT, anchor="ma")
    middle = (across.start + across.end) / 2
    draw.text((middle, up.start + 2 * _GAP + _TEXT_SIZE), "iteration", _FAINT, anchor="ma")


def _draw_line(draw: ImageDraw.ImageDraw, pixels: list[Point], colour: str) -> None:
    if len(pixels) > 1:
        draw.line(pixels, colour, _LINE_WIDTH)
    for pixel in pixels if len(pixels) <= _MOST_DOTS else []:
        draw.circle(pixel, _DOT_RADIUS, colour)
