"""`clearcast analyze`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from clearcast.cli.common import (
    DEFAULT_CONFIG,
    ConfigFile,
    check_outputs,
    fail,
    load_config,
    pick_station,
    writing_output,
)


def analyze(
    station: Annotated[str, typer.Argument(metavar="STATION", help="The station's id.")],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", dir_okay=False, help="Also write a page of plots.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Describe a station's daily index: months, density, spectrum and mutual information."""
    chosen = pick_station(settings := load_config(config), station)
    check_outputs({"--report": report} if report else {}, settings, config)

    from rich.console import Console

    from clearcast.sources.base import SourceError
    from clearcast.study import findings
    from clearcast.study.analysis import TooLittleHistory, analyse, read_daily_index

    try:
        found = analyse(read_daily_index(chosen, time.time()))
    except SourceError as error:
        fail(f"{station}: {error}")
    except TooLittleHistory as error:
        feed = "source" if chosen.source else "meter"
        fail(f"{station}: {error}; add history to its {feed}, or see what is read with `clearcast check`")
    if report:  # Before printing, which `| head` can cut short.
        with writing_output(report):
            findings.write_analysis(chosen, found, report)
    for table in findings.tables(chosen, found):
        Console().print(table, "")
    typer.echo(f"Wrote the plots to {report}" if report else "For full plots, add --report FILE.html")
