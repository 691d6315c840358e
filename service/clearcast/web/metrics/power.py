"""The metrics of plants' and portfolios' power at this moment, and of their latest forecasts' energy."""

from collections.abc import Iterator

from clearcast.store.connection import Db
from clearcast.store.power_record import current_forecast_kw, current_meter_kw
from clearcast.store.states import Overview
from clearcast.times import ONE_DAY
from clearcast.web.metrics.families import JOULES_PER_KWH, Family, watts

LEVELS = ("p10", "p50", "p90", "mean", "bid")


def power_families(db: Db, overview: Overview) -> Iterator[Family]:
    powered = [owner for owner in overview.owners if owner.forecast and owner.forecast["energy_kwh"]]
    days = [(owner.id, owner.today) for owner in powered]
    # A slot in another zone gives a portfolio other days than its own.
    days += [(owner.id, owner.today + step) for owner in overview.portfolios for step in (-ONE_DAY, ONE_DAY)]
    yield Family(
        "forecast_power_watts",
        "The newest forecast of the interval under way.",
        (
            ({"station": owner, "level": level}, watts(quantiles.get(level)))
            for owner, quantiles in current_forecast_kw(db, days, overview.at).items()
            for level in LEVELS
        ),
    )
    yield Family(
        "measured_power_watts",
        "The meter's newest value, while that is recent.",
        (({"station": owner}, watts(kw)) for owner, kw in _measured_kw(db, overview).items()),
    )
    yield Family(
        "forecast_energy_joules",
        "The energy of the latest forecast's day.",
        (
            ({"station": owner.id, "level": level}, kwh * JOULES_PER_KWH)
            for owner in powered
            if owner.forecast
            for level, kwh in owner.forecast["energy_kwh"].items()
            if level in LEVELS
        ),
    )
    yield Family(
        "capacity_watts",
        "What power errors are a share of.",
        (({"station": owner.id}, watts(owner.capacity_kw)) for owner in overview.owners),
    )


def _measured_kw(db: Db, overview: Overview) -> dict[str, float]:
    """A portfolio has a value only while all its plants have."""
    stored = current_meter_kw(db, overview.at)
    plants = {one.id: stored[one.id] for one in overview.stations if one.id in stored and one.feed("meter")}
    return plants | {
        portfolio.id: sum(plants[member] for member in portfolio.members)
        for portfolio in overview.portfolios
        if all(member in plants for member in portfolio.members)
    }
