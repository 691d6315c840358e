"""What Prometheus and InfluxDB share: one series in steps of five minutes, page by page."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from clearcast.config import Site
from clearcast.config.sources import Database
from clearcast.net import Client
from clearcast.sources.base import Cursor, Fetched, SourceError, printable
from clearcast.sources.calls import QUOTED_CHARS, pieces, since
from clearcast.sources.intervals import Meaning, looks_daily, to_samples
from clearcast.sources.rows import Rows
from clearcast.sources.units import OUTPUT, RATES
from clearcast.times import DAY_S

STEP_S = 300
PAGE_STEPS = 30 * DAY_S // STEP_S  # Prometheus refuses more than 11,000 points.
LEAD_IN_STEPS = DAY_S // STEP_S  # They show how often a sparse series is logged.
# A sentinel would spoil its step, so the server leaves them out. A meter can really show the others.
SENSOR_LOWEST, SENSOR_SENTINELS, METER_SENTINELS = -99, (7999, 9999), (-9999, -99999)


@dataclass(frozen=True)
class Page:
    series: list[tuple[str, list[tuple[int, float]]]] = field(default_factory=list)  # Labels, and points.
    lacking: str = ""  # Why it is not whole.


def unit_of(source: Database, name: str) -> str:
    """The setting, or else what the series' name says, as in `inverter_power_watts`."""
    if unit := source.unit or OUTPUT.unit_in(name):
        return unit
    raise SourceError(
        f"the name of the series states no unit; set unit to one of {', '.join(OUTPUT.spellings)}"
    )


def summary_of(source: Database, unit: str) -> str:
    """How the points within a step are to be combined: `last`, `mean` or `sum`."""
    return "last" if source.counter else "mean" if unit in RATES else "sum"


def read_pages(
    page: Callable[[Client, int, int], Page],
    source: Database,
    site: Site,
    cursor: Cursor,
    now: float,
    *,
    unit: str,
    stamp: str,
    selection: str,
) -> Fetched:
    """`page` asks for the steps between two moments, both included.

    `stamp` is how the server labels a step, and `selection` names the settings that choose the series.
    """
    first = since(cursor, site.timezone, now, source.revision_days)
    steps = (first // STEP_S - LEAD_IN_STEPS, int(now) // STEP_S - (stamp == "start"))
    found, labels, lacking, ask_again_from = [], set(), "", now
    with Client() as client:
        for start, end in pieces(*steps, PAGE_STEPS):
            reply = page(client, start * STEP_S, end * STEP_S)
            if reply.lacking and not lacking:  # The next read starts where this page did.
                lacking, ask_again_from = (
                    reply.lacking,
                    max(start * STEP_S, first) + source.revision_days * DAY_S,
                )
            points = np.array([point for _, rows in reply.series for point in rows], float).reshape(-1, 2)
            labels |= {name for name, _ in reply.series}
            # One series may take over from another, as when an exporter moves.
            if len(points) - len(np.unique(points[:, 0])) > 2 * len(reply.series):
                names = " and ".join(name for name, _ in reply.series[:2])
                raise SourceError(
                    f"{len(reply.series)} series match at once, such as {names}; narrow {selection}"
                )
            found.append(points[~np.isnan(points[:, 1])])
    points = np.concatenate(found)
    if not len(points):
        if cursor:
            return Fetched(None, cursor, lacking=lacking)
        raise SourceError(lacking or f"no series matches in the last three years; check {selection}")
    rows: Rows = {"time": points[:, 0].astype(np.int64), "value": points[:, 1]}
    newest = min(int(rows["time"].max()), int(ask_again_from))
    daily = unit not in RATES and looks_daily(rows["time"], False, unit, site.timezone, None)
    if source.counter:  # Each is the last reading of its step.
        rows["time"] += STEP_S * (stamp == "start")
        stamp = "end"
    meaning = Meaning(unit, source.stamp or stamp, daily, source.scale, counter=source.counter)
    how = {
        "series": printable(", ".join(sorted(labels))[:QUOTED_CHARS]),
        "unit": unit,
        "stamp": meaning.stamp,
    }
    return Fetched(
        to_samples(rows, meaning, site.timezone, first), {"newest": newest}, how=how, lacking=lacking
    )
