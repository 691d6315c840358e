"""What a station's time zone says of its position. That needs no data at all."""

import re
from datetime import date
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from clearcast.config import Site
from clearcast.solar import maps
from clearcast.times import HOUR_S, local_moment

DEGREES_PER_HOUR = 15
# China's west is 3 h from its zone's meridian, and Alaska's 2.5 h in standard time.
FURTHEST_FROM_MERIDIAN_H, NEAR_MERIDIAN_H = 3.5, 2.5
ANY_DAY = date(2025, 1, 1)  # The limits leave room for summer time.

EARTH_RADIUS_KM = 6371
TIMES_NEARER = 3  # To the zone's city, for one sign to be more likely than the other.
# Plants keep their market's zone, so a place on land has to be much further off than one at sea.
FAR_AT_SEA_KM, FAR_ON_LAND_KM = 700, 3000
_PLACE = re.compile(r"^\w\w\t([+-])(\d\d)(\d\d)\d*([+-])(\d{3})(\d\d)\d*\t(\S+)", re.MULTILINE)


class Signs(NamedTuple):
    wrong_latitude: bool = False
    wrong_longitude: bool = False
    right_latitude: bool = False
    right_longitude: bool = False


@lru_cache(maxsize=2**15)
def signs_by_zone(latitude: float, longitude: float, timezone: str) -> Signs:
    """Whether the position, or one of its mirror images, lies where the zone is kept.

    A zone that is named for a city is held against that city's position in the time zone database. Any
    zone is held against the longitude of its meridian. Where neither tells, all four answers are False.
    """
    zone_h = (local_moment("UTC", ANY_DAY) - local_moment(timezone, ANY_DAY)).total_seconds() / HOUR_S
    given_h, mirrored_h = (
        abs((sign * longitude / DEGREES_PER_HOUR - zone_h + 12) % 24 - 12) for sign in (1, -1)
    )
    off_meridian = given_h > FURTHEST_FROM_MERIDIAN_H and mirrored_h < NEAR_MERIDIAN_H
    on_meridian = mirrored_h > FURTHEST_FROM_MERIDIAN_H and given_h < NEAR_MERIDIAN_H
    if (city := _cities().get(timezone)) is None:
        return Signs(wrong_longitude=off_meridian, right_longitude=on_meridian)

    km = {
        (north, east): _distance_km((north * latitude, east * longitude), city)
        for north in (1, -1)
        for east in (1, -1)
    }
    north, east = min(km, key=km.__getitem__)
    misplaced = km[1, 1] > TIMES_NEARER * km[north, east] and _far(latitude, longitude, timezone, km[1, 1])

    def clearly_nearer_than(mirrored: tuple[int, int]) -> bool:
        return km[mirrored] > max(TIMES_NEARER * km[north, east], FAR_AT_SEA_KM)

    latitude_tells, longitude_tells = clearly_nearer_than((-north, east)), clearly_nearer_than((north, -east))
    return Signs(
        wrong_latitude=misplaced and north < 0 and latitude_tells,
        wrong_longitude=off_meridian or (misplaced and east < 0 and longitude_tells),
        right_latitude=north > 0 and latitude_tells,
        right_longitude=on_meridian or (east > 0 and longitude_tells),
    )


def _far(latitude: float, longitude: float, timezone: str, km: float) -> bool:
    at_sea = maps.altitude_m(Site(latitude=latitude, longitude=longitude, timezone=timezone)) == 0
    return km > (FAR_AT_SEA_KM if at_sea else FAR_ON_LAND_KM)


def _distance_km(one: tuple[float, float], other: tuple[float, float]) -> float:
    """Along the great circle between two (latitude, longitude) pairs."""
    (latitude, longitude), (other_latitude, other_longitude) = np.radians([one, other])
    cosine = np.sin(latitude) * np.sin(other_latitude)
    cosine += np.cos(latitude) * np.cos(other_latitude) * np.cos(longitude - other_longitude)
    return float(EARTH_RADIUS_KM * np.arccos(cosine.clip(-1, 1)))


@cache
def _cities() -> dict[str, tuple[float, float]]:
    """The latitude and longitude of each zone's city."""

    def degrees(sign: str, whole: str, minutes: str) -> float:
        return float(f"{sign}1") * (int(whole) + int(minutes) / 60)

    places = _PLACE.findall((files("tzdata") / "zoneinfo" / "zone.tab").read_text("utf-8"))
    return {place[-1]: (degrees(*place[:3]), degrees(*place[3:6])) for place in places}
