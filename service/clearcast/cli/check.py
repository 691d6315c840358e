"""`clearcast check`."""

import sys
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import typer

from clearcast.cli.common import (
    DEFAULT_CONFIG,
    FAILED,
    ConfigFile,
    printable,
    progress,
    reporting,
    start_logging,
)
from clearcast.times import from_unix

if TYPE_CHECKING:
    import pandas as pd

    from clearcast.checkup import Checkup

_IN_FULL = 20  # Of a larger fleet, only warnings and errors are shown.
_LABEL_WIDTH = 12
_INDENT = "  "
_NEXT_STEP = "Next: `clearcast once` makes the first forecasts, and `clearcast run` keeps them coming."


def check(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Validate the configuration and show how each source is read. Nothing is written."""
    from clearcast.cli.service import load_with_secrets

    start_logging()
    with reporting():
        settings = load_with_secrets(config)

    from clearcast.checkup import check_portfolio, check_slots, check_station

    stations = {}
    with progress("Reading", len(settings.stations)) as advance:
        for station in settings.stations:
            stations[station.id] = check_station(settings, station, from_unix(time.time()))
            advance()
    clear_day_kwh = {name: found.clear_day_kwh for name, found in stations.items()}
    portfolios = [check_portfolio(settings, one, clear_day_kwh) for one in settings.portfolios]
    for kind in (stations.values(), portfolios, [check_slots(settings)]):
        for found in kind:
            _show(found, in_full=len(kind) <= _IN_FULL)

    checked = [*stations.values(), *portfolios]
    warnings, errors = sum(len(one.warnings) for one in checked), sum(len(one.errors) for one in checked)
    typer.echo(f"{config} is valid; stations: {len(stations)}, warnings: {warnings}, errors: {errors}")
    if errors:
        raise typer.Exit(FAILED)
    if sys.stdout.isatty() and not settings.service.state_dir.exists():
        typer.echo(_NEXT_STEP)


def _show(found: "Checkup", in_full: bool) -> None:
    """Paragraphs under its title. Names and cells come from files, so they are made printable."""
    paragraphs = []
    if in_full:
        paragraphs.append(list(_facts(found.facts)))
        for key, section in found.sections.items():
            facts = [_INDENT + line for line in _facts(section.facts)]
            paragraphs.append([typer.style(key, underline=True), *facts] if facts else [])
            paragraphs.append([_INDENT + line for line in _table(section.table)])
    paragraphs.append(
        [typer.style(f"warning: {printable(text)}", fg="yellow") for text in found.warnings]
        + [typer.style(f"error: {printable(text)}", fg="red") for text in found.errors]
    )
    if any(paragraphs):
        typer.secho(printable(found.title), bold=True)
    for lines in filter(None, paragraphs):
        typer.echo("".join(f"{_INDENT}{line}\n" for line in lines))


def _facts(facts: Mapping[str, str]) -> Iterator[str]:
    width = max([_LABEL_WIDTH, *(len(name) + 1 for name in facts)])
    for name, fact in facts.items():
        yield printable(f"{name + ':':<{width}} {fact}")


def _table(table: "pd.DataFrame") -> Iterator[str]:
    """Numbers are set to the right, and words to the left."""
    columns = []
    for heading, cells in table.items():
        width = max(map(len, [str(heading), *cells]))
        align = str.rjust if cells.str.fullmatch(r"[\d.,]+").any() else str.ljust
        columns.append([align(cell, width) for cell in (str(heading), *cells)])
    for row in zip(*columns, strict=True):
        yield "  ".join(row).rstrip()
