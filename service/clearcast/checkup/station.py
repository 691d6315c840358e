"""One station's check, from reading its feeds to the last warning."""

import logging
from datetime import datetime

from clearcast.checkup import power
from clearcast.checkup.days import check_days
from clearcast.checkup.feeds import read_feeds
from clearcast.checkup.guidance import check_guidance
from clearcast.checkup.result import Checkup
from clearcast.checkup.slots import check_leads, check_updates
from clearcast.config import Config, Station
from clearcast.forecasting.schedule import leads_of
from clearcast.forecasting.training import with_metered_days
from clearcast.plant import learn_plant
from clearcast.solar import maps

log = logging.getLogger(__name__)


def check_station(config: Config, station: Station, now: datetime) -> Checkup:
    found = Checkup(f"{station.id} ({station.name})" if station.name else station.id, _place(station))
    try:
        _check(config, station, now, found)
    except Exception as error:  # One station's trouble must not hide the others'.
        log.debug("where it failed", exc_info=True)
        found.errors.append(f"the check failed: {type(error).__name__}: {error}")
    return found


def _place(station: Station) -> dict[str, str]:
    north, east = "N" if station.latitude >= 0 else "S", "E" if station.longitude >= 0 else "W"
    altitude = f"{maps.altitude_m(station):.0f} m"
    if station.altitude_m is None:
        altitude += ", looked up on a 9 km map; in mountains, set altitude_m"
    position = f"{abs(station.latitude):g}° {north}, {abs(station.longitude):g}° {east}"
    return {"position": f"{position}, {station.timezone}", "altitude": altitude}


def _check(config: Config, station: Station, now: datetime, found: Checkup) -> None:
    measured, benchmarks = read_feeds(config, station, now, found)
    learnt = learn_plant(measured, station.id) if station.meter else None
    records, leads = with_metered_days(measured, station, learnt, now), leads_of(config, station)
    power.check_meter(station, measured, learnt, found)
    check_days(station, records, now, found)
    power.check_plant(station, learnt, now, found)
    power.check_limits(station, records.limits, now, found)
    for key, rows in benchmarks.items():
        power.check_benchmark(key, rows, station, records.meter, leads, found)
    check_guidance(station, records, leads, now, found)
    check_leads(station, records, leads, now, found)
    check_updates(config, station, records, found)
    if not leads and not config.portfolios_of(station):
        found.warnings.append("no slot forecasts this station; add it to a slot's stations")
