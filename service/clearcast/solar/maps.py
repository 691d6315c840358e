"""pvlib's world maps of altitude and of Linke turbidity.

pvlib's own look-ups open a map on every call, which costs more than a whole forecast.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pvlib

from clearcast.config import Site
from clearcast.tables import Floats

# How the maps are encoded, from `pvlib.location.lookup_altitude` and `pvlib.clearsky.lookup_linke_turbidity`.
CELLS_PER_DEGREE = 12
ALTITUDE_STEP_M, LOWEST_ALTITUDE_M, NO_ALTITUDE = 28, -450, 255
TURBIDITY_STEPS_PER_UNIT = 20

_CACHE_BYTES = 2**25  # The maps are compressed in tiles of 0.4 MB; this holds those of a continent or two.
_CACHE_SLOTS = 10007  # HDF5 asks for a prime, about a hundred times the number of tiles.


def altitude_m(site: Site) -> float:
    """The stated altitude, or else the map's: the mean of a cell of about 9 km, and 0 at sea."""
    if site.altitude_m is not None:
        return site.altitude_m
    step = int(_cell("Altitude.h5", "Altitude", site.latitude, site.longitude))
    return 0.0 if step == NO_ALTITUDE else float(LOWEST_ALTITUDE_M + step * ALTITUDE_STEP_M)


def monthly_linke_turbidity(site: Site) -> Floats:
    """From January to December (Remund et al. 2003)."""
    steps = _cell("LinkeTurbidities.h5", "LinkeTurbidity", site.latitude, site.longitude)
    return np.asarray(steps / TURBIDITY_STEPS_PER_UNIT)


@cache
def _map(file: str, name: str) -> Any:
    path = Path(pvlib.__file__).parent / "data" / file
    return h5py.File(path, rdcc_nbytes=_CACHE_BYTES, rdcc_nslots=_CACHE_SLOTS, rdcc_w0=0)[name]


@lru_cache(maxsize=2**15)
def _cell(file: str, name: str, latitude: float, longitude: float) -> Any:
    cells = _map(file, name)
    row = min(int((90 - latitude) * CELLS_PER_DEGREE), cells.shape[0] - 1)
    column = min(int((longitude + 180) * CELLS_PER_DEGREE), cells.shape[1] - 1)
    return cells[row, column]
