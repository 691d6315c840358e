"""A stand-in for Open-Meteo, written from its documentation. Each GHI value tells which run it is from."""

from dataclasses import dataclass, field

import numpy as np

HOUR, DAY = 3600, 86400
PUBLISHED_S = 6 * HOUR
ORIGIN = 1_700_000_000 // DAY * DAY
SHORT_REACH_H = {"ecmwf_ifs": 144, "icon_global": 120}  # Of the runs of 06 and 18 UTC.
REACH_H = {"ecmwf_ifs": 360, "icon_global": 180, "icon_d2": 48}


def run_of(ghi):
    """In Unix seconds."""
    return ORIGIN + np.round(np.asarray(ghi) * 10).astype(int) * 6 * HOUR


def host_of(request):
    if "run" in request.query:
        return "single"
    return "previous" if "previous_day" in request.query["hourly"] else "live"


def seconds(text):
    return int(np.datetime64(text, "s").astype(int))


def refusal(status, reason):
    return status, {"error": True, "reason": reason}


@dataclass
class OpenMeteo:
    now: float
    outside: tuple[str, ...] = ()  # The models that do not cover the site.
    nulls: dict = field(default_factory=dict)  # By host and model: the first and last null stamp.
    broken: set = field(default_factory=set)  # The pairs of host and model that fail a call with 500.

    def __call__(self, request):
        query, host = request.query, host_of(request)
        asked = query.get("models", "best_match").split(",")
        if any((host, model) in self.broken for model in asked):
            return refusal(500, "Something went wrong")
        if not (models := [model for model in asked if model not in self.outside]):
            return refusal(400, "No data is available for this location")
        if host == "single":
            first = seconds(query["run"])
            if "start_date" in query or first % (6 * HOUR) or first + PUBLISHED_S > self.now:
                return refusal(400, "The requested model run is not available")
            stop = first // DAY * DAY + int(query["forecast_days"]) * DAY
        else:
            first, stop = seconds(query["start_date"]), seconds(query["end_date"]) + DAY
        stamps = np.arange(first, stop, HOUR)
        hourly = {"time": np.datetime_as_string(stamps.astype("datetime64[s]"), "m").tolist()}
        for model in models:
            for name in query["hourly"].split(","):
                values = self._values(name, host, model, stamps)
                key = f"{name}_{model}" if len(models) > 1 else name
                hourly[key] = np.where(np.isnan(values), None, values).tolist()
        return {"latitude": 50.0, "longitude": 10.0, "utc_offset_seconds": 0, "hourly": hourly}

    def _values(self, name, host, model, stamps):
        variable, _, days = name.partition("_previous_day")
        if variable != "shortwave_radiation":
            return (stamps % DAY / HOUR).astype(float)
        newest = np.minimum(stamps - int(days or 0) * DAY, int(self.now) - PUBLISHED_S)
        run = np.full(len(stamps), stamps[0]) if host == "single" else newest - newest % (6 * HOUR)
        reach_s = REACH_H.get(model, 384) * HOUR
        too_short = (run % (12 * HOUR) > 0) & (stamps > run + SHORT_REACH_H.get(model, 384) * HOUR)
        run = run - too_short * 6 * HOUR
        first, last = self.nulls.get((host, model), (0, 0))
        null = (
            (stamps > run + reach_s)
            | (too_short & (host == "single"))
            | ((first <= stamps) & (stamps <= last))
        )
        return np.where(null, np.nan, (run - ORIGIN) / (6 * HOUR) / 10)
