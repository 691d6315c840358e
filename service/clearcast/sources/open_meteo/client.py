"""One station's calls to Open-Meteo. One weather model's failure costs no other its answer."""

import json
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Literal, Self
from urllib.parse import urlsplit

import numpy as np

from clearcast.config import Site, read_secret
from clearcast.config.open_meteo import OpenMeteo, OpenMeteoGuidance
from clearcast.net import Client
from clearcast.sources.base import SourceError
from clearcast.sources.calls import DEADLINE_S, Refusal, Service
from clearcast.sources.open_meteo.allowance import Allowance, Priority, UsedUp, weight_of
from clearcast.sources.open_meteo.variables import Hourly
from clearcast.times import DAY_S, HOUR_S, MINUTE_S, from_unix

Host = Literal["api", "previous-runs-api", "single-runs-api", "archive-api", "satellite-api"]
DOMAIN = "open-meteo.com"  # Under any other name, the server counts no calls.
_WINDOWS = {"Minutely": MINUTE_S, "Hourly": HOUR_S, "Daily": DAY_S}  # As the reason of a 429 names them.
_BARE_NAN = re.compile(rb"(?<=[:,\[])\s*-?nan\b")  # The coordinates, if the first model has no cell there.
# A run that is not stored, a site outside a model's area, or one model's damaged archive.
_MAY_BE_ONE_MODELS = (HTTPStatus.BAD_REQUEST, HTTPStatus.INTERNAL_SERVER_ERROR)


class _ModelError(SourceError):
    """A failure that the same call for another weather model may not have."""


@dataclass
class _Server:
    allowance: Allowance
    pauses: dict[Host, tuple[float, float, SourceError]] = field(default_factory=dict)  # From, until, why.


_servers: dict[tuple[str, str | None], _Server] = {}  # By address and key, for all stations of the process.
_servers_lock = threading.Lock()


@dataclass(frozen=True)
class Query:
    host: Host
    variables: Sequence[str]
    first: int  # The first and last stamps that are needed. For a single run, `first` is its start.
    last: int
    priority: Priority
    deadline_s: float = DEADLINE_S

    @property
    def days(self) -> int:
        return self.last // DAY_S - self.first // DAY_S + 1

    def span(self) -> dict[str, str | int]:
        first, last = from_unix(self.first), from_unix(self.last)
        if self.host == "single-runs-api":
            return {"run": f"{first:%Y-%m-%dT%H:%M}", "forecast_days": self.days}
        return {"start_date": f"{first:%Y-%m-%d}", "end_date": f"{last:%Y-%m-%d}"}


