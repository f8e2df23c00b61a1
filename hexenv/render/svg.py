"""The board as an SVG document."""

from functools import partial
from html import escape

from hexenv.render.drawing import BACKGROUND, draw
from hexenv.render.scene import Scene
from hexenv.render.shapes import Disc, Label, Layout, Line, Polygon, Ring, Shape

SIZE = 560


def to_svg(scene: Scene) -> str:
    return svg_of(partial(draw, scene), SIZE, SIZE, BACKGROUND)


def svg_of(layout: Layout, width: int, height: int, background: str) -> str:
    """A self-contained SVG picture, with no scripts, styles or ids to clash with a host page."""
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" aria-label="Hex Connect-6 board" '
            'font-family="Helvetica, Arial, sans-serif" stroke-linecap="round">',
            f'<rect width="{width}" height="{height}" fill="{background}"/>',
            *map(_element, layout(width, height)),
            "</svg>",
        ]
    )


def _element(shape: Shape) -> str:
    match shape:
        case Polygon(corners, colour):
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
            return f'<polygon points="{points}" fill="{colour}"/>'
        case Disc((x, y), radius, colour):
            return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{colour}"/>'
        case Ring((x, y), radius, stroke, colour):
            return (
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="none" '
                f'stroke="{colour}" stroke-width="{stroke:.1f}"/>'
            )
        case Line((x1, y1), (x2, y2), stroke, colour):
            return (
                f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" '
                f'stroke="{colour}" stroke-width="{stroke:.1f}"/>'
            )
        case Label((x, y), text, size, colour, anchor):
            return (
                f'<text x="{x:.1f}" y="{y:.1f}" dy="0.35em" font-size="{size:.1f}" '
                f'fill="{colour}" text-anchor="{anchor}">{escape(text)}</text>'
            )
    raise TypeError(f"cannot draw {shape!r}")
