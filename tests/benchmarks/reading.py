"""The CPU time of reading tables, against pandas in the same run; and how well a tilted sensor gives GHI.

python -m tests.benchmarks.reading [tilt]
"""

import json
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pvlib

from clearcast.config import Site, parse
from clearcast.series.samples import Samples
from clearcast.sources import read_source
from clearcast.sources.tilt import to_horizontal

REPEATS = 3
STATIONS = 200


def station(path):
    site = {"id": "a", "latitude": 52, "longitude": 13, "timezone": "Europe/Berlin"}
    return parse({"stations": [site | {"source": {"kind": "table", "path": path}}]}, Path()).stations[0]


def timed(work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def read(site, cursor):
    """Seconds taken, and the cursor as the database would give it back."""
    seconds, reading = timed(read_source, site, cursor, time.time())
    return seconds, json.loads(json.dumps(reading.cursor))


def append_minutes(path, first_day, days):
    minutes = np.datetime64("2015-01-01", "m") + np.arange(first_day * 1440, (first_day + days) * 1440)
    sun = np.maximum(-np.cos(minutes.astype(int) / 1440 * 2 * np.pi), 0)
    ghi = (sun * np.random.default_rng(first_day).uniform(100, 900, len(sun))).round(1)
    stamps = np.datetime_as_string(minutes, "s", "UTC").tolist()
    with path.open("a") as file:
        file.writelines(f"{stamp},{value}\n" for stamp, value in zip(stamps, ghi.tolist(), strict=True))


def ten_years(folder):
    path = folder / "minutes.csv"
    path.write_text("time_utc_end,ghi_w_m2\n")
    for year in range(10):
        append_minutes(path, year * 365, 365)
    site, runs = station(path), []
    for day in range(3650, 3650 + REPEATS):
        plain = timed(pd.read_csv, path, parse_dates=["time_utc_end"])[0]
        first, cursor = read(site, {})
        append_minutes(path, day, 1)
        appended, cursor = read(site, cursor)
        runs.append((plain, first, appended, read(site, cursor)[0]))
    plain, first, appended, idle = np.min(runs, axis=0)
    tracemalloc.start()
    read(site, {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"Ten years of one-minute rows ({path.stat().st_size / 1e6:.0f} MB)")
    print(f"  pandas.read_csv with dates  {plain:.2f} s")
    print(f"  first read                  {first:.2f} s, {first / plain:.2f} times that")
    print(f"  its peak memory             {peak / 1e6:.0f} MB")
    print(
        f"  a day appended              {appended * 1e3:.0f} ms, 1/{first / appended:.0f} of the first read"
    )
    print(f"  nothing new                 {idle * 1e3:.2f} ms")


def daily(folder, weather):
    dates = pd.date_range("2024-01-01", periods=731, name="date")
    values = np.random.default_rng(0).uniform(1, 90, (731, 1 + len(weather))).round(1)
    *lines, last = pd.DataFrame(values, dates, ["ghi_wh_m2", *weather]).to_csv().splitlines(keepends=True)
    runs = []
    for n in range(STATIONS):
        path = folder / f"{n}.csv"
        path.write_text("".join(lines))
        site = station(path)
        plain = timed(pd.read_csv, path, parse_dates=["date"])[0]
        first, cursor = read(site, {})
        path.write_text("".join([*lines, last]))
        appended, cursor = read(site, cursor)
        runs.append((plain, first, appended, read(site, cursor)[0]))
    plain, first, appended, idle = np.median(runs, axis=0) * 1e3
    print(f"730 daily rows with {len(weather)} weather columns (median of {STATIONS} files)")
    print(f"  pandas {plain:.2f} ms; first read {first:.2f}; appended {appended:.2f}; idle {idle:.2f}")


def quarter_hours(folder):
    ends = pd.date_range("2024-01-01", periods=61 * 96, freq="15min")
    lines = [f"{end:%Y-%m-%dT%H:%M:%S}Z,{n % 96 * 7.3:.1f}\n" for n, end in enumerate(ends)]
    runs = []
    for n in range(STATIONS):
        path = folder / f"{n}.csv"
        path.write_text("".join(["time_utc_end,ghi_w_m2\n", *lines[:-97]]))
        site, run = station(path), []
        _, cursor = read(site, {})
        for added in (lines[-97:-1], lines[-1:]):
            with path.open("a") as file:
                file.writelines(added)
            seconds, cursor = read(site, cursor)
            run.append(seconds)
        runs.append(run)
    day, row = np.median(runs, axis=0) * 1e3
    print(f"60 days of quarter-hours (median of {STATIONS} files)")
    print(f"  a day appended {day:.2f} ms; a row appended {row:.2f}")


def in_plane(name, tilt, azimuth):
    """One of pvlib's typical years with a column `plane`, from its own beam and diffuse; and its site."""
    hours, about = pvlib.iotools.read_tmy3(Path(pvlib.__file__).parent / "data" / name, coerce_year=2021)
    site = {key: about[key] for key in ("latitude", "longitude")}
    middle = hours.shift(-30, freq="min")
    sun = pvlib.solarposition.get_solarposition(middle.index, **site)
    light = {part: middle[part] for part in ("dni", "ghi", "dhi")}
    light["dni_extra"] = pvlib.irradiance.get_extra_radiation(middle.index)
    plane = pvlib.irradiance.get_total_irradiance(
        tilt, azimuth, sun["apparent_zenith"], sun["azimuth"], **light, albedo=0.2, model="perez"
    )
    return hours.assign(plane=plane["poa_global"].fillna(0).to_numpy()), site


def tilted():
    for name in ("723170TYA.CSV", "703165TY.csv"):
        for tilt, azimuth in ((20, 180), (35, 180), (30, 270)):
            hours, site = in_plane(name, tilt, azimuth)
            end, plane = hours.index.as_unit("s").tz_convert("UTC"), hours["plane"].to_numpy()
            table = pd.DataFrame({"start": end - pd.Timedelta(hours=1), "end": end, "ghi_w_m2": plane})
            found = to_horizontal(Site(**site, timezone="UTC"), Samples(table), tilt, azimuth).table
            level, *others = np.reshape([hours["ghi"], found.ghi_w_m2, plane], (3, -1, 24)).sum(axis=2)
            error, raw = np.abs(others - level).mean(axis=1) / level.mean()
            bias = others[0].mean() / level.mean() - 1
            print(f"{name} {tilt}° {azimuth}°: {error:.1%} a day (bias {bias:+.1%}); unconverted {raw:.1%}")


def speed():
    weather = ["temp_min_c", "temp_max_c", "humidity_pct", "pressure_hpa", "precip_mm", "wind_m_s"]
    with tempfile.TemporaryDirectory() as scratch:
        daily(Path(scratch), [])
        daily(Path(scratch), weather)
        quarter_hours(Path(scratch))
        ten_years(Path(scratch))


if __name__ == "__main__":
    tilted() if sys.argv[1:] == ["tilt"] else speed()
