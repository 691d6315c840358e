"""`clearcast run` and `clearcast once`."""

import os
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from clearcast.cli.common import (
    DEFAULT_CONFIG,
    FAILED,
    WRONG_USAGE,
    ConfigFile,
    fail,
    reporting,
    start_logging,
)

if TYPE_CHECKING:
    from clearcast.config import Config
    from clearcast.jobs.context import Context


def run(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Run the daemon. SIGTERM stops it, and SIGHUP reloads the configuration."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])  # An early one waits for the daemon's handler.
    start_logging()
    with reporting():
        settings = load_with_secrets(config)
    with reporting(settings):
        _refuse_root(settings.service.state_dir)
        from clearcast.daemon import Daemon
        from clearcast.jobs.rounds import started

        with started(settings, time.time) as context:
            Daemon(context, lambda: load_with_secrets(config)).run()


def once(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Do everything that is due now, deliveries included, then exit."""
    start_logging()
    with reporting():
        settings = load_with_secrets(config)
    with reporting(settings):
        _refuse_root(settings.service.state_dir)
        from clearcast.jobs import rounds

        with rounds.started(settings, time.time) as context:
            rounds.once(context)
    typer.echo(_summary(context))
    if context.troubles:
        raise typer.Exit(FAILED)


def _summary(context: "Context") -> str:
    """What was done, and what comes next."""
    from clearcast.health.wording import clock_time, counted
    from clearcast.jobs.due import next_slot
    from clearcast.outputs.files import folder

    config, done = context.config, context.done
    made = " and ".join(counted(done[kind], kind) for kind in ("forecast", "update") if done[kind])
    lines = [
        f"Read {counted(len(config.stations), 'station')}: {counted(done['day'], 'new or changed day')}, "
        f"{counted(done['model'], 'model')} fitted.",
        f"Issued {made}; the files are in {folder(config)}." if made else "No forecast was due.",
    ]
    if context.troubles:
        lines.append(f"Met {counted(context.troubles, 'trouble')}, logged above.")
    when = clock_time(next_slot(context), config.stations[0].timezone, context.now())
    lines.append(
        f"The next slot is {when}. `clearcast run` keeps going; `clearcast status` shows the forecasts."
    )
    return "\n".join(lines)


def _refuse_root(state_dir: Path) -> None:
    """Files that root made in a system account's folder would lock the service out."""
    if os.geteuid() == 0 and state_dir.exists() and 0 < (uid := state_dir.stat().st_uid) < 1000:
        fail(f"{state_dir} belongs to a service; run this as its user: sudo -u '#{uid}' ...", WRONG_USAGE)


def load_with_secrets(path: Path) -> "Config":
    """A secret that is missing shows now, and not at the next slot."""
    from clearcast.config import load, read_secret
    from clearcast.outputs.webhooks import signer

    config = load(path)
    read_secret("service.token", config.service.token_env, config.service.token_file)
    for webhook in config.webhooks:
        signer(webhook)
    return config
