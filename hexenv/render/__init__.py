"""Internal: pictures of a list of stones, as text, SVG and pixels. +r is drawn downward."""

from hexenv.render.raster import to_gif, to_rgb
from hexenv.render.scene import Scene
from hexenv.render.svg import to_svg
from hexenv.render.text import printable, shortened, to_text

__all__ = ["Scene", "printable", "shortened", "to_gif", "to_rgb", "to_svg", "to_text"]
