"""`clearcast backtest`."""

import shlex
import time
from datetime import date, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearcast.cli.common import (
    DEFAULT_CONFIG,
    FAILED,
    WRONG_USAGE,
    ConfigFile,
    check_outputs,
    fail,
    load_config,
    printable,
    progress,
    start_logging,
    writing_output,
)

if TYPE_CHECKING:
    from clearcast.study.results import Results

DEFAULT_TRAIN_YEARS = 2  # As in the paper.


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
    outputs = {"--out": out, "--profile-out": profile_out, "--power-out": power_out, "--report": report}
    check_outputs({option: path for option, path in outputs.items() if path}, settings, config)
    if chosen == ["guidance"] and not any(station.guidance for station in settings.stations):
        fail("no station has guidance; add it, or choose other --models", WRONG_USAGE)
    if power_out and not any(station.has_power for station in settings.stations):
        fail("no station has a meter or a plant; add one, or leave out --power-out", WRONG_USAGE)

    from clearcast.forecasting.walk import Plan
    from clearcast.models.catalog import CHALLENGERS
    from clearcast.study.backtest import backtest as run_backtest
    from clearcast.study.results import Results

    def command_from(day: date) -> str:
        options = {
            "--config": None if config == DEFAULT_CONFIG else config,
            "--from": day,
            "--retrain": None if retrain == Retrain.weekly else retrain,
            "--models": models,
            **outputs,
        }
        words = [str(word) for option in options.items() if option[1] for word in option]
        return shlex.join(["clearcast", "backtest", *words])

    challengers = tuple(name for name in chosen if name in CHALLENGERS)
    plan = Plan(weekly=retrain == Retrain.weekly, challengers=challengers, profile=bool(profile_out))
    start = first.date() if first else DEFAULT_TRAIN_YEARS if train_years is None else train_years
    with progress("Backtesting", 2 * len(settings.stations)) as advance:
        outcome = run_backtest(settings, start, plan, time.time(), advance)
    results = Results(settings, outcome, start, plan, chosen, command_from)
    if not results.anything_scored:
        fail("\n".join(["nothing was scored", *results.notes]))
    for line in results.notes:
        typer.echo(printable(line), err=True)
    _write(results, out, profile_out, power_out, report)  # Before printing, which `| head` can cut short.
    typer.echo(results.as_text())
    if models and not results.scored_days["model"].isin(chosen).any():
        fail("none of --models was scored on any day")
    if outcome.failures:
        raise typer.Exit(FAILED)


def _write(
    results: "Results",
    out: Path | None,
    profile_out: Path | None,
    power_out: Path | None,
    report: Path | None,
) -> None:
    from clearcast.study import backtest_power
    from clearcast.study import backtest_tables as tables
    from clearcast.tables import concat_stations

    if out:
        rows = results.forecasts.loc[results.forecasts["model"].isin(results.models), tables.COLUMNS]
        with writing_output(out):
            tables.write_csv(rows.astype({"observed": "Int64"}), out, tables.INDEX_DECIMALS)
    if profile_out:
        hours = concat_stations(results.outcome.profiles).reindex(columns=tables.PROFILE_COLUMNS)
        with writing_output(profile_out):
            tables.write_csv(hours, profile_out, tables.GHI_DECIMALS)
    if power_out:
        with writing_output(power_out):
            tables.write_csv(
                backtest_power.power_out(results.outcome.power), power_out, tables.POWER_DECIMALS
            )
    if report:
        from clearcast.study.report import write_report

        with writing_output(report):
            write_report(results, report)


def _chosen(models: str | None) -> list[str]:
    from clearcast.config import Classes
    from clearcast.models.catalog import CHALLENGERS, LIVE, build

    known = [*LIVE, *CHALLENGERS]
    names = [name.strip().lower() for name in (models or ",".join(LIVE)).split(",") if name.strip()]
    if not names:
        fail("--models names no model; `clearcast models` lists them", WRONG_USAGE)
    for name in names:
        if name not in ("all", *known):
            fail(f"there is no model {name!r}; `clearcast models` lists them", WRONG_USAGE)
    chosen = known if "all" in names else list(dict.fromkeys(names))
    for name in [name for name in chosen if name in CHALLENGERS]:
        try:
            build(name, Classes().two)
        except ModuleNotFoundError as error:
            if "all" not in names:
                fail(error, WRONG_USAGE)
            typer.echo(f"left out, since {error}", err=True)
            chosen.remove(name)
    return chosen
