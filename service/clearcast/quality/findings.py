"""Settings that contradict a station's data, and sensors that need care."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.quality import gain, hemisphere, scale
from clearcast.quality.clock import DAYLIGHT_ERROR_MIN, clock_errors, minutes_apart
from clearcast.quality.recent import DAYS_NEEDED, recent_days
from clearcast.quality.report import Finding, SensorReport, StationReport
from clearcast.quality.zones import Signs, signs_by_zone

__all__ = ["DAYS_NEEDED", "sensor_findings"]

MINUTES_PER_DEGREE = 4
LEAST_MIRRORED_MIN = 40  # Nearer to Greenwich, a wrong sign cannot be told from a wrong stamp.
LEAST_METER_ERROR_MIN = 150  # Less may be shade, or snow that slides off by noon.
SPOILING_ERROR_MIN = 180  # With more, daylight is taken for night, and the days tell nothing of the latitude.
MODELLED_KINDS = ("open-meteo", "nasa-power")  # They give whatever position is asked for, in true time.


class Seen(NamedTuple):
    """What one station's days show. A number is NaN where there is nothing to show."""

    typical_shift_min: float
    clock_error_min: float
    right_day_length: bool
    wrong_day_length: bool
    right_seasons: bool
    wrong_seasons: bool
    low_index: float
    low_days: float
    too_high: bool
    high_index: float
    gain: float
    drifted: bool
    stepped: bool


def sensor_findings(
    stations: Mapping[str, Station], days: pd.DataFrame, today: Mapping[str, date]
) -> SensorReport:
    """What each station's days before its `today` say of its settings and its sensor.

    `days` is a table of `series.days`, best with the last `DAYS_NEEDED`. A wrong position explains the other
    symptoms, and a wrong clock those of the scale, so only the first cause is reported.
    """
    if not stations:
        return {}
    recent = recent_days(stations, days, today)
    columns = (
        *clock_errors(recent),
        *hemisphere.by_day_length(recent),
        *hemisphere.by_seasons(recent),
        *scale.too_low(recent),
        *scale.too_high(recent),
        *gain.sensor_gain(recent),
    )
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return {name: _report(one, Seen(*row)) for (name, one), row in zip(stations.items(), rows, strict=True)}


def _report(station: Station, seen: Seen) -> StationReport:
    zone = signs_by_zone(station.latitude, station.longitude, station.timezone)
    if station.source and station.source.kind in MODELLED_KINDS:
        return StationReport(findings=(*_latitude_by_zone(station, zone), *_longitude_by_zone(station, zone)))
    if not station.source:
        return StationReport(_rounded(seen.typical_shift_min, 1), None, tuple(_of_meter(station, seen, zone)))
    findings = [*_latitude(station, seen, zone), *_longitude(station, seen, zone)] or [*_clock(station, seen)]
    findings = findings or [*_scale(seen)]
    return StationReport(_rounded(seen.typical_shift_min, 1), _rounded(seen.gain, 3), tuple(findings))


def _of_meter(station: Station, seen: Seen, zone: Signs) -> list[Finding]:
    """Its days come through a model of the plant at the stated position, so they cannot confirm that.

    The model also learns the level, and an inverter's day is shorter than the sun's.
    """
    error_min = seen.clock_error_min if abs(seen.clock_error_min) > LEAST_METER_ERROR_MIN else np.nan
    seen = seen._replace(clock_error_min=error_min, wrong_day_length=False)
    by_zone = [*_latitude_by_zone(station, zone), *_longitude_by_zone(station, zone)]
    by_data = [*_latitude(station, seen, zone), *_longitude(station, seen, zone)]
    return by_zone or by_data or [*_clock(station, seen)]


def _rounded(value: float, decimals: int) -> float | None:
    return None if np.isnan(value) else round(value, decimals)


def _wrong_sign(station: Station, key: str, evidence: str, otherwise: str = "") -> Finding:
    negative = "south" if key == "latitude" else "west"
    remedy = f"check the {key}'s sign ({negative} is negative): try {key} = {-getattr(station, key):.10g}"
    return Finding(f"check_{key}", key, f"{evidence}; {remedy}{otherwise}", degrades=True)


