"""The delay and the dimension that unfold a series into its phase space. Rows are lags, newest first."""

import numpy as np
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KDTree

from clearcast.tables import Floats

LONGEST_DELAY, HIGHEST_DIMENSION = 6, 5  # Together they must fit in the frame's lags.


def delay(lags: Floats) -> int:
    """The first minimum of mutual information, or where it has fallen to a fifth (Abarbanel's rule)."""
    bins = np.digitize(lags, np.quantile(lags[:, 0], np.arange(1, 8) / 8))
    information = [mutual_info_score(bins[:, 0], bins[:, step]) for step in range(LONGEST_DELAY + 1)]
    for step in range(1, LONGEST_DELAY):
        if information[step] <= max(information[0] / 5, information[step + 1]):
            return step
    return LONGEST_DELAY


def dimension(lags: Floats, step: int) -> int:
    """The first with under 2% of false nearest neighbours, or else the one with the fewest.

    After Kennel et al. (1992), a neighbour is false if the next coordinate moves it away by over ten times
    its distance, or to over two standard deviations.
    """
    points = np.unique(lags[:, HIGHEST_DIMENSION * step :: -step], axis=0)
    if len(points) < 2:
        return 1
    shares = []
    for count in range(1, HIGHEST_DIMENSION + 1):
        distances, nearest = KDTree(points[:, :count]).query(points[:, :count], k=2)
        # Among equal points, a point need not come first in its own list.
        other = np.where(nearest[:, 1] == np.arange(len(points)), nearest[:, 0], nearest[:, 1])
        moved = np.abs(points[:, count] - points[other, count])
        false = (moved > 10 * distances[:, 1]) | (np.hypot(moved, distances[:, 1]) > 2 * lags[:, 0].std())
        shares.append(max(false.mean(), 0.02))
    return int(np.argmin(shares)) + 1
