"""A sensor or meter that is logged in InfluxDB, through the InfluxQL endpoint."""

import json
from dataclasses import replace

from clearcast.config import Site
from clearcast.config.sources import InfluxDB
from clearcast.net import Client
from clearcast.sources import database
from clearcast.sources.base import Cursor, Fetched, SourceError
from clearcast.sources.calls import Refusal, Service, pieces
from clearcast.sources.database import STEP_S, Page
from clearcast.sources.stamps import parse
from clearcast.sources.units import OUTPUT, measurand_of
from clearcast.times import DAY_S

# InfluxDB 3 Core opens at most 432 files for a query, which is 72 hours if each holds ten minutes.
SHORT_PAGE_STEPS = 2 * DAY_S // STEP_S
_REFUSED_QUERY = (200, 400, 413, 422, 500)  # Statuses that may mean a span too long.


def read(source: InfluxDB, site: Site, cursor: Cursor, now: float) -> Fetched:
    """A server that refuses a long span is asked for short ones, from then on."""
    service = Service.behind(source, "InfluxDB", source.url.get_secret_value(), now, scheme="Token")
    unit = database.unit_of(source, f"{source.field} {source.measurement}")
    short_pages = cursor.get("short_pages", False)

    def page(client: Client, start: int, end: int) -> Page:
        nonlocal short_pages
        if not short_pages:
            try:
                return _ask(service, client, source, unit, start, end)
            except Refusal as refusal:
                if refusal.status not in _REFUSED_QUERY:
                    raise
                short_pages = True
        series: dict[str, list[tuple[int, float]]] = {}
        for first, last in pieces(start // STEP_S, end // STEP_S, SHORT_PAGE_STEPS):
            for labels, points in _ask(service, client, source, unit, first * STEP_S, last * STEP_S).series:
                series.setdefault(labels, []).extend(points)
        return Page(list(series.items()))

    selection = "measurement, field and tags"
    fetched = database.read_pages(
        page, source, site, cursor, now, unit=unit, stamp="start", selection=selection
    )
    return replace(fetched, cursor=fetched.cursor | {"short_pages": True}) if short_pages else fetched


def _ask(service: Service, client: Client, source: InfluxDB, unit: str, start: int, end: int) -> Page:
    field = _name(source.field)
    conditions = [f"time >= {start}s", f"time < {end + STEP_S}s"]
    conditions += [f"{_name(tag)} = $tag{n}" for n, tag in enumerate(source.tags)]
    if measurand_of(unit) is OUTPUT:
        conditions += [f"{field} != {value}" for value in database.METER_SENTINELS]
    else:
        conditions += [f"{field} > {database.SENSOR_LOWEST}"]
        conditions += [f"{field} != {value}" for value in database.SENSOR_SENTINELS]
    query = (
        f"SELECT {database.summary_of(source, unit)}({field}) FROM {_name(source.measurement)}"
        f" WHERE {' AND '.join(conditions)} GROUP BY time({STEP_S}s), * fill(none)"
    )
    tags = json.dumps({f"tag{n}": value for n, value in enumerate(source.tags.values())})
    params = {"db": source.database, "rp": source.retention_policy, "q": query, "params": tags}
    with service.json(client, "/query", params) as reply:
        result = reply["results"][0]
        if "error" in result:
            said = service.quoted(result["error"])
            raise Refusal(f"InfluxDB refused the query ({said}); check database and field", 200, 0)
        found = []
        for series in result.get("series", []):
            if series.get("partial") or result.get("partial"):
                raise SourceError("InfluxDB cut its reply short; raise its max-row-limit to 10000")
            rows = [row for row in series["values"] if row[1] is not None]
            stamps = parse([row[0] for row in rows], "ISO8601", aware=True)
            points = [(int(at), float(row[1])) for at, row in zip(stamps, rows, strict=True) if at > 0]
            found.append((json.dumps(series.get("tags", {})), points))
        return Page(found)


def _name(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