def _outside_zone(station: Station, key: str) -> Finding:
    evidence = f"{key} {getattr(station, key):.10g} is far from where {station.timezone} is kept"
    return _wrong_sign(station, key, evidence, ", or correct timezone")


def _latitude_by_zone(station: Station, zone: Signs) -> list[Finding]:
    return [_outside_zone(station, "latitude")] if zone.wrong_latitude else []


def _longitude_by_zone(station: Station, zone: Signs) -> list[Finding]:
    return [_outside_zone(station, "longitude")] if zone.wrong_longitude else []


def _latitude(station: Station, seen: Seen, zone: Signs) -> list[Finding]:
    if abs(seen.clock_error_min) > SPOILING_ERROR_MIN:
        return _latitude_by_zone(station, zone)
    if seen.right_day_length:
        return []
    if seen.wrong_day_length:
        evidence = "the days are as long as in the other hemisphere"
        return [_wrong_sign(station, "latitude", evidence, ", or check the dates")]
    if seen.wrong_seasons and not zone.right_latitude:
        evidence = "the totals follow the seasons of the other hemisphere"
        return [_wrong_sign(station, "latitude", evidence, ", or check the scale")]
    return [] if seen.right_seasons else _latitude_by_zone(station, zone)


def _longitude(station: Station, seen: Seen, zone: Signs) -> list[Finding]:
    mirrored_min = 2 * MINUTES_PER_DEGREE * station.longitude  # Where noon is, if the sign is wrong.
    to_mirrored, to_given = (float(minutes_apart(seen.typical_shift_min, noon)) for noon in (mirrored_min, 0))
    telling = minutes_apart(mirrored_min, 0) > LEAST_MIRRORED_MIN
    mirrored = telling and to_mirrored < min(DAYLIGHT_ERROR_MIN, to_given / 2)
    if mirrored and not np.isnan(seen.clock_error_min) and not zone.right_longitude:
        evidence = f"the readings' noon is {seen.clock_error_min:+.0f} min from solar noon"
        otherwise = "" if zone.wrong_longitude else ", or check stamp_timezone"
        return [_wrong_sign(station, "longitude", evidence, otherwise)]
    confirmed = telling and to_given < min(DAYLIGHT_ERROR_MIN, to_mirrored / 2)
    return [] if confirmed else _longitude_by_zone(station, zone)


def _clock(station: Station, seen: Seen) -> Iterator[Finding]:
    if np.isnan(seen.clock_error_min):
        return
    feed, settings = ("source", station.source) if station.source else ("meter", station.meter)
    evidence = f"the readings' noon is {seen.clock_error_min:+.0f} min from solar noon"
    if settings and settings.kind == "table":
        key = f"{feed}.stamp_timezone"
        remedy = (
            f"set {key} to the zone that the logger keeps, and {feed}.stamp to what a stamp marks "
            '(an interval\'s "start" or "end", or an "instant")'
        )
    else:
        key = f"{feed}.stamp"
        remedy = f"check {key}, and the clock and zone of whatever writes to the database"
    yield Finding("check_stamp_timezone", key, f"{evidence}; {remedy}; else check the longitude", True)


def _scale(seen: Seen) -> Iterator[Finding]:
    way = "lower" if seen.gain < 1 else "higher"
    change = f"clear days now read {abs(seen.gain - 1):.0%} {way} than before"
    remedy = "check source.unit, source.scale and the sensor's calibration"
    if seen.stepped:
        evidence = change
        remedy = "check the sensor; after a swap, correct source.scale and exclude the days it does not fit"
    elif seen.too_high:
        level = "" if np.isnan(seen.high_index) else f"{seen.high_index:.2f} times the clear sky, "
        evidence = f"several recent days read {level}more than any sky gives"
    elif not np.isnan(seen.low_index):
        evidence = f"no day of the last {seen.low_days:.0f} passes {seen.low_index:.2f} of the clear sky"
    else:
        if seen.drifted:
            care = "clean" if seen.gain < 1 else "level"
            yield Finding("sensor_drift", "source.scale", f"{change}; {care} or calibrate the sensor", False)
        return
    yield Finding("check_scale", "source.scale", f"{evidence}; {remedy}", degrades=True)
