"""A station with made-up weather, a clock that tests set, and a webhook receiver."""

import base64
import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from standardwebhooks import Webhook

from clearcast import config
from clearcast.jobs import rounds
from clearcast.solar.clear_sky import clear_sky_energy, clear_sky_quarters
from clearcast.tables import station_column
from clearcast.times.columns import unix_seconds

ROME = config.Site(latitude=41.9, longitude=12.5, altitude_m=50, timezone="Europe/Rome")
SECRET = "whsec_" + base64.b64encode(b"a secret for the tests alone....").decode()
TWO_SLOTS = """
[[slots]]
name = "evening"
at = "21:00"
days_ahead = [1]

[[slots]]
name = "morning"
at = "04:00"
days_ahead = [0]
"""


def at(text, zone=ROME.timezone):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp()


def weather(count, seed=0):
    """Indices with spells of cloud and of sun."""
    random, level, levels = np.random.default_rng(seed), 0.0, []
    for noise in random.normal(size=count):
        level = 0.55 * level + 0.83 * noise
        levels.append(level)
    return 0.12 + 0.93 / (1 + np.exp(-1.7 * np.array(levels) - 0.9))


def _days(first, last, index, seed):
    dates = np.arange(np.datetime64(first), np.datetime64(last) + 1)
    return dates, weather(len(dates), seed) if index is None else np.broadcast_to(index, len(dates))


def _site_days(dates):
    return pd.DataFrame({"station": station_column(["site"], len(dates)), "date": dates.astype("M8[s]")})


def clear_sky(site, dates):
    return clear_sky_quarters({"site": site}, _site_days(dates))


def daily(first, last, index=None, site=ROME, seed=0):
    dates, index = _days(first, last, index, seed)
    clear_wh_m2 = clear_sky_energy({"site": site}, _site_days(dates))["ghi_clear_wh_m2"]
    return pd.DataFrame({"date": dates.astype(str), "ghi_wh_m2": (clear_wh_m2 * index).round(1)})


def subdaily(first, last, index=None, site=ROME, seed=0, minutes=60):
    dates, index = _days(first, last, index, seed)
    sky, step = clear_sky(site, dates), minutes // 15
    ends = (unix_seconds(sky["start"]) + 900)[step - 1 :: step]
    ghi = (sky["ghi_clear_w_m2"].to_numpy() * index[sky["day"]]).reshape(-1, step).mean(axis=1)
    return pd.DataFrame({"time_utc_end": stamps(ends), "ghi_w_m2": ghi.round(2)})


def stamps(moments):
    return np.char.add(np.asarray(moments).astype("int64").astype("datetime64[s]").astype(str), "Z")


def station_toml(name="rome", site=ROME, more=""):
    place = "\n".join(
        f"{key} = {json.dumps(value)}" for key, value in site.model_dump(exclude_none=True).items()
    )
    return (
        f'[[stations]]\nid = "{name}"\n{place}\nsource = {{ kind = "table", path = "{name}.csv" }}\n{more}\n'
    )


def with_two_slots(text):
    """Before the first list of tables, so that a test can still add keys to the last."""
    head, brackets, rest = text.partition("[[")
    return f"{head}{TWO_SLOTS}\n{brackets}{rest}"


class Install:
    """A folder with a config.toml, as a user would have it."""

    def __init__(self, folder):
        self.folder, self.path, self.state = folder, folder / "config.toml", folder / "var"
        (folder / "secret").write_text(SECRET)
        self.configure(station_toml())

    def configure(self, *sections):
        """Without slots, it gets `TWO_SLOTS`, so that each slot gives one forecast."""
        text = "\n".join(sections)
        self.path.write_text(text if "[[slots]]" in text else with_two_slots(text))

    def write(self, table, name="rome"):
        table.to_csv(self.folder / f"{name}.csv", index=False)

    def once(self, when):
        """Runs the jobs at a time in Rome, or at Unix seconds, and returns how many troubles they met."""
        now = at(when) if isinstance(when, str) else when
        with rounds.started(config.load(self.path), lambda: now) as context:
            rounds.once(context)
        return context.troubles

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.state / "clearcast.db")) as db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(sql, values)]

    def days(self, name="rome"):
        return {row["date"]: row for row in self.query("SELECT * FROM days WHERE station = ?", name)}

    def forecast(self, file="latest", name="rome"):
        return json.loads((self.state / "forecasts" / name / f"{file}.json").read_text())


class Receiver(ThreadingHTTPServer):
    """Verifies each signature. `answers` holds (status, headers) for the next calls; after them, 204."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.answers, self.calls = f"http://127.0.0.1:{self.server_port}/hook", [], []

    def toml(self, name="dispatch", more=""):
        return f'[[webhooks]]\nid = "{name}"\nurl = "{self.url}"\nsecret_file = "secret"\n{more}\n'


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        event = Webhook(SECRET).verify(
            self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)
        )
        self.server.calls.append(event | {"id": self.headers["webhook-id"]})
        status, headers = self.server.answers.pop(0) if self.server.answers else (204, {})
        self.send_response(status)
        for name, value in (headers | {"Content-Length": "0"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def served(server):
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
