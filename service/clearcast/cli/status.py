"""`clearcast status`."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from clearcast.cli.common import DEFAULT_CONFIG, ConfigFile, load_config, pick_station, reporting

if TYPE_CHECKING:
    from clearcast.store.states import ClassScore as Score, Overview, StationState

_LISTED = 20
_FEW = 5  # Up to this many stations are shown with every window.


def status(
    stations: Annotated[
        list[str] | None, typer.Argument(metavar="[STATION]...", help="Show only these, with every score.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help=f"List more than {_LISTED} stations.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show the latest forecasts, freshness, CR against persistence and pending deliveries."""
    from clearcast.store.overview import snapshot, take_overview

    settings = load_config(config)
    chosen = [pick_station(settings, name) for name in dict.fromkeys(stations)] if stations else None
    with reporting(settings), snapshot(settings) as db:
        overview = take_overview(db, settings, time.time(), chosen)
    typer.echo("\n".join(describe(overview, everything or bool(chosen), every_score=bool(chosen))))


def describe(overview: "Overview", everything: bool = False, every_score: bool = False) -> Iterator[str]:
    from clearcast.store.forecasts import WINDOWS
    from clearcast.store.health import HEADLINE_DAYS, pooled, service_troubles, span, troubles

    found = {station.id: troubles(station) for station in overview.stations}
    ranked = sorted(overview.stations, key=lambda station: not found[station.id])
    listed = ranked if everything else ranked[:_LISTED]

    yield "Latest forecasts, with the chance of each class"
    heads = ["station", "date", "2 classes", "3 classes", "data age", "status"]
    yield from _table(heads, [[s.id, *_forecast(s), _age(s), _status(s)] for s in listed])
    if len(listed) < len(ranked):
        yield f"  and {len(ranked) - len(listed):,} more: name a station, or pass --all"

    yield "\nConfusion rate (CR), published / persistence; lower is better"
    windows = WINDOWS if every_score or len(listed) <= _FEW else (HEADLINE_DAYS,)
    rows = [
        [s.id, f"{lead[0]} d{lead[1]}", *_rates([s.score(n, days, lead) for n in (2, 3)])]
        for s in listed
        for lead in (s.leads if every_score else s.leads[:1])
        for days in windows
    ]
    if len(ranked) > 1:
        for days in WINDOWS:
            rows.append([f"all {len(ranked):,}", "", *_rates([pooled(overview, n, days) for n in (2, 3)])])
    yield from _table(["station", "slot", "window", "scored days", "2 classes", "3 classes"], rows)

    if overview.webhooks:
        yield "\nDeliveries"
        yield from _table(
            ["webhook", "pending", "delivered", "dropped", "last error"],
            [
                [h.id, *map("{:,}".format, (h.pending, h.delivered, h.dropped)), h.error or ""]
                for h in overview.webhooks
            ],
        )

    ran_at = max((job.success_at or 0 for job in overview.jobs), default=0)
    yield f"\nThe jobs last ran {span(max(overview.at - ran_at, 0))} ago." if ran_at else "\nNo job has run."
    notes = [trouble.text for trouble in service_troubles(overview)]
    alike = defaultdict(list)  # An outage gives every station the same trouble.
    for station in listed:
        for trouble in found[station.id]:
            alike[trouble.text].append(station.id)
    notes += [f"{', '.join(names)}: {text}" for text, names in alike.items()]
    if others := sum(bool(found[s.id]) for s in ranked[len(listed) :]):
        notes.append(f"and {others:,} more stations")
    yield "Needs attention (see docs/runbook.md):" if notes else "Nothing needs attention."
    yield from (f"  {note}" for note in notes)


def _forecast(station: "StationState") -> list[str]:
    from clearcast.store.health import chance

    if not station.forecast:
        return ["none yet", "", ""]
    calls = (station.forecast[key] for key in ("two_class", "three_class"))
    return [
        station.forecast["date"],
        *(f"{c['label']:6} {chance(c['probabilities'][c['class'] - 1])}" if c else "" for c in calls),
    ]


def _age(station: "StationState") -> str:
    from clearcast.store.health import span

    return "–" if station.polar_night else span(station.feeds[0].age_s)


def _status(station: "StationState") -> str:
    if not (forecast := station.forecast):
        return ""
    reasons = f" ({', '.join(forecast['reasons'])})" if forecast["reasons"] else ""
    return f"{forecast['status']}{reasons}{', late' * forecast['late']}"


def _rates(scores: list["Score"]) -> list[str]:
    from clearcast.store.health import percent

    pairs = (
        f"{percent(s.rate('published')):>3} / {percent(s.rate('persistence')):>3}" if s.days else ""
        for s in scores
    )
    return [f"{scores[0].window_days} days", f"{scores[0].days:,}", *pairs]


def _table(heads: list[str], rows: list[list[str]]) -> Iterator[str]:
    """Plain columns: they suit grep, and rich would take a second for a large fleet."""
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for row in (heads, *rows):
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
