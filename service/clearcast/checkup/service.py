"""What concerns more than one station: portfolios and slots."""

from collections.abc import Mapping

from clearcast.checkup.result import Checkup, counted
from clearcast.config import BaseSlot, Config, Portfolio, Slot, UpdateSlot
from clearcast.config.slots import USUAL_PERCENTILES
from clearcast.plant.model import figure

NAMED_MEMBERS = 8


def check_portfolio(
    config: Config, portfolio: Portfolio, clear_day_kwh: Mapping[str, float | None]
) -> Checkup:
    """`clear_day_kwh` is each station's, and None for one whose plant is not known."""
    found, members = Checkup(f"portfolio {portfolio.id}"), portfolio.stations
    more = f" and {len(members) - NAMED_MEMBERS} more" if len(members) > NAMED_MEMBERS else ""
    slots: list[BaseSlot] = [*config.slots_of(portfolio), *config.update_slots_of(portfolio)]
    found.facts = {
        "stations": ", ".join(members[:NAMED_MEMBERS]) + more,
        "timezone": config.timezone_of(portfolio),
        "slots": ", ".join(slot.name for slot in slots) or "none",
    }
    if unknown := [name for name in members if clear_day_kwh[name] is None]:
        found.warnings.append(
            f"the plant of {counted(len(unknown), 'station')}, such as {unknown[0]}, is not known, so "
            "there is no total yet; state its plant, or wait for its meter"
        )
    else:
        found.facts["clear day"] = f"{figure(sum(clear_day_kwh[name] or 0 for name in members))} kWh today"
    if not config.slots_of(portfolio):
        found.warnings.append("no slot forecasts this portfolio; add it to a slot's stations")
    return found


def check_slots(config: Config) -> Checkup:
    slots: list[Slot | UpdateSlot] = [*config.slots, *config.update_slots]
    return Checkup("slots", {slot.name: _describe(slot) for slot in slots})


def _describe(slot: Slot | UpdateSlot) -> str:
    if isinstance(slot, UpdateSlot):
        parts = [f"the rest of today, every {slot.every_minutes} min while the sun is up"]
    else:
        days = [{0: "the same day", 1: "the next day"}.get(n, f"{n} days ahead") for n in slot.days_ahead]
        listed = " and ".join(filter(None, [", ".join(days[:-1]), days[-1]]))
        parts = [f"at {slot.at:%H:%M} {slot.timezone or 'local time'}, for {listed}"]
    if slot.percentiles != USUAL_PERCENTILES:
        parts.append(" ".join(f"P{level}" for level in slot.percentiles))
    if slot.bid:
        parts.append(f"bids P{100 * slot.bid.quantile_level:.0f}")
    if slot.stations is not None:
        parts.append(f"only for {counted(len(slot.stations), 'station')}")
    return "; ".join(parts)
