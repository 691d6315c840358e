"""Settings that contradict a station's data, and sensors that need care."""

from collections.abc import Mapping
from datetime import date, datetime

import pandas as pd

from clearcast.config import Station
from clearcast.quality.report import Finding, SensorReport, StationReport
from clearcast.times import HOUR_S, zone_info

DAYS_NEEDED = 770


def sensor_findings(
    stations: Mapping[str, Station], days: pd.DataFrame, today: Mapping[str, date]
) -> SensorReport:
    """What each station's days before its `today` say of its settings and its sensor."""
    return {name: StationReport(findings=_longitude(one, today[name])) for name, one in stations.items()}


def _longitude(station: Station, today: date) -> tuple[Finding, ...]:
    offset = datetime(today.year, 1, 1, tzinfo=zone_info(station.timezone)).utcoffset()
    zone_h = offset.total_seconds() / HOUR_S if offset else 0
    given, flipped = (abs((sign * station.longitude / 15 - zone_h + 12) % 24 - 12) for sign in (1, -1))
    if given > 3.5 and flipped < 2.5:
        text = (
            f"noon is {given:.0f} h off in {station.timezone}; check the longitude's sign (west is negative)"
        )
        return (Finding("check_longitude", "longitude", text, degrades=True),)
    return ()
