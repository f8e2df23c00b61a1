"""What `render()` gives in each mode."""

from typing import Any

from hexenv import checks, render
from hexenv.game import HexGame, scene_of

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 4


def checked_mode(render_mode: Any) -> str | None:
    return checks.one_of("render_mode", render_mode, (None, *RENDER_MODES))


def display(game: HexGame, render_mode: str | None) -> Any:
    """The board as text or as a picture; in `human` mode it is printed instead."""
    if render_mode is None:
        raise ValueError(f"to render, make the environment with a render_mode: {RENDER_MODES}")
    if render_mode == "rgb_array":
        return render.to_rgb(scene_of(game))
    if render_mode == "ansi":
        return str(game)
    print(game, end="\n\n")
    return None
