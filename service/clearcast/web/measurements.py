"""What was measured, to be set beside a forecast: a station's own values, or a portfolio's total."""

from collections.abc import Sequence
from datetime import date, datetime

from clearcast.config import Portfolio, Station
from clearcast.scoring.power import LEAST_MEASURED_SHARE
from clearcast.store import series
from clearcast.store.connection import Db
from clearcast.store.track_record import MeasuredDay, measured_days
from clearcast.times import ONE_DAY

_FEED_OF_QUANTITY = {"power_kw": "meter", "ghi_w_m2": "source"}


def measured_quarters(
    db: Db, stations: Sequence[str], quantity: str, first: date, last: date
) -> dict[datetime, float]:
    """The stations' sum by the start of each quarter-hour that all of them have measured, flagged or not."""
    quarter_hours = series.quarter_hours(_FEED_OF_QUANTITY[quantity])
    # A portfolio's day reaches into its plants' days before and after.
    readings = series.load(db, quarter_hours, stations, first - ONE_DAY, last + ONE_DAY)
    if readings.empty:
        return {}
    measured = readings[readings["measured_share"] >= LEAST_MEASURED_SHARE]
    totals = measured.groupby("start")[quantity].sum(min_count=len(stations)).dropna()
    return dict(zip(totals.index.to_pydatetime(), totals.tolist(), strict=True))  # type: ignore[attr-defined]


def measured_days_of(
    db: Db, owners: Sequence[Station | Portfolio], first: date, last: date
) -> dict[str, dict[date, MeasuredDay]]:
    """A portfolio's day has only its energy, and only once every plant has one."""
    found = measured_days(db, {name for owner in owners for name in station_ids(owner)}, first, last)
    for portfolio in (owner for owner in owners if isinstance(owner, Portfolio)):
        found[portfolio.id] = {}
        for day in found[portfolio.stations[0]]:
            days = (found[member].get(day) for member in portfolio.stations)
            energies = [one.energy_kwh for one in days if one and one.energy_kwh is not None]
            if len(energies) == len(portfolio.stations):
                found[portfolio.id][day] = MeasuredDay(day, energy_kwh=sum(energies))
    return found


def station_ids(owner: Station | Portfolio) -> tuple[str, ...]:
    return owner.stations if isinstance(owner, Portfolio) else (owner.id,)
