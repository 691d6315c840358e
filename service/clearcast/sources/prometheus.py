"""A sensor or meter that is logged in Prometheus."""

import json
import re

from clearcast.config import Site
from clearcast.config.sources import Prometheus
from clearcast.net import Client
from clearcast.sources import database
from clearcast.sources.base import Cursor, Fetched, SourceError
from clearcast.sources.calls import Service
from clearcast.sources.database import STEP_S, Page
from clearcast.sources.units import OUTPUT, measurand_of

_SELECTOR = re.compile(r"""([\w:]*)\s*(\{("(\\.|[^"\\])*"|[^{}"])*\})?""")
_FUNCTIONS = {"mean": "avg_over_time", "sum": "sum_over_time", "last": "last_over_time"}
_SUBQUERY_STEP = "15s"
_REMARK = "PromQL info"  # Versions 2.48 to 2.53 list remarks on a query's style among the warnings.


def read(source: Prometheus, site: Site, cursor: Cursor, now: float) -> Fetched:
    service = Service.behind(source, "Prometheus", source.url.get_secret_value(), now)
    selector = _SELECTOR.fullmatch(asked := source.query.strip())
    unit = database.unit_of(source, selector[1] if selector else "")
    summary = database.summary_of(source, unit)
    # A millisecond short, because Prometheus 2 counts a point on the window's left edge and 3 does not.
    window = f"{STEP_S * 1000 - 1}ms"
    points = f"{asked}[{window}]" if selector else f"({asked})[{window}:{_SUBQUERY_STEP}]"
    if summary == "sum" and not selector:
        raise SourceError(
            "an expression gives power or a running total; set unit to a power, or counter = true"
        )
    if measurand_of(unit) is OUTPUT:
        spoilt = [f"min_over_time({points}) == {value}" for value in database.METER_SENTINELS]
    else:
        spoilt = [f"min_over_time({points}) <= {database.SENSOR_LOWEST}"]
        spoilt += [f"max_over_time({points}) == {value}" for value in database.SENSOR_SENTINELS]
    query = " unless ".join([f"{_FUNCTIONS[summary]}({points})", *spoilt])

    def page(client: Client, start: int, end: int) -> Page:
        params = {"query": query, "start": start, "end": end, "step": STEP_S}
        with service.json(client, "/api/v1/query_range", params) as reply:
            found = [
                (json.dumps(series["metric"]), [(int(at), float(value)) for at, value in series["values"]])
                for series in reply["data"]["result"]
            ]
            warnings = [text for text in reply.get("warnings") or () if not text.startswith(_REMARK)]
            if not warnings and not reply.get("isPartial"):
                return Page(found)
            said = service.quoted("; ".join(warnings) or "a partial reply")
            # What there is of one series is true, but a sum that lacks some of its terms is not.
            return Page(
                found if selector else [], f"Prometheus gave partial data ({said}); it will be asked again"
            )

    return database.read_pages(page, source, site, cursor, now, unit=unit, stamp="end", selection="query")
