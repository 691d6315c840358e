"""Open-Meteo's archive or satellite GHI as a station's measurements."""

from clearcast.config import Station
from clearcast.config.open_meteo import OpenMeteoSource
from clearcast.series.quantities import GHI
from clearcast.sources.base import Cursor, Fetched, SourceError
from clearcast.sources.calls import since
from clearcast.sources.open_meteo import CREDIT
from clearcast.sources.open_meteo.allowance import REFRESH
from clearcast.sources.open_meteo.client import Calls, Host, Query
from clearcast.sources.open_meteo.variables import VARIABLES, to_samples
from clearcast.times import DAY_S, HOUR_S

_REFRESH_S = HOUR_S
_REVISION_DAYS = 7  # ERA5 takes the place of the newest days after five.


def read(source: OpenMeteoSource, station: Station, cursor: Cursor, now: float) -> Fetched:
    satellite = source.product == "satellite"
    host: Host = "satellite-api" if satellite else "archive-api"
    # Without a model's name, the satellite host answers with the archive's model data.
    model = source.model or ("satellite_radiation_seamless" if satellite else "")
    first = since(cursor, station.timezone, now, _REVISION_DAYS)
    with Calls(source, station, now) as calls:
        calls.allowance(host).expect(f"{station.id} source", for_slots=0, for_refreshes=DAY_S / _REFRESH_S)
        if 0 <= now - cursor.get("asked", 0) < _REFRESH_S:
            return Fetched(None, cursor)
        hourly = calls.call(Query(host, [VARIABLES[GHI].name], first, int(now), REFRESH), [model])[model]
    # The archive fills its newest hours from a forecast, which is no measurement.
    settled = now if satellite else now - source.delay_hours * HOUR_S
    samples = to_samples([hourly.rows([GHI], hourly.stamps[hourly.stamps <= settled])])
    if samples is None:
        raise SourceError("Open-Meteo has no values for this site; choose another product or model")
    how = {"service": f"Open-Meteo {source.product}, {model or 'default model'}", "credit": CREDIT}
    return Fetched(samples, {"asked": now, "newest": int(samples.table["end"].iloc[-1].timestamp())}, how=how)
