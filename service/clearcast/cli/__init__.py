"""Commands: parse, call, print. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import os
from typing import Annotated

import typer

from clearcast.cli.analyze import analyze
from clearcast.cli.backtest import backtest
from clearcast.cli.backup import backup, restore
from clearcast.cli.check import check
from clearcast.cli.demo import demo
from clearcast.cli.history import history
from clearcast.cli.init import init
from clearcast.cli.models import models
from clearcast.cli.service import once, run
from clearcast.cli.status import status
from clearcast.cli.webhooks import webhooks

# The matrices are small: BLAS threads would only cost time and memory.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Once glibc has seen so large a block freed, it stops handing the arrays' memory back after each use.
bytes(2**23)
# The libraries' objects live for ever. Searching them for cycles, and at exit, took a sixth of a daily cycle.
gc.set_threshold(30_000, 20, 20)
atexit.register(gc.freeze)

app = typer.Typer(
    help="Power and clearness forecasts for PV plants, learnt from their own meters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"clearcast {version('clearcast')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


for command in (demo, init, check, run, once, status, history, backup, restore, backtest, analyze, models):
    app.command()(command)
app.add_typer(webhooks, name="webhooks")
