"""The demo: pvlib's three typical-year files, replayed through the real jobs up to the present."""

import base64
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pvlib
from standardwebhooks import Webhook, WebhookVerificationError

from clearcast.config import Config, load
from clearcast.forecasting.schedule import leads_of
from clearcast.jobs import rounds
from clearcast.times import DAY_S, HOUR_S

SITES = {
    "greensboro": ("723170TYA.CSV", "America/New_York"),
    "sand-point": ("703165TY.csv", "America/Anchorage"),
    "miami": ("12839.tm2", "America/New_York"),
}
_HEAD = """[service]
listen = "{listen}"
backups = 0

[[slots]]
name = "evening"
at = "21:00"
days_ahead = [1]

[[webhooks]]
id = "demo"
url = "http://127.0.0.1:{port}/"
secret_file = "secret"
"""
_STATION = """
[[stations]]
id = "{name}"
latitude = {latitude}
longitude = {longitude}
altitude_m = {altitude}
timezone = "{zone}"
source = {{ kind = "table", path = "{name}.csv" }}
plant = {{ arrays = [{{ kwp = 1000, tilt = 30, azimuth = 180 }}], ac_limit_kw = 850 }}
"""


class Receiver(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        self.verified = self.refused = 0


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        try:
            Webhook(self.server.secret).verify(
                self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)
            )
            self.server.verified += 1
            self.send_response(204)
        except WebhookVerificationError:
            self.server.refused += 1
            self.send_response(401)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def receiving() -> Iterator[Receiver]:
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()


def _typical_year(file: str) -> tuple[pd.DataFrame, dict[str, Any]]:
    """8,760 rows, the first ending at 01:00 on 1 January in local standard time."""
    path = str(Path(pvlib.__file__).parent / "data" / file)
    if file.endswith(".tm2"):
        table, site = pvlib.iotools.read_tmy2(path)
        columns = [table["GHI"], table["DryBulb"] / 10, table["RHum"], table["Pressure"]]
    else:
        table, site = pvlib.iotools.read_tmy3(path)
        columns = [table[name] for name in ("ghi", "temp_air", "relative_humidity", "pressure")]
    return pd.DataFrame(
        np.column_stack(columns), columns=["ghi_w_m2", "temp_c", "humidity_pct", "pressure_hpa"]
    ), site


def set_up(folder: Path, receiver: Receiver, listen: str, first: float, last: float) -> dict[str, pd.Series]:
    """Writes a configuration, and returns each station's lines by the moment at which they are measured."""
    text, lines = _HEAD.format(listen=listen, port=receiver.server_port), {}
    ends = np.arange(int(first) // HOUR_S, int(last) // HOUR_S) * HOUR_S
    for name, (file, zone) in SITES.items():
        year, site = _typical_year(file)
        text += _STATION.format(
            name=name, zone=zone, **{k: round(site[k], 3) for k in ("latitude", "longitude", "altitude")}
        )
        starts = pd.to_datetime(ends + (site["TZ"] - 1) * HOUR_S, unit="s")
        table = year.iloc[((starts.day_of_year - 1) * 24 + starts.hour) % len(year)]
        table.index = pd.Index(
            pd.to_datetime(ends, unit="s").strftime("%Y-%m-%dT%H:%M:%SZ"), name="time_utc_end"
        )
        header, *rows = table.to_csv(float_format="%g").splitlines(keepends=True)
        (folder / f"{name}.csv").write_text(header + rows[0])
        lines[name] = pd.Series(rows[1:], ends[1:])
    (folder / "secret").write_text(receiver.secret)
    (folder / "config.toml").write_text(text)
    return lines


def slots_between(config: Config, first: float, last: float) -> list[float]:
    targets = np.arange(int(first) // DAY_S, int(last) // DAY_S + 2)
    moments = {
        int(m)
        for station in config.stations
        for lead in leads_of(config, station)
        for m in lead.cutoffs(targets)
    }
    return [*sorted(moment for moment in moments if first + DAY_S < moment < last), last]


def log_until(folder: Path, lines: dict[str, pd.Series], now: float) -> None:
    """Appends what a logger would have by now, and takes it from `lines`."""
    for name, rows in lines.items():
        count = rows.index.searchsorted(now, "right")
        with (folder / f"{name}.csv").open("a") as file:
            file.writelines(rows.iloc[:count])
        lines[name] = rows.iloc[count:]


def replay(
    folder: Path, lines: dict[str, pd.Series], moments: list[float], advance: Callable[[], None]
) -> int:
    """Returns the number of troubles that the jobs met."""
    now = moments[0]
    with rounds.started(load(folder / "config.toml"), lambda: now) as context:
        for now in moments:
            log_until(folder, lines, now)
            rounds.once(context)
            advance()
    return context.troubles
