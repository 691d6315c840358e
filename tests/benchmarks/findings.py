"""What the checks on settings find at real stations, every two weeks and at several ages."""

import time
import timeit

import numpy as np
import pandas as pd

from clearcast import config
from clearcast.loading import read_station
from clearcast.quality.findings import DAYS_NEEDED, sensor_findings
from clearcast.tables import station_column
from tests.support import SHARED

SETS = ("archive", "paper", "neighbours", "hourly", "guided", "guided-rough", "leads")
AGES_DAYS = (7, 30, 120, DAYS_NEEDED)


def measured_days(name):
    """Each station of a data set, with its days."""
    folder = SHARED / "data" / name
    keys = ["id", "latitude", "longitude", "altitude_m", "timezone"]
    for site in pd.read_csv(folder / "stations.csv")[keys].to_dict("records"):
        site["source"] = {"kind": "table", "path": "{id}.csv"}
        (station,) = config.parse({"stations": [site]}, folder).stations
        yield station, read_station(station, time.time()).records.days


def as_of(station, days, dates, age_days=DAYS_NEEDED):
    """The arguments of `sensor_findings` for one station on many dates, as if each were another station."""
    dates, ids = pd.DatetimeIndex(dates), [str(n) for n in range(len(dates))]
    first, last = (days["date"].searchsorted(dates - pd.Timedelta(days=back)) for back in (age_days, 0))
    rows = np.concatenate([np.arange(*span) for span in zip(first, last, strict=True)])
    copies = days.take(rows).assign(station=station_column(ids, last - first))
    return dict.fromkeys(ids, station), copies, dict(zip(ids, dates.date, strict=True))


if __name__ == "__main__":
    rows = []
    for name in SETS:
        for station, days in measured_days(name):
            dates = days["date"][1::14]
            for age in AGES_DAYS:
                reports = sensor_findings(*as_of(station, days, dates, age)).values()
                reasons = (report.findings[0].reason if report.findings else "none" for report in reports)
                rows += [(name, station.id, *row) for row in zip(dates, reasons, strict=True)]
    found = pd.DataFrame(rows, columns=["set", "station", "date", "reason"])
    print((100 * pd.crosstab(found["set"], found["reason"], normalize="index")).round(2).to_string())
    degraded = found[found["reason"].str.startswith("check_")]
    print(degraded.groupby(["set", "station", "reason"])["date"].agg(["size", "min", "max"]).to_string())
    batch = as_of(station, days, days["date"][-100:])
    cpu_s = min(timeit.repeat(lambda: sensor_findings(*batch), timer=time.process_time, number=1))
    print(f"100 stations with two years of hours take {1000 * cpu_s:.0f} ms of CPU.")
