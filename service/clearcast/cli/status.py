"""`clearcast status`."""

import time
from typing import Annotated

import typer

from clearcast.cli.common import DEFAULT_CONFIG, ConfigFile, load_config, pick_station, reporting

_LISTED = 20


def status(
    stations: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[STATION]...", help="Show only these stations or portfolios, with every score."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help=f"List more than {_LISTED} stations.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show the coming days' forecasts, scores against persistence, deliveries and what needs attention."""
    from clearcast.health.status_text import status_lines
    from clearcast.store.overview import snapshot, take_overview

    settings = load_config(config)
    named = [
        settings.portfolio_by_id.get(name) or pick_station(settings, name)
        for name in dict.fromkeys(stations or ())
    ]
    with reporting(settings), snapshot(settings) as db:
        overview = take_overview(db, settings, time.time(), named or None)
        lines = status_lines(db, overview, None if everything or named else _LISTED, in_full=bool(named))
    typer.echo("\n".join(lines))
