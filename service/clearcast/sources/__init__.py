"""Files and services in; one sample type out.

Each function takes the cursor that its last call returned, or an empty one for the whole history.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module

from clearcast.config import ConfigError, Site, Slot, Station
from clearcast.config.sources import Benchmark, Sensor
from clearcast.sources.base import Cursor, Fetched, SourceError
from clearcast.sources.meters import read_signed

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
    fetched = _read(READERS[source.kind], source, station, cursor, now=now)
    if not (fetched.samples and isinstance(source, Sensor) and source.tilt and source.azimuth is not None):
        return fetched
    from clearcast.sources.tilt import to_horizontal

    if fetched.samples.daily:
        raise SourceError("daily totals of a tilted sensor cannot be turned into GHI; use finer data")
    level = to_horizontal(station, fetched.samples, source.tilt, source.azimuth)
    plane = f"tilt {source.tilt:g}°, azimuth {source.azimuth:g}°, turned into GHI"
    return replace(fetched, samples=level, how=fetched.how | {"plane": plane})


def read_meter(station: Station, cursor: Cursor, now: float) -> Fetched:
    """The plant's output beyond `cursor`; nothing if it has no meter."""
    if (meter := station.meter) is None:
        return Fetched(None, cursor)
    read = partial(_read, READERS[meter.kind], meter, station, now=now)
    return read_signed(read, cursor, find_sign=meter.scale > 0)


def read_guidance(
    station: Station, cursor: Cursor, now: float, leads: Sequence[Slot] = (), whole: bool = False
) -> Fetched:
    """The station's guidance beyond `cursor`; nothing if it has none.

    A weather service is asked for the runs that the slots in `leads` need, and with `whole` for all at once.
    """
    if station.guidance is None:
        return Fetched(None, cursor)
    if station.guidance.kind == "table":
        return _read("table", station.guidance, station, cursor, now)
    return _read("open_meteo.guidance", station.guidance, station, cursor, now, slots=leads, whole=whole)


def read_benchmark(station: Station, benchmark: Benchmark, cursor: Cursor, now: float) -> Fetched:
    """Someone else's power forecasts beyond `cursor`."""
    return _read("table", benchmark, station, cursor, now)


def read_availability(station: Station, cursor: Cursor, now: float) -> Fetched:
    """All of the plant's limits if they have changed, even if none is left. An open end is the year 2100."""
    if station.availability is None:
        return Fetched(None, cursor)
    return _read("availability", station.availability, station, cursor, now)


def _read(module: str, settings: object, site: Site, cursor: Cursor, now: float, **more: object) -> Fetched:
    try:
        fetched: Fetched = import_module(f"{__name__}.{module}").read(settings, site, cursor, now, **more)
    except ConfigError as error:  # A secret that cannot be read.
        raise SourceError(str(error)) from None
    return fetched
