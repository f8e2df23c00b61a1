"""The view of the player who is not to move."""

from hexenv.engine.jit import helper
from hexenv.engine.planes import ENEMY, ENEMY_WINDOWS, MOVER, OWN, OWN_WINDOWS, STONES_LEFT, Planes


@helper
def change_sides(planes: Planes) -> None:
    """Turn the mover's flat `planes` into those of the other player, who has no stones left."""
    for cell in range(planes.shape[1]):
        for own, enemy in ((OWN, ENEMY), (OWN_WINDOWS, ENEMY_WINDOWS)):
            planes[own, cell], planes[enemy, cell] = planes[enemy, cell], planes[own, cell]
        planes[MOVER, cell] = 1 - planes[MOVER, cell]
        planes[STONES_LEFT, cell] = 0
