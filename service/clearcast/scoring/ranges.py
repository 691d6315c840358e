"""Many ranges of whole numbers as one array, such as the quarter-hours of many intervals."""

import numpy as np

from clearcast.tables import Ints


def consecutive(first: Ints, count: Ints) -> tuple[Ints, Ints]:
    """Range `n` has `count[n]` numbers from `first[n]` on. Gives the `n` of each number, and the numbers."""
    owner = np.repeat(np.arange(len(count)), count)
    return owner, np.arange(len(owner)) + (first - count.cumsum() + count)[owner]
