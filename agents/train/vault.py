"""Which past models are kept, and which of them a rating plays."""

from collections.abc import Collection

import numpy as np


def thinned(numbers: Collection[int], size: int) -> list[int]:
    """At most `size` of the numbers: the first, the last, and others as evenly as may be."""
    kept = sorted(numbers)
    while len(kept) > size:
        del kept[min(range(1, len(kept) - 1), key=lambda at: kept[at + 1] - kept[at - 1])]
    return kept


def opponents_among(numbers: Collection[int], most: int) -> list[int]:
    """The newest, and others at ever longer steps back, which tell less as they get weaker."""
    newest_first = sorted(numbers, reverse=True)
    if len(newest_first) <= most:
        return newest_first
    steps_back = np.geomspace(1, len(newest_first) - most + 1, most).round() - 1 + np.arange(most)
    return [newest_first[int(steps)] for steps in steps_back]
