"""Open-Meteo's archive or satellite GHI as a station's measurements."""

import numpy as np

from clearcast.config import Site
from clearcast.config.open_meteo import OpenMeteoSource
from clearcast.sky.calendar import DAY_S, HOUR_S
from clearcast.sources.base import Cursor, Reading, SourceError
from clearcast.sources.calls import since
from clearcast.sources.intervals import Meaning, take, to_samples
from clearcast.sources.open_meteo import CREDIT
from clearcast.sources.open_meteo.client import fetch

_GHI = "shortwave_radiation"
_REVISION_DAYS = 7  # ERA5 takes the place of the newest days after five.


def read(source: OpenMeteoSource, site: Site, cursor: Cursor, now: float) -> Reading:
    if 0 <= now - cursor.get("asked", -HOUR_S) < HOUR_S:
        return Reading((), cursor)
    # Without a model's name, the satellite host answers with the archive's model data.
    model = source.model or {"satellite": "satellite_radiation_seamless"}.get(source.product)
    days = (since(cursor, site.timezone, now, _REVISION_DAYS) // DAY_S, int(now) // DAY_S)
    host = f"{source.product}-api"
    end, columns = fetch(source, source.url, host, site, [_GHI], (model,) if model else (), days, now)
    ghi = columns.get(_GHI, np.full(len(end), np.nan))
    # The archive fills its newest hours from a forecast, which is no measurement.
    settled = now - (source.delay_hours * HOUR_S if source.product == "archive" else 0)
    rows = take({"time": end, "ghi": ghi}, ~np.isnan(ghi) & (end <= settled))
    if not len(rows["time"]):
        raise SourceError("Open-Meteo has no values for this site; choose another product or model")
    samples = to_samples(rows, Meaning("W/m2", interval_s=HOUR_S), site.timezone)
    how = {"service": f"Open-Meteo {source.product}, {model or 'default model'}", "credit": CREDIT}
    return Reading((samples,), {"asked": now, "newest": int(samples.end[-1])}, how=how)
