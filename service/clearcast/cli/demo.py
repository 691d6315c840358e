"""`clearcast demo`."""

import logging
import signal
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearcast.cli.common import DEFAULT_CONFIG, fail, load_config, progress, reporting, start_logging

if TYPE_CHECKING:
    from clearcast.demo.logger import Logger

DEFAULT_DAYS = 30
INTRODUCTION = """\
Replaying {days} days of real data, from {first} to {last}, through the daemon's own jobs.
  pvod-00, -02, -04  plants with a meter and guidance, bid at 11:30 as the portfolio hebei
  bondville          a pyranometer with guidance
  goodwin-creek      a pyranometer, forecast from its history alone
Each has its history since {history}. No pretrained model saw these days.
Data: PVOD (Yao et al. 2021, MIT); NOAA SURFRAD and ECMWF (Yang, Wang & Hong 2022, CC BY 4.0).
"""


def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Then keep the daemon and its status page up.")
    ] = False,
    days: Annotated[
        int, typer.Option(min=2, metavar="N", help="How many days to replay, as far as the data goes.")
    ] = DEFAULT_DAYS,
    listen: Annotated[
        str, typer.Option(metavar="ADDRESS:PORT", help="Where --serve listens.")
    ] = "127.0.0.1:9738",
    config: Annotated[
        Path, typer.Option(metavar="FILE", help="Not read: the demo makes its own.")
    ] = DEFAULT_CONFIG,
) -> None:
    """Replay three real plants, their portfolio and two stations through the jobs, in a scratch folder."""
    from clearcast.demo.logger import Logger
    from clearcast.demo.receiver import receiving
    from clearcast.demo.replay import END, FIRST_HISTORY_DAY, MOST_DAYS, replay, round_times, write_config
    from clearcast.health.status_text import status_lines
    from clearcast.store.overview import snapshot, take_overview

    if days > MOST_DAYS:
        typer.echo(f"The demo's data allows {MOST_DAYS} days, not {days}.")
        days = MOST_DAYS
    last = END.date()
    first = last - timedelta(days=days)
    typer.echo(INTRODUCTION.format(days=days, first=first, last=last, history=FIRST_HISTORY_DAY))
    start_logging()
    logging.getLogger("clearcast").setLevel(logging.WARNING)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the scratch folder is removed.
    with (
        reporting(),
        tempfile.TemporaryDirectory(prefix="clearcast-demo-") as folder,
        receiving() as receiver,
    ):
        config_file = write_config(Path(folder), listen, receiver)
        settings, logger = load_config(config_file), Logger(Path(folder))
        times = round_times(settings, days)
        with progress("Replaying", len(times)) as advance:
            troubles = replay(settings, logger, times, advance)
        with snapshot(settings) as db:
            overview = take_overview(db, settings, END.timestamp(), None)
            typer.echo("\n".join(status_lines(db, overview, None, in_full=False)))
        typer.echo(
            f"\nA local receiver verified {receiver.verified} signed webhooks and refused {receiver.refused}."
        )
        if troubles:
            fail(f"the jobs met {troubles} troubles")
        if serve:
            _serve(config_file, logger)
        else:
            typer.echo("To see the status page, add --serve.")


def _serve(config_file: Path, logger: "Logger") -> None:
    """The days keep their true dates, so that the sun fits them. It is the daemon's clock that is set."""
    from clearcast.cli.service import load_with_secrets
    from clearcast.daemon import Daemon
    from clearcast.demo.logger import LAST_ROW_END
    from clearcast.demo.replay import END, clock_from_the_end
    from clearcast.jobs.rounds import started

    typer.echo(
        f"The daemon's clock now runs on from {END:%Y-%m-%d %H:%M} UTC, so that is the pages' today.\n"
        f"New rows arrive at their time, until {LAST_ROW_END.date()}.\n"
        f"Files are in {config_file.parent}; Ctrl-C stops the demo and removes them."
    )
    logging.getLogger("clearcast").setLevel(logging.INFO)
    clock = clock_from_the_end()
    with logger.keeping_up(clock), started(load_with_secrets(config_file), clock) as context:
        Daemon(context, lambda: load_with_secrets(config_file)).run()
