"""Guidance that contradicts the sun, put in words for the operator."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.guidance.as_of import combine_quarters
from clearcast.guidance.by_model import model_forecasts
from clearcast.guidance.checks import FAULTS
from clearcast.quality.clock import noon_shift_min
from clearcast.quality.report import Finding
from clearcast.series.lookup import split_days
from clearcast.series.quantities import GHI
from clearcast.solar.clear_sky import clear_sky_quarters

REASON = "check_guidance"
DAYS_NEEDED = 21  # The newest days that have guidance are looked at.
LATEST_DAYS = 3  # A fault is reported while one of a model's last days has it.
# Stamps at the wrong end of an hour, or in the wrong one of summer and winter time, are 60 minutes off.
# Afternoon clouds move the middle of a fair day by up to 20.
LARGEST_SHIFT_MIN, FEWEST_SUNNY_DAYS = 45, 3
DULLEST_BEST_INDEX = 0.42  # J/cm² for W/m² makes a clear day 0.36. Three real weeks have a brighter day.

_ZONE, _UNIT = "guidance.stamp_timezone", "guidance.unit"
_FAULT_TEXTS = {
    "sun_at_night": (_ZONE, "has sunshine at night", f"check {_ZONE}"),
    "unit": (_UNIT, "is too bright or too dark for the sun", f"check {_UNIT}"),
    "zeros": (_ZONE, "has zeros under a high sun", f"check {_ZONE}, and that gaps are left empty"),
}


def guidance_findings(
    stations: Mapping[str, Site], guidance: pd.DataFrame, now: datetime
) -> dict[str, tuple[Finding, ...]]:
    """What is wrong with the newest guidance, for the stations at which something is.

    A faulty model is left out of forecasts, so its finding degrades them only if no other model is sound.
    """
    known = guidance[guidance["available_at"] <= now] if len(guidance) else guidance
    if not len(known):
        return {}
    days = split_days(known)[0].groupby("station", observed=True).tail(DAYS_NEEDED)
    requests = days.reset_index(drop=True).assign(issue_time=pd.Timestamp(now).floor("s").as_unit("s"))
    sky = clear_sky_quarters(stations, requests)
    forecasts = model_forecasts(known, requests, sky, stations, older_runs=0, old_h=np.inf)
    model_days = forecasts.model_days.assign(weight=1.0, scale=1.0)
    ghi = combine_quarters(forecasts, model_days, sky, weather=False)[GHI].to_numpy()
    model_days["shift_min"] = noon_shift_min(sky, ghi)[model_days["request"]]

    judged = model_days[model_days["cause"] != "incomplete"]
    latest = judged.groupby(["station", "model"], observed=True).tail(LATEST_DAYS)
    by_station = judged.groupby("station", observed=True)
    sunny = judged.drop_duplicates("request").groupby("station", observed=True)["shift_min"]
    summary = pd.DataFrame(
        {
            "shift_min": sunny.median().where(sunny.count() >= FEWEST_SUNNY_DAYS),
            "best_index": by_station["index"].max().where(sunny.size() >= DAYS_NEEDED - LATEST_DAYS),
            "faulty": latest["cause"].isin(FAULTS).groupby(latest["station"], observed=True).any(),
        }
    )
    doubtful = summary["faulty"] | (summary["shift_min"].abs() > LARGEST_SHIFT_MIN)
    doubtful |= summary["best_index"] < DULLEST_BEST_INDEX
    return {
        str(name): tuple(_findings(latest[latest["station"] == name], row["shift_min"], row["best_index"]))
        for name, row in summary[doubtful].iterrows()
    }


def _findings(latest: pd.DataFrame, shift_min: float, best_index: float) -> Iterator[Finding]:
    """Of one station."""
    faulty = latest[latest["cause"].isin(FAULTS)]
    for model, days in faulty.groupby("model", observed=True):
        key, seen, remedy = _FAULT_TEXTS[days["cause"].mode().iloc[0]]
        text = (
            f"the guidance ({model}) for {days['date'].iloc[-1]:%Y-%m-%d} {seen}, and is not used; {remedy}"
        )
        yield Finding(REASON, key, text, degrades=len(faulty) == len(latest))
    if abs(shift_min) > LARGEST_SHIFT_MIN:
        text = (
            f"the guidance's noon is {abs(shift_min):.0f} minutes {'late' if shift_min > 0 else 'early'}; "
            f"check {_ZONE}, and whether its stamps mark the start or the end of an interval"
        )
        yield Finding(REASON, _ZONE, text, degrades=True)
    if best_index < DULLEST_BEST_INDEX:
        text = f"the guidance's best day in three weeks has {best_index:.0%} of the clear sky; check {_UNIT}"
        yield Finding(REASON, _UNIT, text, degrades=True)
