"""`clearcast backtest`."""

import time
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from clearcast.cli.common import (
    DEFAULT_CONFIG,
    FAILED,
    WRONG_USAGE,
    ConfigFile,
    check_output,
    fail,
    load_config,
    progress,
    start_logging,
)


class Retrain(StrEnum):
    weekly = "weekly"
    never = "never"


def backtest(
    config: ConfigFile = DEFAULT_CONFIG,
    first: Annotated[
        datetime | None,
        typer.Option("--from", formats=["%Y-%m-%d"], metavar="DATE", help="Score from this day."),
    ] = None,
    train_years: Annotated[
        int | None,
        typer.Option(min=0, help="Score after each station's first N years; 2 by default.", metavar="N"),
    ] = None,
    retrain: Annotated[
        Retrain, typer.Option(help="Retrain as the daemon does, or fit once.")
    ] = Retrain.weekly,
    models: Annotated[
        str | None, typer.Option(metavar="a,b|all", help="See `clearcast models`; by default the live ones.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every forecast as CSV.")] = None,
    profile_out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write hourly GHI as CSV.")] = None,
    power_out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the published power as CSV.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a report.")] = None,
) -> None:
    """Walk through the sources' history and score each model. The state folder is not touched."""
    if first and train_years is not None:
        fail("give --from or --train-years, not both", WRONG_USAGE)
    start_logging()
    chosen, settings = _chosen(models), load_config(config)
    for path in filter(None, (out, profile_out, power_out, report)):
        check_output(path, settings, config)
    if chosen == ["guidance"] and not any(station.guidance for station in settings.stations):
        fail("no station has guidance; add it, or choose other --models", WRONG_USAGE)

    import pandas as pd
    from rich.console import Console

    from clearcast.forecasting.walk import Plan
    from clearcast.models.catalog import CHALLENGERS
    from clearcast.study import backtest as study
    from clearcast.study import backtest_power
    from clearcast.study.backtest_tables import COLUMNS
    from clearcast.study.summary import summarise, tables

    plan = Plan(
        retrain == Retrain.weekly, tuple(name for name in chosen if name in CHALLENGERS), bool(profile_out)
    )
    start = first.date() if first else 2 if train_years is None else train_years
    with progress("Backtesting", 2 * len(settings.stations)) as advance:
        outcome = study.backtest(settings, start, plan, time.time(), advance)
    for line in outcome.notes + outcome.failures:
        typer.echo(line, err=True)
    if not outcome.forecasts:
        fail("nothing was scored")

    frame = pd.concat(outcome.forecasts, ignore_index=True)
    frame = frame[frame["model"].isin([*chosen, "persistence", "climatology"])]
    if out:
        rows = frame.loc[frame["model"].isin(chosen), COLUMNS].astype({"observed": "Int64"})
        rows.round(dict.fromkeys(COLUMNS[8:], 4)).to_csv(out, index=False)
    if profile_out:
        hours = pd.concat(outcome.profiles).round(dict.fromkeys(("p10", "p50", "p90"), 1))
        hours.to_csv(profile_out, index=False, date_format="%Y-%m-%dT%H:%M:%SZ")
    if power_out:
        table = backtest_power.power_out(outcome.power)
        table.to_csv(power_out, index=False, date_format="%Y-%m-%dT%H:%M:%SZ", float_format="%.3f")
    if report:
        from clearcast.study.report import write_report

        write_report(frame, report, outcome.notes + outcome.failures)
    for table in tables(summarise(frame)):
        Console().print(table)
    if outcome.failures:
        raise typer.Exit(FAILED)


def _chosen(models: str | None) -> list[str]:
    from clearcast.models.catalog import CHALLENGERS, LIVE, build

    known = [*LIVE, *CHALLENGERS]
    names = [name.strip().lower() for name in (models or ",".join(LIVE)).split(",") if name.strip()]
    for name in names:
        if name not in ("all", *known):
            fail(f"there is no model {name!r}; `clearcast models` lists them", WRONG_USAGE)
    chosen = known if "all" in names else list(dict.fromkeys(names))
    for name in [name for name in chosen if name in CHALLENGERS]:
        try:
            build(name, (0.7,))
        except ModuleNotFoundError as error:
            if "all" not in names:
                fail(error, WRONG_USAGE)
            typer.echo(f"left out, since {error}", err=True)
            chosen.remove(name)
    return chosen
