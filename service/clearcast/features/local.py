"""Features that only a station's own fit weighs: its hours, its weather and its neighbours.

Each is centred, and multiplied by a gain that sets how readily the ridge regression believes it. The gains
were chosen on the pretraining stations.
"""

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.features.arrays import Columns
from clearcast.features.known_days import KnownDays, OpenDay
from clearcast.models.distribution import TYPICAL_INDEX
from clearcast.series.records import Records
from clearcast.tables import Floats, station_codes
from clearcast.times import YEAR_DAYS

EARTH_RADIUS_KM = 6371
LARGEST = 4  # After the gain, so that one faulty day cannot move a forecast far.
CONSTANT_GAIN, EXPECTED_GAIN, LAST_DAY_GAIN, HOURS_GAIN, NEIGHBOURS_GAIN, WEATHER_GAIN = 1.5, 4, 3, 8, 6, 0.7
USUAL_ANOMALY = {
    "temp_min_c": 4,
    "temp_max_c": 4,
    "humidity_pct": 12,
    "pressure_hpa": 7,
    "precip_mm": 1,
    "wind_m_s": 1.5,
    "temp_range_c": 4,
}
SLOPE_KM = 100  # The neighbours' slopes are per this distance.
SLOPE_PENALTY = 0.3  # Flattens the plane where the neighbours are close, or in a line.

STEADY = ("constant", "year_sine", "year_cosine", "expected_index")  # They hold at any gap.
NEIGHBOURS = ("neighbours_mean", "neighbours_eastward", "neighbours_northward")
LOCAL_FEATURES = frozenset(
    {*STEADY, "last_day", "last_evening", "today_so_far", *NEIGHBOURS}
    | {f"{name}_{kind}" for name in USUAL_ANOMALY for kind in ("anomaly", "change")}
)


def local_features(records: Records, requests: pd.DataFrame, known: KnownDays, expected: Floats) -> Columns:
    """`expected` is the pretrained history model's mean index. What is unknown is 0."""
    year_rad = known.target_day * (2 * np.pi / YEAR_DAYS)
    last, open_day = known.last("clearsky_index"), known.open_day
    morning = (open_day.so_far("index_so_far") - expected) * np.sqrt(open_day.so_far("coverage"))
    weather = {
        name: values[:, :2] * WEATHER_GAIN / USUAL_ANOMALY[name]
        for name, values in known.weather_anomalies.items()
    }
    columns = {
        "constant": np.full(len(last), CONSTANT_GAIN),
        "year_sine": np.sin(year_rad),
        "year_cosine": np.cos(year_rad),
        "expected_index": (expected - TYPICAL_INDEX) * EXPECTED_GAIN,
        "last_day": (last - expected) * LAST_DAY_GAIN,
        "last_evening": (known.last("evening_index") - last) * HOURS_GAIN,
        "today_so_far": np.where(open_day.day > known.last_day, morning, 0) * HOURS_GAIN,
        **{f"{name}_anomaly": values[:, 0] for name, values in weather.items()},
        **{f"{name}_change": values[:, 0] - values[:, 1] for name, values in weather.items()},
        **{name: values * NEIGHBOURS_GAIN for name, values in _neighbours(records, requests, known).items()},
    }
    return dict(zip(columns, bounded(np.array(list(columns.values()))), strict=True))


def bounded(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values.clip(-LARGEST, LARGEST))


def _neighbours(records: Records, requests: pd.DataFrame, known: KnownDays) -> dict[str, Floats]:
    """The last observed day's index among the neighbours, against the station's own.

    It is their mean difference, and the slopes of a plane through them all. One that has not reported counts
    as alike.
    """
    ids, station = station_codes(requests)
    others = [records.neighbours.get(name, ()) for name in ids]
    summary = np.zeros((3, len(requests)))  # The mean, and the slopes to the east and to the north.
    if most := max(map(len, others)):
        codes, offsets = np.full((len(ids), most), -1), np.zeros((len(ids), most + 1, 3))
        position = {name: n for n, name in enumerate(known.calendar.stations.tolist())}
        for n, (name, near) in enumerate(zip(ids, others, strict=True)):
            codes[n, : len(near)] = [position[other] for other in near]
            offsets[n, : len(near) + 1] = [
                (1, *_east_and_north(records.stations[name], records.stations[other]))
                for other in (name, *near)
            ]
        request, slot = np.nonzero(codes[station] >= 0)
        asked = {
            "station": pd.Categorical.from_codes(codes[station[request], slot], known.calendar.stations),
            "issue_time": requests["issue_time"].array[request],
        }
        theirs = OpenDay(records, known.calendar, pd.DataFrame(asked)).index_on(known.last_day[request])
        apart = np.zeros((len(requests), most))
        apart[request, slot] = np.nan_to_num(theirs - known.last("clearsky_index")[request]).clip(-1, 1)

        design = offsets.transpose(0, 2, 1)  # By (station, coefficient, point); the first point is its own.
        solver = np.linalg.solve(
            design @ offsets + np.diag([0, SLOPE_PENALTY, SLOPE_PENALTY]), design[:, :, 1:]
        )
        summary = np.einsum("rcn,rn->cr", solver[station], apart)
        summary[0] = apart.sum(axis=1) / offsets[station, :, 0].sum(axis=1)
    return dict(zip(NEIGHBOURS, summary, strict=True))


def _east_and_north(station: Site, other: Site) -> Floats:
    """How far the other lies, in units of SLOPE_KM."""
    degrees = np.array([other.longitude - station.longitude, other.latitude - station.latitude])
    angles = np.radians((degrees + 180) % 360 - 180)
    return np.asarray(angles * [np.cos(np.radians(station.latitude)), 1] * EARTH_RADIUS_KM / SLOPE_KM)
