"""From updates to their messages."""

import zlib
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta

import pandas as pd
from pydantic_core import to_json

from clearcast.config import BaseSlot, Station
from clearcast.forecasting.composing import SCHEMA, Message, add_power, bare_profiles, ghi_profiles, status
from clearcast.scenarios import Scenarios, day_energy
from clearcast.series.quantities import GHI, POWER
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.times import iso_utc
from clearcast.updates import Update

STALE_READINGS = timedelta(hours=2)  # Older ones hardly move an update away from its base.
TELLING_COS_ZENITH = 0.1  # With the sun under 6°, a reading says too little to be used.


def update_head(kind: str, owner: str, slot: BaseSlot, day: date, now: datetime) -> Message:
    """Its id is not complete until it is `sealed`."""
    name = f"{owner}_{day}_{slot.name}_{now:%Y%m%dT%H%M%SZ}"
    return {
        "schema": SCHEMA,
        "id": name,
        kind: owner,
        "slot": slot.name,
        "date": str(day),
        "issued_at": iso_utc(now),
    }


def sealed(message: Message) -> Message:
    """With a checksum of the body in its id, since a clock that steps back repeats the second of issue."""
    return message | {"id": f"{message['id']}_{zlib.crc32(to_json(message)):08x}"}


def update_reasons(
    updated: Mapping[str, Update], stations: Mapping[str, Station], others: Sequence[list[str]]
) -> list[list[str]]:
    """By `request`: those `others`, and whether the newest readings are faulty or overdue."""
    reasons = [list(one) for one in others]
    for rows in (update.updates for update in updated.values()):
        due_at = rows["issue_time"] - STALE_READINGS
        sun_was_up = clear_sky_at(stations, rows, due_at)["cos_zenith"].to_numpy() > TELLING_COS_ZENITH
        stale = sun_was_up & ~(rows["last_observed_at"] >= due_at) & (rows["left_out_minutes"] == 0)
        for request, fault, is_stale in zip(rows["request"], rows["fault"], stale, strict=True):
            if pd.notna(fault) and fault != "limited":
                reasons[request].append(f"readings_{fault}")
            elif is_stale:
                reasons[request].append("old_measurements")
    return reasons


def station_updates(
    slot: BaseSlot,
    updated: Mapping[str, Update],
    scenarios: Scenarios | None,
    reasons: Sequence[list[str]],
    now: datetime,
) -> list[Message]:
    """A message for each update that is marked `own`. `scenarios` are of their power."""
    messages: dict[int, Message] = {}
    for quantity in (name for name in (GHI, POWER) if name in updated):
        rows, forecast = updated[quantity].updates, updated[quantity].forecast
        energies = {}
        if quantity == GHI or scenarios is None:
            profiles = ghi_profiles(forecast)
        else:
            profiles = bare_profiles(forecast)
            energy = day_energy(scenarios, since=rows["issue_time"])
            energies = add_power(profiles, forecast, energy, [slot] * len(rows))
        for row, one in enumerate(
            rows[["request", "station", "date", "own", "last_observed_at"]].to_dict("records")
        ):
            if not one["own"] or row not in profiles:
                continue
            request, observed_at = one["request"], one["last_observed_at"]
            with_ghi = (
                messages[request]["profile"] if request in messages else [{GHI: None}] * len(profiles[row])
            )
            messages[request] = update_head("station", one["station"], slot, one["date"].date(), now) | {
                **status(reasons[request]),
                "last_observed_at": None if pd.isna(observed_at) else iso_utc(observed_at),
                "energy_kwh": energies.get(row),
                "profile": [{GHI: ghi[GHI]} | own for ghi, own in zip(with_ghi, profiles[row], strict=True)],
            }
    return list(messages.values())
