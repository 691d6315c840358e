"""A station's guidance: what it covers, and what the sun rules out."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from clearcast.checkup.result import Checkup, date_range, tally
from clearcast.config import Station
from clearcast.forecasting.schedule import Lead, lead_requests
from clearcast.guidance.as_of import guidance_as_of
from clearcast.guidance.by_model import model_forecasts
from clearcast.guidance.findings import guidance_findings
from clearcast.series.lookup import split_days
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_energy, clear_sky_quarters
from clearcast.tables import concat_stations
from clearcast.times import ONE_DAY

JUDGED_DAYS = 365
CAUSE_WORDS = {
    "sun_at_night": "with sun at night",
    "unit": "too bright or too dark",
    "zeros": "with zeros under a high sun",
}


def check_guidance(
    station: Station, records: Records, leads: Sequence[Lead], now: datetime, found: Checkup
) -> None:
    if "guidance" not in found.sections:
        return
    facts, guidance = found.section("guidance").facts, records.guidance
    if guidance.empty:
        found.warnings.append("the guidance has no forecast yet; forecasts will be degraded")
        return
    by_model = guidance.groupby("model", observed=True)["date"]
    facts["models"] = ", ".join(f"{model} ({date_range(dates)})" for model, dates in by_model)
    facts["last days"] = tally(_verdicts(records))
    found.note(guidance_findings(records.stations, guidance, now).get(station.id, ()))
    if not leads:
        return
    requests = concat_stations(
        lead_requests(station.id, [lead], np.array([lead.newest_target(now) + ONE_DAY])) for lead in leads
    )
    outlook = guidance_as_of(
        guidance, requests, clear_sky_quarters(records.stations, requests), records.stations
    )
    lacking = outlook.days["index"].isna() & ~clear_sky_energy(records.stations, requests)["no_sun"]
    requests["slot"] = [lead.slot.name for lead in leads]
    for slot, dates in requests[lacking].groupby("slot", sort=False)["date"]:
        days = f"{dates.iloc[0]:%Y-%m-%d}" if len(dates) == 1 else date_range(dates)
        found.warnings.append(
            f"slot {slot}: there is no usable guidance yet for its next forecast, of {days}"
        )


def _verdicts(records: Records) -> pd.Series:
    """On each model's newest forecast of each of the last days."""
    days = split_days(records.guidance)[0].tail(JUDGED_DAYS).reset_index(drop=True)
    requests = days.assign(issue_time=records.guidance["available_at"].max())
    sky = clear_sky_quarters(records.stations, requests)
    forecasts = model_forecasts(records.guidance, requests, sky, records.stations, older_runs=0, old_h=np.inf)
    return forecasts.model_days["cause"].astype(object).fillna("usable").replace(CAUSE_WORDS)
