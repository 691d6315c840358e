"""`clearcast history`."""

import csv
import sys
from datetime import date
from typing import Annotated

import typer

from clearcast.cli.common import DEFAULT_CONFIG, ConfigFile, load_config, pick_station, reporting


def history(
    station: Annotated[str, typer.Argument(help="A station's id.")], config: ConfigFile = DEFAULT_CONFIG
) -> None:
    """Print a station's days as CSV: irradiation, index, classes, flag, and a meter's energy."""
    from clearcast.store import stations
    from clearcast.store.overview import snapshot
    from clearcast.store.track_record import MeasuredDay, dates_between, measured_days

    settings = load_config(config)
    with reporting(settings), snapshot(settings) as db:
        if not stations.rows(db, [station]):
            pick_station(settings, station)  # One that has left the configuration keeps its history.
        days = measured_days(db, [station])[station]
    configured = settings.by_id.get(station)
    metered = (
        bool(configured.meter) if configured else any(day.energy_kwh is not None for day in days.values())
    )
    writer = csv.DictWriter(sys.stdout, list(MeasuredDay(date.min).as_row(metered)), lineterminator="\n")
    writer.writeheader()
    # Every day from the first to the last, so that a gap shows as rows and not as their absence.
    for day in dates_between(min(days), max(days)) if days else ():
        writer.writerow(days.get(day, MeasuredDay(day, flag="missing")).as_row(metered))
