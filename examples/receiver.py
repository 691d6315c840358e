"""A minimal consumer of Clearcast's webhooks. See docs/webhooks.md.

    pip install standardwebhooks
    WEBHOOK_SECRET=whsec_... python receiver.py [PORT]

It keeps the newest forecast of each station or portfolio and date in forecasts.db, in the current folder.
It prints those, and updates within the day.
"""

import os
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

MAX_BYTES = 2**23  # A portfolio's forecast has about 1 kB for each plant.
TABLE = """CREATE TABLE IF NOT EXISTS forecasts (
    station TEXT, date TEXT, issued_at TEXT, label TEXT, PRIMARY KEY (station, date))"""
# A repeat, or an older forecast that arrives late, changes nothing. The times are UTC and sort as text.
KEEP = """INSERT INTO forecasts VALUES (?, ?, ?, ?) ON CONFLICT (station, date) DO UPDATE
    SET issued_at = excluded.issued_at, label = excluded.label WHERE excluded.issued_at > issued_at"""


def label(data: dict) -> str:
    """Portfolios and updates have no class, and a station without a plant has no energy."""
    parts = []
    if three_class := data.get("three_class"):
        parts.append(three_class["label"])
    if energy := data["energy_kwh"]:
        parts.append(f"{energy['mean']:.0f} kWh")
    return ", ".join(parts) or data["status"]


def take(db: sqlite3.Connection, event: dict) -> None:
    """Other types of event are accepted, and passed over."""
    data = event["data"]
    owner = data.get("station") or data.get("portfolio")
    match event["type"]:
        case "forecast.issued" | "portfolio.issued":
            with db:
                if db.execute(KEEP, (owner, data["date"], data["issued_at"], label(data))).rowcount:
                    print(f"{owner} {data['date']}: {label(data)}", flush=True)
        case "forecast.updated" | "portfolio.updated":
            print(f"{owner} {data['date']}: rest of the day {label(data)}", flush=True)
        case "forecast.missed" | "portfolio.missed":
            print(f"{owner} {data['date']}: no {data['slot']} forecast will come", flush=True)


class Handler(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        try:
            body = self.rfile.read(min(max(int(self.headers["Content-Length"] or 0), 0), MAX_BYTES))
            event = webhook.verify(body, dict(self.headers))  # The bytes as they came, before any parsing.
        except (WebhookVerificationError, ValueError):
            self.send_error(401)
            return
        take(db, event)  # Stored first: after a 2xx it is not sent again.
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    webhook = Webhook(os.environ["WEBHOOK_SECRET"])
    db = sqlite3.connect("forecasts.db")
    db.execute(TABLE)
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Handler)
    print(f"listening on http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
