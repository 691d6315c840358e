"""Whether a plant yields far less than the weather allowed."""

from typing import NamedTuple

import pandas as pd

from clearcast.quality.report import Finding

YIELD_DAYS = 7
FEWEST_DAYS = 4
# Of the expected energy. Guidance is seldom this far off for a week, or for two days that far.
LOW_YIELD, STANDSTILL_YIELD, STANDSTILL_DAYS = 0.5, 0.05, 2
NOT_THE_PLANTS_FAULT = ("no_sun", "unfinished", "missing", "stuck", "impossible", "excluded")


class Yield(NamedTuple):
    ratio: float | None  # Measured over expected energy; None without a sensor or guidance.
    findings: list[Finding]


def recent_yield(days: pd.DataFrame) -> dict[str, Yield]:
    """By station, from the last week of `plant.meter_days`. Limits that were announced count as allowed."""
    by_station: dict[str, list[tuple[float, float, str]]] = {}
    days = days[~days["meter_flag"].isin(NOT_THE_PLANTS_FAULT)]
    for name, *day in zip(
        *(days[c].tolist() for c in ("station", "energy_kwh", "expected_kwh", "meter_flag")), strict=True
    ):
        by_station.setdefault(name, []).append((day[0], day[1], day[2]))
    return {name: _judge(*zip(*own, strict=True)) for name, own in by_station.items()}


def _judge(energy_kwh: tuple[float, ...], expected_kwh: tuple[float, ...], flags: tuple[str, ...]) -> Yield:
    known = [
        (energy, expected) for energy, expected in zip(energy_kwh, expected_kwh, strict=True) if expected > 0
    ]

    def ratio(last_days: int, fewest: int) -> float | None:
        pairs = known[-last_days:]
        return (
            sum(pair[0] for pair in pairs) / sum(pair[1] for pair in pairs) if len(pairs) >= fewest else None
        )

    week, lately = ratio(YIELD_DAYS, FEWEST_DAYS), ratio(STANDSTILL_DAYS, STANDSTILL_DAYS)
    if flags[-STANDSTILL_DAYS:] == ("outage",) * STANDSTILL_DAYS or (
        lately is not None and lately < STANDSTILL_YIELD
    ):
        seen = f"the plant stood still for much of the last {STANDSTILL_DAYS} days"
    elif week is not None and week < LOW_YIELD:
        seen = f"the plant gave {week:.0%} of what the weather allowed in the last {YIELD_DAYS} days"
    else:
        return Yield(week, [])
    remedy = "look for snow, tripped inverters and curtailment, and list planned ones under availability"
    # The forecast is still that of a plant at work, and may be far too high.
    return Yield(week, [Finding("low_yield", "availability", f"{seen}; {remedy}", degrades=True)])
