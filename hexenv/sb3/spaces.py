"""Recognising the environments' observations, with or without `mask_in_observation`."""

from gymnasium import spaces

from hexenv.checks import quote
from hexenv.engine.planes import PLANES


def window_of(observation_space: spaces.Space) -> int:
    """The width of the view that a hexenv observation space describes."""
    planes = observation_space
    if isinstance(planes, spaces.Dict) and set(planes) == {"observation", "action_mask"}:
        planes = planes["observation"]
    match planes.shape:
        case (depth, window, width) if depth == PLANES and width == window:
            return window
    raise ValueError(
        f"hexenv observations have shape ({PLANES}, window, window), not {quote(planes)}"
    )
