"""Whether a station's slots suit its sun and its data."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import pandas as pd

from clearcast.checkup.result import Checkup, counted
from clearcast.config import Config, Station
from clearcast.forecasting import sky
from clearcast.forecasting.schedule import Lead, in_time, lead_requests
from clearcast.series.days import GOOD
from clearcast.series.records import Records
from clearcast.times import YEAR_DAYS, local_date

RECENT_DAYS = 30
LONGEST_GAP_DAYS = 100  # A longer one means that the data are too few, and not that they are late.
FRESH_FOR_UPDATES = timedelta(hours=4)  # Older readings say no more than the day's forecast does.


def check_leads(
    station: Station, records: Records, leads: Sequence[Lead], now: datetime, found: Checkup
) -> None:
    year = pd.date_range(local_date(station.timezone, now), periods=int(YEAR_DAYS), unit="s")
    gap_days = {} if station.guidance else _usual_gap_days(station, records, leads)
    blind: dict[str, str] = {}
    for lead in leads:
        name = f"slot {lead.slot.name}, {counted(lead.days_ahead, 'day')} ahead"
        if late := int((~in_time({station.id: station}, lead_requests(station.id, [lead], year))).sum()):
            found.warnings.append(
                f"{name}: on {counted(late, 'day')} a year it falls too late in its day to be issued; "
                "make it earlier"
            )
        elif 1 < (gap := gap_days.get(lead.name, 0)) < LONGEST_GAP_DAYS:
            blind.setdefault(  # Of a slot, the nearest such day says it for the rest.
                lead.slot.name,
                f"{name}: the last measured day is {gap} days before the forecast one, so expect little more "
                'than climatology; add guidance = { kind = "open-meteo" }',
            )
    found.warnings += blind.values()


def _usual_gap_days(station: Station, records: Records, leads: Sequence[Lead]) -> dict[str, int]:
    """By lead: the days from the last one that is known to the one that is forecast."""
    good = records.days[records.days["flag"] == GOOD] if len(records.days) else records.days
    if good.empty or not leads:
        return {}
    requests = lead_requests(station.id, leads, good["date"].tail(RECENT_DAYS) + timedelta(days=1))
    gap_days = (
        sky.prepare(records, requests).days["gap_days"].groupby(requests["lead"], observed=True).median()
    )
    return {str(lead): int(gap) for lead, gap in gap_days.items()}


def check_updates(config: Config, station: Station, records: Records, found: Checkup) -> None:
    """Updates follow the meter, or else the sensor."""
    key, readings = ("meter", records.meter) if station.meter else ("source", records.readings)
    slots = ", ".join(slot.name for slot in config.update_slots_of(station))
    if not slots or readings.empty:
        return
    delay = timedelta(hours=getattr(station, key).delay_hours)
    if readings["daily"].iloc[-1] or delay > FRESH_FOR_UPDATES:
        lack = "gives only daily totals" if readings["daily"].iloc[-1] else "comes too late (delay_hours)"
        found.warnings.append(
            f"slot {slots}: the {key} {lack}, so updates can only repeat the day's forecast; use fresher "
            "readings, or leave the station out of the slot's stations"
        )
