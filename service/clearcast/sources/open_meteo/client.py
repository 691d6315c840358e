"""One call to Open-Meteo, inside the limits that all stations share."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from pydantic import SecretStr

from clearcast.config import Site, read_secret
from clearcast.config.open_meteo import OpenMeteo
from clearcast.net import Client
from clearcast.sky.calendar import DAY_S, HOUR_S, Floats, Ints, to_date
from clearcast.sources.base import SourceError
from clearcast.sources.calls import Refusal, Service
from clearcast.sources.stamps import NO_TIME, parse

# The free service's weighted calls for each clock minute, hour and day. A month allows 31 such days.
FREE_LIMITS = {60: 600, HOUR_S: 5000, DAY_S: 9600}
_WINDOWS = {"Minutely": 60, "Hourly": HOUR_S, "Daily": DAY_S}


@dataclass
class Allowance:
    """What this process has used of one server's limits, and which of its hosts are left alone."""

    spent: dict[int, tuple[float, float]] = field(default_factory=dict)  # By window: its start, the weight.
    held: dict[str, tuple[float, float, str]] = field(default_factory=dict)  # By host: from, until, why.
    lock: threading.Lock = field(default_factory=threading.Lock)

    def spend(self, weight: float, share: float, now: float) -> None:
        with self.lock:
            spent = {}
            for window, limit in FREE_LIMITS.items():
                start, used = self.spent.get(window, (0, 0))
                spent[window] = (now - now % window, weight + (used if start == now - now % window else 0))
                if spent[window][1] > limit * share:
                    text = "Open-Meteo's free allowance is used up for now; wait, or set api_key_env"
                    raise SourceError(text, window - now % window)
            self.spent = spent


_allowances: dict[tuple[SecretStr | None, str | None], Allowance] = defaultdict(Allowance)
_pending = threading.Semaphore(4)  # The free service refuses an address with five calls pending.


def fetch(
    settings: OpenMeteo,
    url: SecretStr | None,
    host: str,
    site: Site,
    variables: list[str],
    models: tuple[str, ...],
    days: tuple[int, int],
    now: float,
    share: float = 1,
) -> tuple[Ints, dict[str, Floats]]:
    """The ends of the hours of those UTC days, and the columns that hold any value.

    The call is made only while less than `share` of the free allowance is used.
    """
    key = read_secret("api_key", settings.api_key_env, settings.api_key_file)
    address = url.get_secret_value() if url else f"https://{'customer-' if key else ''}{host}.open-meteo.com"
    service = Service("Open-Meteo", address, now, {"X-Api-Key": key} if key else {})
    path = "/v1/archive" if host in ("archive-api", "satellite-api") else "/v1/forecast"
    params = {
        "latitude": site.latitude,
        "longitude": site.longitude,
        "hourly": ",".join(variables),
        "models": ",".join(models) or None,
        "start_date": to_date(days[0]).isoformat(),
        "end_date": to_date(days[1]).isoformat(),
        "timezone": "GMT",
    }
    allowance = _allowances[settings.url, key]
    with _pending, Client() as client:
        start, until, why = allowance.held.get(host, (0, 0, ""))
        if start - HOUR_S <= now < until:
            raise SourceError(why, until - now)
        if not key:
            weight = len(variables) * max(len(models), 1) / 10 * max(1, (days[1] - days[0] + 1) / 14)
            allowance.spend(max(1, weight), share, now)
        try:
            with service.json(client, path, params) as reply:
                hourly = reply["hourly"]
                end = parse(hourly.pop("time"), "%Y-%m-%dT%H:%M")
                asked = [name for name in hourly if name.startswith(tuple(variables))]
                columns = {name: np.array(hourly[name], float).reshape(end.shape) for name in asked}
                if (end == NO_TIME).any():
                    raise ValueError
                end -= int(reply["utc_offset_seconds"])
        except SourceError as error:
            if wait_s := _pause_s(error, now):
                error.retry_after_s = wait_s
                allowance.held[host] = (now, now + wait_s, str(error))
            raise
    return end, {name: values for name, values in columns.items() if not np.isnan(values).all()}


def _pause_s(error: SourceError, now: float) -> float:
    """How long all stations should leave the host alone; 0 if the fault may be this station's."""
    if not isinstance(error, Refusal):
        return 60 if "no whole reply" in str(error) else 0  # Or each station would wait out the deadline.
    if error.status == 429 and not error.retry_after_s:
        window = next((seconds for word, seconds in _WINDOWS.items() if word in str(error)), 60)
        return window - now % window
    return error.retry_after_s
