"""Recognising the environments' observations, with or without `mask_in_observation`."""

from gymnasium import spaces

from hexenv.checks import quote
from hexenv.engine.view.planes import PLANES


def planes_of(space: spaces.Space) -> spaces.Space:
    if isinstance(space, spaces.Dict) and set(space) == {"observation", "action_mask"}:
        return space["observation"]
    return space


def window_of(observation_space: spaces.Space) -> int:
    """The width of the view that a hexenv observation space describes."""
    planes = planes_of(observation_space)
    match planes.shape:
        case (depth, window, width) if depth == PLANES and width == window:
            return window
    raise ValueError(
        f"hexenv observations have shape ({PLANES}, window, window), not {quote(planes)}"
    )
