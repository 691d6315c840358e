"""Files and services in; one sample type out.

Each function takes the cursor that its last call returned, or an empty one for the whole history.
"""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import pandas as pd

from clearcast.config import ConfigError, Slot, Station
from clearcast.config.sources import Benchmark, Sensor, TableGuidance, TableMeter, TableSource
from clearcast.series.quantities import GHI, POWER
from clearcast.series.samples import Samples
from clearcast.sources.base import Cursor, Fetched, Reading, SourceError
from clearcast.times import from_unix
from clearcast.times.columns import as_moments

__all__ = [
    "Cursor",
    "Fetched",
    "SourceError",
    "read_availability",
    "read_benchmark",
    "read_guidance",
    "read_meter",
    "read_source",
]

# Each kind's module, imported on first use. Its `read` takes the kind's settings, a site, a cursor and now.
READERS = {
    "table": "table",
    "prometheus": "prometheus",
    "influxdb": "influxdb",
    "open-meteo": "open_meteo.history",
    "nasa-power": "nasa_power",
}


def read_source(station: Station, cursor: Cursor, now: float) -> Fetched:
    """The station's irradiance beyond `cursor`; nothing if it has no source."""
    if (source := station.source) is None:
        return Fetched(None, cursor)
    reading = _read(READERS[source.kind], source, station, cursor, now)
    if isinstance(source, Sensor) and source.tilt and source.azimuth is not None:
        from clearcast.sources.tilt import to_horizontal

        level = [to_horizontal(station, samples, source.tilt, source.azimuth) for samples in reading.samples]
        reading = replace(reading, samples=tuple(level))
    return _fetched(reading, GHI)


def read_meter(station: Station, cursor: Cursor, now: float) -> Fetched:
    """The plant's output beyond `cursor`; nothing if it has no meter."""
    if not isinstance(meter := station.meter, TableMeter):
        return Fetched(None, cursor)
    table = TableSource(kind="table", path=meter.path, ghi_column="power_kw", unit="W/m2")
    return _fetched(_read("table", table, station, cursor, now), POWER)


def read_guidance(station: Station, cursor: Cursor, now: float, leads: Sequence[Slot] = ()) -> Fetched:
    """The station's guidance beyond `cursor`. `leads` are the slots that it must serve."""
    if station.guidance is None:
        return Fetched(None, cursor)
    if station.guidance.kind == "table":
        return _fetched(_read("table", station.guidance, station, cursor, now), GHI)
    return _fetched(_read("open_meteo.guidance", station.guidance, station, cursor, now, slots=leads), GHI)


def read_benchmark(station: Station, benchmark: Benchmark, cursor: Cursor, now: float) -> Fetched:
    """Someone else's power forecasts beyond `cursor`."""
    table = TableGuidance(kind="table", path=benchmark.path, ghi_column="power_kw", unit="W/m2")
    return _fetched(_read("table", table, station, cursor, now), POWER)


def read_availability(station: Station, cursor: Cursor, now: float) -> Fetched:
    """All of the plant's limits if they have changed, even if none is left."""
    if station.availability is None:
        return Fetched(None, cursor)
    raise SourceError("availability tables cannot be read yet")


def _read(module: str, settings: object, station: Station, cursor: Cursor, now: float, **more: object) -> Any:
    try:
        return import_module(f"{__name__}.{module}").read(settings, station, cursor, now, **more)
    except ConfigError as error:  # A secret that cannot be read.
        raise SourceError(str(error)) from None


def _fetched(reading: Reading | Fetched, name: str) -> Fetched:
    if isinstance(reading, Fetched):
        return reading
    tables = []
    for part in reading.samples:
        columns = {"start": as_moments(part.start), "end": as_moments(part.end), name: part.ghi_w_m2}
        if part.available is not None:
            columns["available_at"] = as_moments(part.available)
            if name == GHI:
                columns |= {"model": part.model, "archived": part.archived}
        tables.append(pd.DataFrame(columns | part.weather))
    if not tables:
        return Fetched(None, reading.cursor, reading.bad_rows, reading.how, reading.lacking)
    table = pd.concat(tables, ignore_index=True)
    if "model" in table:
        table["model"] = table["model"].astype("category")
    written_at = part.written_at and from_unix(part.written_at)
    samples = Samples(table, part.daily, part.unit if name == GHI else "kW", written_at or None)
    return Fetched(samples, reading.cursor, reading.bad_rows, reading.how, reading.lacking)
