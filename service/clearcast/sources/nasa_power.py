"""NASA POWER's satellite-derived GHI, for a site without a sensor."""

import numpy as np

from clearcast.config import Site
from clearcast.config.sources import NasaPower
from clearcast.net import Client
from clearcast.sources.base import Cursor, Fetched, SourceError
from clearcast.sources.calls import Service, pieces, since
from clearcast.sources.intervals import Meaning, to_samples
from clearcast.sources.stamps import NO_TIME, parse
from clearcast.times import DAY_S, HOUR_S, from_unix

_GHI = "ALLSKY_SFC_SW_DWN"
_UNITS = {"kW-hr/m^2/day": "kWh/m2", "MJ/m^2/day": "MJ/m2", "Wh/m^2": "Wh/m2"}
_REVISION_DAYS = 150  # The newest months are provisional, and are replaced later.
_DAYS_PER_REQUEST = {"daily": 1200, "hourly": 366}
_EVERY_S = 6 * HOUR_S


def read(source: NasaPower, site: Site, cursor: Cursor, now: float) -> Fetched:
    if 0 <= now - cursor.get("asked", -_EVERY_S) < _EVERY_S:
        return Fetched(None, cursor)
    url = source.url.get_secret_value() if source.url else "https://power.larc.nasa.gov"
    service, daily = Service("NASA POWER", url, now), source.resolution == "daily"
    params = {"parameters": _GHI, "community": "RE", "format": "JSON"}
    params |= {"latitude": f"{site.latitude:.4f}", "longitude": f"{site.longitude:.4f}"}
    params["time-standard"] = "LST" if daily else "UTC"
    first = since(cursor, site.timezone, now, _REVISION_DAYS) // DAY_S
    values: dict[str, float] = {}
    with Client() as client:
        for start, end in pieces(first, int(now) // DAY_S, _DAYS_PER_REQUEST[source.resolution]):
            span = {"start": f"{from_unix(start * DAY_S):%Y%m%d}", "end": f"{from_unix(end * DAY_S):%Y%m%d}"}
            with service.json(client, f"/api/temporal/{source.resolution}/point", params | span) as reply:
                unit, fill = str(reply["parameters"][_GHI]["units"]), reply["header"]["fill_value"]
                found = reply["properties"]["parameter"][_GHI].items()
                values |= {stamp: float(value) for stamp, value in found if value not in (fill, None)}
            if unit not in _UNITS:
                raise SourceError(f"NASA POWER gave the unknown unit {service.quoted(unit)!r}; check url")
    time = parse(list(values), "%Y%m%d" if daily else "%Y%m%d%H")
    if not values or (time == NO_TIME).any():
        raise SourceError(f"NASA POWER gave no {source.resolution} values; check url and resolution")
    if daily:  # Its days follow the sun, so each goes to the station day that holds its noon.
        time += round(DAY_S * (180 - site.longitude) / 360)
    rows = {"time": time, "value": np.array(list(values.values()))}
    meaning = Meaning(_UNITS[unit], "instant" if daily else "start", daily, interval_s=HOUR_S)
    how = {"service": f"NASA POWER, {source.resolution} {_GHI}", "unit": _UNITS[unit]}
    samples = to_samples(rows, meaning, site.timezone)
    return Fetched(samples, {"asked": now, "newest": int(time.max())}, how=how)
