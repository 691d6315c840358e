"""What the tests of sources share."""

import json
import threading
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from clearcast.config import parse
from clearcast.sources import read_meter, read_source
from clearcast.times.columns import local_dates, unix_seconds


def moment(text):
    return int(datetime.fromisoformat(text).timestamp())


NOW = moment("2026-10-01T10:00Z")


def station(source=None, timezone="UTC", **more):
    site = {"id": "a", "latitude": 50, "longitude": 10, "timezone": timezone}
    source = {"kind": "table"} | (source or {"path": "none.csv"})
    return parse({"stations": [site | {"source": source} | more]}, Path()).stations[0]


def read(path, cursor=None, timezone="UTC", now=NOW, **settings):
    """The cursor goes through JSON, as it does through the database."""
    return read_source(
        station({"path": path} | settings, timezone), json.loads(json.dumps(cursor or {})), now
    )


def meter(path, cursor=None, timezone="UTC", now=NOW, **settings):
    site = station(timezone=timezone, meter={"kind": "table", "path": path} | settings)
    return read_meter(site, json.loads(json.dumps(cursor or {})), now)


def write(path, *lines, end="\n"):
    path.write_text("\n".join(lines) + end, encoding="utf-8")
    return path


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def days(fetched, timezone="UTC"):
    """Wh/m² or kWh by date. An interval goes to the day of its middle, negatives are zero, gaps stay open."""
    if fetched.samples is None:
        return {}
    start, end, mean = starts(fetched), ends(fetched), values(fetched)
    known = ~np.isnan(mean)
    day = local_dates(timezone, ((start + end) // 2).view("datetime64[s]"))[known].astype("datetime64[D]")
    energy = (mean.clip(min=0) * (end - start) / 3600)[known]
    return {str(each): round(energy[day == each].sum(), 3) for each in np.unique(day)}


def starts(fetched):
    return unix_seconds(fetched.samples.table["start"])


def ends(fetched):
    return unix_seconds(fetched.samples.table["end"])


def values(fetched):
    table = fetched.samples.table
    return table["ghi_w_m2" if "ghi_w_m2" in table else "power_kw"].to_numpy()


def minutes(fetched):
    return ((ends(fetched) - starts(fetched)) / 60).tolist()


@contextmanager
def serving(answer):
    """A loopback server. `answer(request)` gives a body, or a status, a body and perhaps headers."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = urlsplit(self.path)
            request = SimpleNamespace(
                path=parts.path, query=dict(parse_qsl(parts.query)), headers=self.headers
            )
            requests.append(request)
            reply = answer(request)
            status, body, *headers = reply if isinstance(reply, tuple) else (200, reply)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | dict(*headers)).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
