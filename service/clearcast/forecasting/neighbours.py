"""Which other stations a station looks at."""

import numpy as np

from clearcast.config import Config, Station
from clearcast.features.local import EARTH_RADIUS_KM

NEAREST_KM, FARTHEST_KM = 15, 400  # Nearer, the sky is the same; weather seldom travels farther in a day.
_NEAREST, _FARTHEST = np.cos(NEAREST_KM / EARTH_RADIUS_KM), np.cos(FARTHEST_KM / EARTH_RADIUS_KM)


class Neighbourhood:
    """Closeness is the cosine of the arc between two stations."""

    def __init__(self, config: Config) -> None:
        self._stations = config.stations
        self._position = {station.id: n for n, station in enumerate(config.stations)}
        # The index that a meter gives changes with each retraining of its plant.
        self._has_sensor = np.array([station.source is not None for station in config.stations])
        north, east = np.radians([(station.latitude, station.longitude) for station in config.stations]).T
        self._points = np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])

    def of(self, station: Station) -> list[Station]:
        """Up to `station.neighbours`, spread as widely as they can be: weather may come from any side."""
        closeness = self._points[:, self._position[station.id]] @ self._points
        near = np.flatnonzero((closeness <= _NEAREST) & (closeness >= _FARTHEST) & self._has_sensor)
        points, closeness, chosen = self._points[:, near], closeness[near], list[Station]()
        while len(near) and len(chosen) < station.neighbours and closeness.min() <= _NEAREST:
            pick = closeness.argmin()
            chosen.append(self._stations[near[pick]])
            closeness = np.maximum(closeness, points[:, pick] @ points)
        return chosen


def neighbours_of(config: Config) -> dict[str, tuple[str, ...]]:
    """For `Records.neighbours`."""
    neighbourhood = Neighbourhood(config)
    return {one.id: tuple(other.id for other in neighbourhood.of(one)) for one in config.stations}