class Calls:
    """The calls of one read."""

    def __init__(self, settings: OpenMeteo, site: Site, now: float) -> None:
        self._settings, self._site = settings, site
        self._key = read_secret("api_key", settings.api_key_env, settings.api_key_file)
        self._clock_offset_s = now - time.monotonic()
        self._client: Client | None = None  # Most polls make no call.
        self.count = 0
        self.failures: dict[str, SourceError] = {}  # By weather model, if its last call failed.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._client:
            self._client.__exit__(*exception)

    def now(self) -> float:
        """The read's clock, in whole seconds, running on."""
        return round(time.monotonic() + self._clock_offset_s)

    def allowance(self, host: Host) -> Allowance:
        return self._server(host).allowance

    def ask(self, query: Query, models: Sequence[str]) -> dict[str, Hourly]:
        """The answer of each weather model that has one; `failures` says why another has none.

        They are asked together, and if that fails, one by one. A failure of the server raises SourceError.
        """
        together = [model for model in models if model not in self.failures]
        answers: dict[str, Hourly] = {}
        alone = list(models)
        if len(together) > 1:
            try:
                answers = self.call(query, together)
            except _ModelError:
                pass
            else:
                alone = [model for model in models if model not in together]
                for model in set(together) - answers.keys():
                    self.failures[model] = SourceError("Open-Meteo's reply leaves it out; check models")
        for model in alone:
            try:
                answers |= self.call(query, [model])
                self.failures.pop(model, None)
            except _ModelError as error:
                self.failures[model] = error
        return answers

    def call(self, query: Query, models: Sequence[str]) -> dict[str, Hourly]:
        """One request. The model "" stands for the server's default."""
        server, now = self._server(query.host), self.now()
        if pause := server.pauses.get(query.host):
            start, until, cause = pause
            if start - HOUR_S <= now < until:  # A clock that is set back does not lengthen it by much.
                raise (UsedUp if isinstance(cause, UsedUp) else SourceError)(str(cause), until - now)
        headers = {"X-Api-Key": self._key} if self._key else {}
        service = Service("Open-Meteo", self._address(query.host), now, headers)
        path = "/v1/archive" if query.host in ("archive-api", "satellite-api") else "/v1/forecast"
        params = {
            "latitude": self._site.latitude,
            "longitude": self._site.longitude,
            "hourly": ",".join(query.variables),
            "models": ",".join(models) or None,
            "timezone": "GMT",  # Any other zone is given as one fixed offset.
            **query.span(),
        }
        weight = weight_of(len(query.variables) * len(models), query.days)
        with server.allowance.call(weight, query.priority, now):
            self.count += 1
            self._client = self._client or Client()
            try:
                body = service.get(self._client, path, params=params, deadline_s=query.deadline_s).body
            except SourceError as error:
                raise self._judge(error, query.host) from None
        try:
            return _parse(body, query.variables, models)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            text = f"Open-Meteo answered 200 without readable data{service.reason(body)}"
            raise _ModelError(f"{text}; check url, and that the service covers this site") from None

    def _judge(self, error: SourceError, host: Host) -> SourceError:
        """The error to raise. If it is the whole server's, all stations leave that host alone for a while."""
        server, now = self._server(host), self.now()
        status = error.status if isinstance(error, Refusal) else None
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            named = [seconds for word, seconds in _WINDOWS.items() if word in str(error)]
            if named and not self._key:
                server.allowance.limited = True  # A proxy in front of the free service.
            window = named[0] if named else MINUTE_S
            error = UsedUp(str(error), error.retry_after_s or window - now % window)
        elif "no whole reply" in str(error):
            error.retry_after_s = MINUTE_S  # Or each station would wait out the deadline.
        elif status in _MAY_BE_ONE_MODELS and not error.retry_after_s:
            return _ModelError(str(error))
        if error.retry_after_s:
            server.pauses[host] = (now, now + error.retry_after_s, error)
        return error

    def _address(self, host: Host) -> str:
        settings, url = self._settings, None
        if isinstance(settings, OpenMeteoGuidance):
            own = {
                "previous-runs-api": settings.previous_runs_url,
                "single-runs-api": settings.single_runs_url,
            }
            url = own.get(host)
        if url := url or settings.url:
            return url.get_secret_value()
        return f"https://{'customer-' if self._key else ''}{host}.{DOMAIN}"

    def _server(self, host: Host) -> _Server:
        address = self._address(host)
        official = f".{urlsplit(address).hostname}".endswith(f".{DOMAIN}")
        with _servers_lock:
            key = (DOMAIN if official else address, self._key)
            if key not in _servers:
                _servers[key] = _Server(Allowance(limited=official and not self._key))
            return _servers[key]


def _parse(body: bytes, variables: Sequence[str], models: Sequence[str]) -> dict[str, Hourly]:
    """Raises one of Python's own errors if the reply has another shape."""
    reply: dict[str, Any] = json.loads(_BARE_NAN.sub(b"null", body))
    hourly = reply["hourly"]
    stamps = np.array(hourly["time"], "datetime64[s]").view(np.int64) - int(reply["utc_offset_seconds"])
    if stamps.ndim != 1 or stamps[0] < 0 or (np.diff(stamps) <= 0).any():
        raise ValueError("the stamps are missing or out of order")
    answers = {}
    for model in models:
        suffix = f"_{model}" if len(models) > 1 else ""
        present = [name for name in variables if name + suffix in hourly]
        values = {name: np.array(hourly[name + suffix], float).reshape(stamps.shape) for name in present}
        if values:
            answers[model] = Hourly(stamps, values)
    if not answers:  # Also if one model of several covers the site: the reply then does not say which.
        raise LookupError("none of the variables is there")
    return answers
